// An application thread's turn at the transport: it holds the driver's lock, except inside waits.
// After any wait, other threads may have changed everything that the lock guards.
#pragma once

#include "fabric/driver.hpp"

namespace ofishim {

class Turn {
public:
    explicit Turn(Driver &driver) : driver_(driver), lock_(driver.mutex_) {}
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;
    ~Turn()
    {
        if (engaged_ || !driver_.attended_ || !driver_.reminder_set_.load()) finish();
    }

    [[nodiscard]] Transport &transport() const noexcept { return driver_.transport_; }

    // Call before posting to the provider, so that the completion does not wake the progress
    // thread.
    void engage() noexcept
    {
        if (!std::exchange(engaged_, true)) driver_.engage();
    }

    void poll() noexcept
    {
        engage();
        driver_.poll(lock_, Clock::now());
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
    Message &batch(Link &link, Room need)
    {
        if (link.open != nullptr && link.open->fits(need)) [[likely]]
            return *link.open;
        return next_batch(link, need);
    }

    void send(Link &link, bool acknowledge = false) noexcept
    {
        engage();
        transport().send(link, acknowledge);
    }

    // Waits until the peer has applied our stream up to `position`, or has failed.
    void await_acknowledgement(Link &link, uint64_t position);

private:
    struct Pace {
        Instant start;
        Instant now;
        Instant active_at; // When traffic was last seen.
        Instant looked_at;
        Instant yielded_at;
    };
    struct Unlocked {
        explicit Unlocked(Driver::Lock &held) : lock(held) { lock.unlock(); }
        Unlocked(const Unlocked &) = delete;
        Unlocked &operator=(const Unlocked &) = delete;
        ~Unlocked() { lock.lock(); }
        Driver::Lock &lock;
    };

    template <class Done> void wait(Done &done, bool unannounced)
    {
        if (done()) return;
        Pace pace = begin_wait();
        for (step(pace); !done(); step(pace)) rest(pace, unannounced);
    }

    Message &next_batch(Link &link, Room need);
    Pace begin_wait() noexcept;
    void step(Pace &pace) noexcept;
    static bool time_to_look(Pace &pace) noexcept;
    void rest(Pace &pace, bool unannounced) noexcept;
    void sleep(Pace &pace, Duration limit) noexcept;
    void finish() noexcept;

    Driver &driver_;
    Driver::Lock lock_;
    bool engaged_ = false;
};

// While it lives, the peer is probed, so that its death fails the link. Needs the driver's lock.
class Watch {
public:
    Watch(Transport &transport, Link &link) : link_(link)
    {
        ++link.watchers;
        transport.start_timing(link);
    }
    Watch(const Watch &) = delete;
    Watch &operator=(const Watch &) = delete;
    ~Watch() { --link_.watchers; }

private:
    Link &link_;
};

} // namespace ofishim
