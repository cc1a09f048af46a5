#include "progress/lock.hpp"

#include "base/backoff.hpp"

#include <array>
#include <poll.h>
#include <sched.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// A waiter yields about once a round trip, and after every poll while other threads need its core.
constexpr Duration spin_time = 30us;
constexpr Duration untaken_yield = 5us;
// After this long without traffic it sleeps.
constexpr Duration yield_time = 2ms;
constexpr Backoff naps{8, 20us, 1ms};

// Linux ignores a yield until we have run as long as the other thread did, and that thread may be
// the one that must answer us. So after a yield that was taken we sleep, if we will be woken.
//
// A yield that takes this long gave the core to a thread that computes. A sleeper gets it back as
// soon as it is woken, and a yielder only after a whole time slice, so then even naps are better.
constexpr Duration lost_core = 500us;
// Either lasts this many times the loss, which bounds what trying a yield again can cost.
constexpr int crowded_factor = 16;
constexpr Duration longest_crowded_time = 1s;
// A sleeper whose answer another poller takes can miss its wake-up, and so lose a whole nap.
constexpr Duration alone_after = 100ms;

// Checking an outside condition can cost as much as serving a peer, so it thins out with the wait.
constexpr Backoff checks{16, 0us, 500us};

// A shorter wait is a round trip or two. It pays neither for being seen nor for the idle hook.
constexpr Duration long_wait = 100us;

// A hook may call the library, whose waits must not call it again.
thread_local bool in_idle_hook = false;

} // namespace

void ProgressLock::hand_over() noexcept
{
    const Pollable &polled = engine_.polled_;
    if (!engine_.has_thread_) {
        if (polled.has_open_batches()) poll();
    } else if (!polling_ &&
               (polled.has_open_batches() || polled.has_backlog() || polled.has_callbacks())) {
        engine_.arm_batch_timer();
    }
    if (polling_) engine_.end_polling();
}

ProgressLock::Wait ProgressLock::begin_wait(const WaitReason &reason) noexcept
{
    begin_polling();
    const Instant now = Clock::now();
    engine_.postpone_timer(now);
    return {now, now, now, now, now, reason, {}};
}

void ProgressLock::step(Wait &wait) noexcept
{
    if (engine_.poll(wait.now)) wait.active_at = wait.now;
}

bool ProgressLock::time_to_check(Wait &wait) noexcept
{
    if (wait.now - wait.checked_at < checks.pause_after(wait.now - wait.start)) return false;
    wait.checked_at = wait.now;
    return true;
}

void ProgressLock::pause(Wait &wait, bool unannounced) noexcept
{
    const bool is_long = wait.now - wait.start > long_wait;
    if (is_long) wait.shown.show(engine_.status_, wait.reason, wait.start);
    const bool hooked = is_long && (engine_.idle_hook_ || idle_hook_) && !in_idle_hook;
    const bool was_away = rest(wait, unannounced, hooked);
    if (!hooked) return;
    // An MPI moves one fragment of a message for each call, so calls that were missed are made up.
    call_idle_hooks(wait,
                    was_away && wait.now - wait.active_at > yield_time ? spin_time : Duration{});
}

bool ProgressLock::rest(Wait &wait, bool unannounced, bool hooked) noexcept
{
    const Instant now = Clock::now();
    const Duration idle = now - wait.active_at;
    const bool worked = wait.active_at == wait.now && wait.now != wait.start;
    wait.now = now;
    // No descriptor announces a hook's work, so silence is no reason for it to sleep.
    const bool silent = idle > yield_time;
    const bool naps_pay = (silent && !hooked) || now < engine_.crowded_until_;
    const bool gives_way = !silent && now < engine_.shared_until_ && engine_.pollers_.load() == 1 &&
                           now - engine_.joined_at_ > alone_after;
    if (!worked && (naps_pay || gives_way)) {
        if (!unannounced && !engine_.descriptors_.incomplete && !engine_.polled_.has_backlog())
            return sleep(wait, hooked ? naps.pause_after(idle) : naps.longest);
        if (naps_pay) return sleep(wait, naps.pause_after(idle));
    }
    const bool spins =
        !engine_.core_shared_ && now - std::max(wait.active_at, wait.yielded_at) < spin_time;
    engine_.mutex_.without_lock([&] {
        if (spins) return;
        sched_yield();
        wait.now = wait.yielded_at = Clock::now();
    });
    if (spins) return false;
    const Duration lost = wait.now - now;
    engine_.core_shared_ = lost > untaken_yield;
    if (!engine_.core_shared_) return false;
    (lost > lost_core ? engine_.crowded_until_ : engine_.shared_until_) =
        wait.now + std::min(lost * crowded_factor, longest_crowded_time);
    return lost > lost_core;
}

bool ProgressLock::sleep(Wait &wait, Duration limit) noexcept
{
    if (!engine_.may_sleep()) {
        // That can last, and other threads must get the lock meanwhile.
        engine_.mutex_.without_lock(sched_yield);
        return false;
    }
    std::array<pollfd, WaitDescriptors::most> descriptors{};
    nfds_t count = 0;
    descriptors[count++] = {engine_.descriptors_.doorbell, POLLIN, 0};
    for (const int descriptor : engine_.descriptors_.provider)
        descriptors[count++] = {descriptor, POLLIN, 0};
    const timespec timeout{0, std::chrono::nanoseconds(limit).count()};
    ++engine_.sleepers_;
    const bool woken = engine_.mutex_.without_lock(
        [&] { return ppoll(descriptors.data(), count, &timeout, nullptr) > 0; });
    --engine_.sleepers_;
    engine_.polled_.stay_awake();
    wait.now = Clock::now();
    // Peers' reads and writes complete nothing here, so a wake-up is our only sign of them.
    if (woken) wait.active_at = wait.now;
    return !woken;
}

void ProgressLock::call_idle_hooks(Wait &wait, Duration burst) noexcept
{
    const IdleHook of_context = engine_.idle_hook_;
    const Instant end = wait.now + burst;
    engine_.mutex_.without_lock([&] {
        in_idle_hook = true;
        do {
            of_context();
            idle_hook_();
        } while (burst != Duration{} && Clock::now() < end);
        in_idle_hook = false;
    });
}

} // namespace ofishim
