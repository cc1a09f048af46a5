// The progress engine's side of an application thread's wait, which carries out the wait policy.
#include "progress/engine.hpp"

#include <array>
#include <poll.h>
#include <sched.h>

namespace ofishim {
namespace {

// A hook may call the library, whose waits must not call it again.
thread_local bool in_idle_hook = false;

} // namespace

Wait ProgressEngine::begin_wait(const WaitReason &reason, IdleHook hook, bool announced) noexcept
{
    const Instant now = Clock::now();
    postpone_timer(now, wait_policy::batch_delay);
    return {reason, hook, announced, now};
}

void ProgressEngine::pause(Wait &wait) noexcept
{
    const bool is_long = wait.now - wait.start > wait_policy::long_wait;
    if (is_long) wait.shown.show(status_, wait.reason, wait.start);
    const bool hooked = is_long && (idle_hook_ || wait.idle_hook) && !in_idle_hook;
    const bool found_work = wait.active_at == wait.now && wait.now != wait.start;
    // Another poller would have to wake us for each answer that it takes, so yielding costs less.
    const bool is_alone = pollers_.load() == 1;
    wait.now = Clock::now();
    const Pause next =
        wait_policy::after_poll({.now = wait.now,
                                 .active_at = wait.active_at,
                                 .yielded_at = wait.yielded_at,
                                 .found_work = found_work,
                                 .will_be_woken = wait.announced && !descriptors_.incomplete &&
                                                  !polled_.has_backlog() && is_alone,
                                 .has_idle_hook = hooked},
                                core_);

    bool was_away = false;
    switch (next.kind) {
    case Pause::spin:
        // Every other poll is a whole one, however many messages the neighbours send.
        wait.has_arrival =
            mutex_.without_lock([&] { return !found_work && polled_.watch_neighbours(); });
        break;
    case Pause::yield: was_away = yield(wait); break;
    case Pause::sleep: was_away = sleep(wait, next.limit); break;
    }
    if (!hooked) return;
    // An MPI moves one fragment of a message for each call, so calls that were missed are made up.
    const bool behind = was_away && wait.now - wait.active_at > wait_policy::yield_time;
    call_idle_hooks(wait, behind ? wait_policy::spin_time : Duration{});
}

bool ProgressEngine::yield(Wait &wait) noexcept
{
    wait.yielded_at = mutex_.without_lock([] {
        sched_yield();
        return Clock::now();
    });
    const Duration lost = wait.yielded_at - wait.now;
    wait.now = wait.yielded_at;
    core_ = wait_policy::after_yield(core_, lost, wait.now);
    return lost > wait_policy::time_slice_lost;
}

bool ProgressEngine::sleep(Wait &wait, Duration limit) noexcept
{
    if (alarm_.is_signaled() || !may_sleep()) {
        // The provider can refuse for long, and other threads must get the lock meanwhile.
        mutex_.without_lock(sched_yield);
        return false;
    }
    std::array<pollfd, WaitDescriptors::most + 1> wanted{};
    nfds_t count = 0;
    wanted[count++] = {alarm_.event(), POLLIN, 0};
    wanted[count++] = {descriptors_.doorbell, POLLIN, 0};
    for (const int descriptor : descriptors_.provider) wanted[count++] = {descriptor, POLLIN, 0};
    const timespec timeout = to_timespec(limit);
    ++sleepers_;
    const bool woken =
        mutex_.without_lock([&] { return ppoll(wanted.data(), count, &timeout, nullptr) > 0; });
    if (--sleepers_ == 0) alarm_.clear();
    stay_awake();
    wait.now = Clock::now();
    // Peers' reads and writes complete nothing here, so a wake-up is our only sign of them.
    if (woken) wait.active_at = wait.now;
    return !woken;
}

void ProgressEngine::call_idle_hooks(const Wait &wait, Duration burst) noexcept
{
    const IdleHook of_context = idle_hook_;
    mutex_.without_lock([&] {
        in_idle_hook = true;
        do {
            of_context();
            wait.idle_hook();
        } while (burst != Duration{} && Clock::now() < wait.now + burst);
        in_idle_hook = false;
    });
}

} // namespace ofishim
