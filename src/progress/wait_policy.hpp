// Whether a waiting thread spins, yields or sleeps before it looks again. Nothing here reads a
// clock or makes a system call: the waiter passes in what it has seen, and carries out the answer.
#pragma once

#include "base/backoff.hpp"

namespace ofishim {

struct Pause {
    enum Kind { spin, yield, sleep };

    Kind kind;
    Duration limit{}; // Of a sleep.

    bool operator==(const Pause &) const = default;
};

namespace wait_policy {

using namespace std::chrono_literals;

// A waiter yields about once a round trip, since the thread that must answer may need its core.
constexpr Duration spin_time = 30us;
// A wait on a word of shared memory needs no round trip, and serves no other host while it spins.
constexpr Duration memory_spin_time = 20us;
// A waiter that has seen no traffic for this long sleeps.
constexpr Duration yield_time = 2ms;
constexpr Backoff naps{8, 20us, 1ms};
// A shorter wait is a round trip or two, and neither shows in the status nor calls the idle hook.
constexpr Duration long_wait = 100us;
// Checking a caller's condition can cost as much as serving a peer, so a long wait does it less.
constexpr Backoff condition_checks{16, 0us, 500us};

// With the thread's wake-up, this keeps the promise that a batch leaves within a millisecond.
constexpr Duration batch_delay = 750us;
// A thread that is away for longer between two calls has computed.
constexpr Duration computing_gap = 60us;

// How closely the application's calls have lately followed each other. During a long streak its
// next call serves the peers, and no thread is woken for them. They then go unserved for a
// `batch_delay` when it ends, which is little beside what it has saved.
class Streak {
public:
    // An occasional long gap is forgiven, if the others were short.
    constexpr void add_call(Duration gap) noexcept
    {
        saved_ = std::clamp<Duration>(saved_ + computing_gap - gap, {}, 8 * batch_delay);
    }
    [[nodiscard]] constexpr bool is_long() const noexcept { return saved_ >= 2 * batch_delay; }

private:
    Duration saved_{};
};

// What a context's yields have shown about other threads that want the core.
struct CoreContention {
    bool last_yield_taken = false;
    Instant shared_until{};  // Another thread has lately run briefly.
    Instant crowded_until{}; // Another thread has lately run for a whole time slice.

    [[nodiscard]] constexpr bool was_lately_taken(Instant now) const noexcept
    {
        return now < std::max(shared_until, crowded_until);
    }
    [[nodiscard]] constexpr bool is_contended(Instant now) const noexcept
    {
        return last_yield_taken || was_lately_taken(now);
    }
};

// A yield that returns sooner let no other thread run. Such a one takes about 0.6 us, and one to a
// thread that yields straight back 3 us or more.
constexpr Duration untaken_yield = 2us;
// A yield that takes longer gave the core to a thread that computes.
constexpr Duration time_slice_lost = 500us;

// After a yield that took `lost` and ended at `now`. The core counts as contended for 16 times that
// long, so that trying a yield again costs at most a sixteenth of the time.
constexpr CoreContention after_yield(CoreContention core, Duration lost, Instant now) noexcept
{
    core.last_yield_taken = lost > untaken_yield;
    if (!core.last_yield_taken) return core;
    (lost > time_slice_lost ? core.crowded_until : core.shared_until) =
        now + std::min<Duration>(16 * lost, 1s);
    return core;
}

// What a thread that polls the provider knows after a poll.
struct Observations {
    Instant now;
    Instant active_at;  // The latest traffic, or else the start of the wait.
    Instant yielded_at; // The latest yield, likewise.
    bool found_work;    // In this poll.
    bool will_be_woken; // A descriptor announces what it waits for.
    bool has_idle_hook; // No descriptor announces a hook's work.
};

constexpr Pause after_poll(const Observations &seen, const CoreContention &core) noexcept
{
    const Duration idle = seen.now - seen.active_at;
    const bool silent = idle > yield_time;
    // Beside a thread that computes, a sleeper gets the core back as soon as it wakes, and a
    // yielder only after a whole time slice.
    const bool naps_pay = (silent && !seen.has_idle_hook) || seen.now < core.crowded_until;
    // After a yield that was taken, Linux ignores the next ones until we have run as long as the
    // other thread did. That thread may be the one that must answer us. While yields are taken,
    // they cost less than a sleep.
    const bool gives_way = !silent && seen.now < core.shared_until && !core.last_yield_taken;
    if (!seen.found_work && (naps_pay || (gives_way && seen.will_be_woken))) {
        const bool until_woken = seen.will_be_woken && !seen.has_idle_hook;
        return {Pause::sleep, until_woken ? naps.longest : naps.pause_after(idle)};
    }
    const Duration spun = seen.now - std::max(seen.active_at, seen.yielded_at);
    return {!core.is_contended(seen.now) && spun < spin_time ? Pause::spin : Pause::yield};
}

// A wait in another library, such as MPI, that gives us a turn each time round its loop.
struct OutsideWait {
    Instant start{};     // The first of the turns that had no computing between them.
    Instant turn_at{};   // The latest turn.
    Instant active_at{}; // The latest traffic.
};

struct Turn {
    enum Kind { pass, poll, hand_back };

    Kind kind;
    Duration thread_delay{}; // Of a poll: when the thread takes over, if no turn follows.

    bool operator==(const Turn &) const = default;
};

// A shorter run of turns is a call that does not wait.
constexpr Duration outside_wait_time = 5us;

// Peers go unserved from the last turn until the thread takes over, so that delay is kept in
// proportion to the time for which they were served faster.
constexpr Turn on_outside_wait(const OutsideWait &wait, bool thread_listens) noexcept
{
    const Duration waited = wait.turn_at - wait.start;
    if (wait.turn_at - wait.active_at > yield_time) return {Turn::hand_back};
    if (thread_listens && waited < outside_wait_time) return {Turn::pass};
    return {Turn::poll, std::clamp(waited, 2 * computing_gap, batch_delay)};
}

// For a lock in shared memory, whose release wakes nobody. A holder that is running is done within
// the spin, and one that is not needs our core.
constexpr Pause on_shared_lock(Duration waited) noexcept
{
    if (waited < memory_spin_time) return {Pause::spin};
    if (waited < yield_time) return {Pause::yield};
    return {Pause::sleep, naps.pause_after(waited)};
}

// For a poll of channels, whose descriptors announce everything. It stays awake for a few round
// trips, which saves a sleep when an answer is on its way.
constexpr Pause on_channels(Duration waited) noexcept
{
    if (waited < spin_time) return {Pause::spin};
    if (waited < 200us) return {Pause::yield};
    return {Pause::sleep, Duration::max()};
}

} // namespace wait_policy
} // namespace ofishim
