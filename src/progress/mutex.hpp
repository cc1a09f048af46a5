// The progress lock. Each context has one, and it guards the provider and all the layers on it.
#pragma once

#include "base/clock.hpp"
#include "base/mutex.hpp"
#include "base/relax.hpp"
#include "base/scope.hpp"

#include <sched.h>

namespace ofishim {

// It guards many objects that do not know which mutex is theirs, so for clang's analysis this one
// name stands for whichever context's lock is meant.
struct CAPABILITY ProgressCapability {};
inline constexpr ProgressCapability progress_lock;

// On a function or lambda: the caller holds the progress lock. On a member: it guards that.
#define LOCKED REQUIRES(progress_lock)
#define GUARDED GUARDED_BY(progress_lock)

// For a lambda that is called through code which knows nothing of the lock.
inline void assert_locked() OFISHIM_LOCKING(assert_capability(progress_lock)) {}

class ProgressMutex {
public:
    // Marks a holder that will let go within microseconds, unless it loses its core. Those on other
    // cores then spin, since a sleeper's wake-up takes longer than that.
    class BriefHold {
    public:
        explicit BriefHold(ProgressMutex &mutex) noexcept : core_(mutex.brief_holder_)
        {
            core_.store(sched_getcpu(), std::memory_order_relaxed);
        }
        BriefHold(const BriefHold &) = delete;
        BriefHold &operator=(const BriefHold &) = delete;
        ~BriefHold() { core_.store(-1, std::memory_order_relaxed); }

    private:
        std::atomic<int> &core_;
    };

    void lock() ACQUIRE(progress_lock) UNCHECKED_LOCKING
    {
        if (!mutex_.try_lock()) lock_contended();
    }
    void unlock() RELEASE(progress_lock) UNCHECKED_LOCKING { mutex_.unlock(); }

    bool try_lock() OFISHIM_LOCKING(try_acquire_capability(true, progress_lock)) UNCHECKED_LOCKING
    {
        return mutex_.try_lock();
    }

    // Several of the application's threads use it. Until then, a waiter is likely to be the
    // progress thread on its holder's own core, where spinning is no use.
    void expect_contention() noexcept { is_shared_.store(true, std::memory_order_relaxed); }

    // Lets go while `work` runs. Other threads may change everything meanwhile.
    template <class Work> auto without_lock(Work &&work) LOCKED
    {
        mutex_.unlock();
        const ScopeExit relock([this]() UNCHECKED_LOCKING { lock(); });
        return work();
    }

private:
    // Most holders are done long before a sleeper could be woken. Looking ever more rarely lets one
    // make a run of calls while its data is in its own cache.
    [[gnu::noinline]] void lock_contended()
    {
        const int brief_holder = brief_holder_.load(std::memory_order_relaxed);
        if (brief_holder < 0 ? !is_shared_.load(std::memory_order_relaxed)
                             : brief_holder == sched_getcpu())
            return mutex_.lock();
        const Instant end = Clock::now() + std::chrono::microseconds(brief_holder < 0 ? 20 : 100);
        for (int spins = 4; Clock::now() < end; spins = std::min(2 * spins, 128)) {
            for (int spin = 0; spin < spins; ++spin) relax();
            if (mutex_.try_lock()) return;
        }
        mutex_.lock();
    }

    std::mutex mutex_;
    std::atomic<bool> is_shared_ = false;
    std::atomic<int> brief_holder_ = -1; // Its core.
};

// Holds the lock for bookkeeping. Code that sends or waits takes a ProgressLock instead.
class SCOPED_CAPABILITY ProgressGuard {
public:
    explicit ProgressGuard(ProgressMutex &mutex) ACQUIRE(progress_lock) : mutex_(mutex)
    {
        mutex.lock();
    }
    ProgressGuard(const ProgressGuard &) = delete;
    ProgressGuard &operator=(const ProgressGuard &) = delete;
    ~ProgressGuard() RELEASE() { mutex_.unlock(); }

private:
    ProgressMutex &mutex_;
};

} // namespace ofishim
