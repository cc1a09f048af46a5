// An application thread's turn at the transport: it holds the progress lock, except inside waits.
// After any wait, other threads may have changed everything that the lock guards.
#pragma once

#include "progress/engine.hpp"

namespace ofishim {

class ProgressLock {
public:
    explicit ProgressLock(ProgressEngine &progress) : progress_(progress), lock_(progress.mutex_) {}
    ProgressLock(const ProgressLock &) = delete;
    ProgressLock &operator=(const ProgressLock &) = delete;
    ~ProgressLock()
    {
        if (engaged_ || !progress_.attended_ || !progress_.reminder_set_.load()) finish();
    }

    [[nodiscard]] Transport &transport() const noexcept { return progress_.transport_; }

    // Call before posting to the provider, so that the completion does not wake the progress
    // thread.
    void engage() noexcept
    {
        if (!std::exchange(engaged_, true)) progress_.engage();
    }

    void poll() noexcept
    {
        engage();
        progress_.poll(lock_, Clock::now());
    }

    // Polls until `done`, which runs under the lock. There is no deadline here: `done` must also
    // hold, or throw, once the peer that it depends on has failed.
    template <class Done> void wait_until(Done &&done) { wait(done, false); }
    // Likewise for a post that the provider turns away: it does not announce having room.
    template <class Done> void retry_until(Done &&done) { wait(done, true); }

    // Likewise for a condition that the provider does not announce. It runs without the lock.
    template <class Done> void wait_outside(Done &&done)
    {
        for (Pace pace = begin_wait();; rest(pace, true)) {
            step(pace);
            if (!time_to_look(pace)) continue;
            const Unlocked unlocked(lock_);
            if (done()) return;
        }
    }

    // The link's open batch with at least `need` left, which must fit Transport::batch_room().
    // Waits for credit; fails if the peer does.
    Message &batch(Peer &link, Room need)
    {
        if (link.open != nullptr && link.open->fits(need)) [[likely]]
            return *link.open;
        return next_batch(link, need);
    }

    void send(Peer &link, bool acknowledge = false) noexcept
    {
        engage();
        transport().send(link, acknowledge);
    }

    // Waits until the peer has applied our stream up to `position`, or has failed.
    void await_acknowledgement(Peer &link, uint64_t position);

private:
    struct Pace {
        Instant start;
        Instant now;
        Instant active_at; // When traffic was last seen.
        Instant looked_at;
        Instant yielded_at;
    };
    struct Unlocked {
        explicit Unlocked(ProgressEngine::Lock &held) : lock(held) { lock.unlock(); }
        Unlocked(const Unlocked &) = delete;
        Unlocked &operator=(const Unlocked &) = delete;
        ~Unlocked() { lock.lock(); }
        ProgressEngine::Lock &lock;
    };

    template <class Done> void wait(Done &done, bool unannounced)
    {
        if (done()) return;
        Pace pace = begin_wait();
        for (step(pace); !done(); step(pace)) rest(pace, unannounced);
    }

    Message &next_batch(Peer &link, Room need);
    Pace begin_wait() noexcept;
    void step(Pace &pace) noexcept;
    static bool time_to_look(Pace &pace) noexcept;
    void rest(Pace &pace, bool unannounced) noexcept;
    void sleep(Pace &pace, Duration limit) noexcept;
    void finish() noexcept;

    ProgressEngine &progress_;
    ProgressEngine::Lock lock_;
    bool engaged_ = false;
};

// While it lives, the peer is probed, so that its death fails the link. Needs the progress lock.
class Watch {
public:
    Watch(Transport &transport, Peer &link) : link_(link)
    {
        ++link.watchers;
        transport.start_timing(link);
    }
    Watch(const Watch &) = delete;
    Watch &operator=(const Watch &) = delete;
    ~Watch() { --link_.watchers; }

private:
    Peer &link_;
};

} // namespace ofishim
