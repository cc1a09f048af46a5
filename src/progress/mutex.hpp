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
        if (brief_holder_.load(std::memory_order_relaxed) < 0 || !try_spinning()) mutex_.lock();
    }
    void unlock() RELEASE(progress_lock) UNCHECKED_LOCKING { mutex_.unlock(); }

    bool try_lock() OFISHIM_LOCKING(try_acquire_capability(true, progress_lock)) UNCHECKED_LOCKING
    {
        return mutex_.try_lock();
    }

    // Lets go while `work` runs. Other threads may change everything meanwhile.
    template <class Work> auto without_lock(Work &&work) LOCKED
    {
        mutex_.unlock();
        const ScopeExit relock([this] { mutex_.lock(); });
        return work();
    }

private:
    [[gnu::cold]] bool try_spinning() noexcept
    {
        if (brief_holder_.load(std::memory_order_relaxed) == sched_getcpu()) return false;
        const Instant end = Clock::now() + std::chrono::microseconds(100);
        for (; !mutex_.try_lock(); relax()) {
            if (Clock::now() > end) return false;
        }
        return true;
    }

    std::mutex mutex_;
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
