// An application thread's hold on the progress lock, with which it sends, polls and waits. A wait
// lets go of the lock between polls, so other threads may have changed everything when it ends.
#pragma once

#include "progress/engine.hpp"

#include <utility>

namespace ofishim {

class SCOPED_CAPABILITY ProgressLock {
public:
    explicit ProgressLock(ProgressEngine &engine) ACQUIRE(progress_lock) : engine_(engine)
    {
        engine.mutex().lock();
    }
    ProgressLock(const ProgressLock &) = delete;
    ProgressLock &operator=(const ProgressLock &) = delete;
    ~ProgressLock() RELEASE()
    {
        if (polling_ || !engine_.thread_is_due()) engine_.leave(polling_);
        engine_.mutex().unlock();
    }

    // Call before posting to the provider, so that the completion does not wake the progress
    // thread.
    void begin_polling() noexcept LOCKED
    {
        if (!std::exchange(polling_, true)) engine_.begin_polling();
    }

    void poll() noexcept LOCKED
    {
        begin_polling();
        engine_.poll(Clock::now());
    }

    void run_callbacks() noexcept LOCKED { engine_.run_callbacks(); }

    // This holder's waits call `hook` as well as the context's own.
    void add_idle_hook(IdleHook hook) noexcept { idle_hook_ = hook; }

    // Polls until `done`, which runs under the lock. There is no deadline here: `done` must also
    // hold, or throw, once the peer that it depends on has failed.
    // A wait that lasts shows `reason` in the rank's status; `done` may keep its peer up to date.
    template <class Done> void wait_until(const WaitReason &reason, Done &&done) LOCKED
    {
        wait_for(reason, done, true);
    }
    template <class Done> void wait_until(Done &&done) LOCKED
    {
        wait_for(any_transfer, done, true);
    }
    // Likewise for a post that the provider turns away: it does not announce having room.
    template <class Done> void retry_until(const WaitReason &reason, Done &&done) LOCKED
    {
        wait_for(reason, done, false);
    }
    template <class Done> void retry_until(Done &&done) LOCKED
    {
        wait_for(any_transfer, done, false);
    }

    // Likewise for a condition that the provider does not announce. It runs without the lock.
    template <class Done> void wait_outside(const WaitReason &reason, Done &&done) LOCKED
    {
        Instant checked_at{};
        for (Wait wait = begin_wait(reason, false);; engine_.pause(wait)) {
            engine_.poll(wait);
            const Duration interval =
                wait_policy::condition_checks.pause_after(wait.now - wait.start);
            if (wait.now - checked_at < interval) continue;
            checked_at = wait.now;
            if (engine_.mutex().without_lock(done)) return;
        }
    }

private:
    static constexpr WaitReason any_transfer{Call::wait};

    Wait begin_wait(const WaitReason &reason, bool announced) noexcept LOCKED
    {
        begin_polling();
        return engine_.begin_wait(reason, idle_hook_, announced);
    }

    template <class Done> void wait_for(const WaitReason &reason, Done &done, bool announced) LOCKED
    {
        if (done()) return;
        Wait wait = begin_wait(reason, announced);
        for (engine_.poll(wait); !done(); engine_.poll(wait)) engine_.pause(wait);
    }

    ProgressEngine &engine_;
    IdleHook idle_hook_;
    bool polling_ = false;
};

} // namespace ofishim
