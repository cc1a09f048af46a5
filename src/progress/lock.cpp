#include "progress/lock.hpp"

#include <poll.h>
#include <sched.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// A waiter offers its core about once a round trip, and after every poll while it has takers.
constexpr Duration spin_time = 30us;
constexpr Duration untaken_yield = 5us;
// After this long without traffic it sleeps.
constexpr Duration yield_time = 2ms;
constexpr Duration shortest_sleep = 20us;
constexpr Duration longest_sleep = 1ms;

// A yield that takes this long gave the core to a thread that computes. A sleeper gets it back as
// soon as it is woken, and a yielder only after a whole time slice, so we sleep instead.
constexpr Duration lost_core = 500us;
// We do so for this many times the loss, which bounds what trying a yield again can cost.
constexpr int crowded_factor = 16;
constexpr Duration longest_crowded_time = 1s;

// Looking at an outside condition can cost as much as serving a peer, so it thins out with the
// wait.
constexpr int look_fraction = 16;
constexpr Duration longest_look_interval = 500us;

} // namespace

void ProgressLock::finish() noexcept
{
    if (!progress_.attended_) {
        if (transport().has_open_batches()) poll();
    } else if (!engaged_ && (transport().has_open_batches() || transport().has_backlog() ||
                             transport().call_back_requested())) {
        progress_.remind_of_batch();
    }
    if (engaged_) progress_.disengage(lock_);
}

Message &ProgressLock::next_batch(Peer &link, Room need)
{
    if (link.open != nullptr) engage();
    Message *batch = nullptr;
    wait_until([&] {
        batch = transport().try_batch(link, need);
        require_usable(link);
        return batch != nullptr;
    });
    return *batch;
}

void ProgressLock::await_acknowledgement(Peer &link, uint64_t position)
{
    if (link.acknowledged >= position) return;
    engage();
    wait_until([&] { return transport().request_acknowledgement(link, position); });
    wait_until([&] { return link.acknowledged >= position || link.failed(); });
}

ProgressLock::Pace ProgressLock::begin_wait() noexcept
{
    engage();
    const Instant now = Clock::now();
    progress_.postpone_reminder(now);
    return {now, now, now, now, now};
}

void ProgressLock::step(Pace &pace) noexcept
{
    if (progress_.poll(lock_, pace.now)) pace.active_at = pace.now;
}

bool ProgressLock::time_to_look(Pace &pace) noexcept
{
    const Duration interval =
        std::min((pace.now - pace.start) / look_fraction, longest_look_interval);
    if (pace.now - pace.looked_at < interval) return false;
    pace.looked_at = pace.now;
    return true;
}

void ProgressLock::rest(Pace &pace, bool unannounced) noexcept
{
    const Instant now = Clock::now();
    const Duration idle = now - pace.active_at;
    const bool worked = pace.active_at == pace.now && pace.now != pace.start;
    pace.now = now;
    if (!worked && (idle > yield_time || now < progress_.crowded_until_)) {
        // A short nap keeps the delay that it adds to a small part of the wait so far.
        const bool announced =
            !unannounced && !progress_.provider_descriptors_.empty() && !transport().has_backlog();
        return sleep(pace, announced ? longest_sleep
                                     : std::clamp(idle / 8, shortest_sleep, longest_sleep));
    }
    const bool spins =
        !progress_.core_shared_ && now - std::max(pace.active_at, pace.yielded_at) < spin_time;
    {
        const Unlocked unlocked(lock_);
        if (spins) return;
        sched_yield();
        pace.now = pace.yielded_at = Clock::now();
    }
    progress_.core_shared_ = pace.now - now > untaken_yield;
    if (const Duration lost = pace.now - now; lost > lost_core) {
        progress_.crowded_until_ = pace.now + std::min(lost * crowded_factor, longest_crowded_time);
    }
}

void ProgressLock::sleep(Pace &pace, Duration limit) noexcept
{
    if (!progress_.may_sleep()) {
        // That can last, and other threads must get the lock meanwhile.
        const Unlocked unlocked(lock_);
        sched_yield();
        return;
    }
    std::array<pollfd, 2> descriptors{};
    nfds_t count = 0;
    for (const int descriptor : progress_.provider_descriptors_) {
        descriptors[count++] = {descriptor, POLLIN, 0};
    }
    const Unlocked unlocked(lock_);
    const timespec timeout{0, std::chrono::nanoseconds(limit).count()};
    const bool woken = ppoll(descriptors.data(), count, &timeout, nullptr) > 0;
    pace.now = Clock::now();
    // Peers' reads and writes complete nothing here, so a wake-up is our only sign of them.
    if (woken) pace.active_at = pace.now;
}

} // namespace ofishim
