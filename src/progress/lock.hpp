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
        engine.mutex_.lock();
    }
    ProgressLock(const ProgressLock &) = delete;
    ProgressLock &operator=(const ProgressLock &) = delete;
    ~ProgressLock() RELEASE()
    {
        if (polling_ || !engine_.has_thread_ || !engine_.timer_armed_.load()) hand_over();
        engine_.mutex_.unlock();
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

    // This holder's waits call `hook` as well as the context's own.
    void add_idle_hook(IdleHook hook) noexcept { idle_hook_ = hook; }

    // Whether other threads have lately wanted this core.
    [[nodiscard]] bool core_is_shared() const noexcept LOCKED
    {
        return engine_.core_shared_ || Clock::now() < engine_.crowded_until_;
    }

    // Polls until `done`, which runs under the lock. There is no deadline here: `done` must also
    // hold, or throw, once the peer that it depends on has failed.
    // A wait that lasts shows `reason` in the rank's status; `done` may keep its peer up to date.
    template <class Done> void wait_until(const WaitReason &reason, Done &&done) LOCKED
    {
        wait_for(reason, done, false);
    }
    template <class Done> void wait_until(Done &&done) LOCKED
    {
        wait_for(any_transfer, done, false);
    }
    // Likewise for a post that the provider turns away: it does not announce having room.
    template <class Done> void retry_until(const WaitReason &reason, Done &&done) LOCKED
    {
        wait_for(reason, done, true);
    }
    template <class Done> void retry_until(Done &&done) LOCKED
    {
        wait_for(any_transfer, done, true);
    }

    // Likewise for a condition that the provider does not announce. It runs without the lock.
    template <class Done> void wait_outside(const WaitReason &reason, Done &&done) LOCKED
    {
        for (Wait wait = begin_wait(reason);; pause(wait, true)) {
            step(wait);
            if (time_to_check(wait) && engine_.mutex_.without_lock(done)) return;
        }
    }

private:
    struct Wait {
        Instant start;
        Instant now;
        Instant active_at; // When traffic was last seen.
        Instant checked_at;
        Instant yielded_at;
        const WaitReason &reason;
        ShownWait shown;
    };

    static constexpr WaitReason any_transfer{Call::wait};

    template <class Done>
    void wait_for(const WaitReason &reason, Done &done, bool unannounced) LOCKED
    {
        if (done()) return;
        Wait wait = begin_wait(reason);
        for (step(wait); !done(); step(wait)) pause(wait, unannounced);
    }

    Wait begin_wait(const WaitReason &reason) noexcept LOCKED;
    void step(Wait &wait) noexcept LOCKED;
    static bool time_to_check(Wait &wait) noexcept;
    void pause(Wait &wait, bool unannounced) noexcept LOCKED;
    // These are true if the core was given up for a while, and nothing woke us.
    bool rest(Wait &wait, bool unannounced, bool hooked) noexcept LOCKED;
    bool sleep(Wait &wait, Duration limit) noexcept LOCKED;
    void call_idle_hooks(Wait &wait, Duration burst) noexcept LOCKED;
    void hand_over() noexcept LOCKED;

    ProgressEngine &engine_;
    IdleHook idle_hook_;
    bool polling_ = false;
};

} // namespace ofishim
