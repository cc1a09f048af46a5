// Wakes a sleeping poller for work that the provider's descriptors do not signal: an eventfd for
// work that is ready now, and a timerfd for deadlines.
#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

namespace ofishim {

// An eventfd that makes a system call only when its state changes.
class EventFlag {
public:
    [[nodiscard]] int event() const noexcept { return event_.get(); }
    [[nodiscard]] bool is_signaled() const noexcept { return signaled_; }

    void signal() noexcept
    {
        if (!std::exchange(signaled_, true)) eventfd_write(event_.get(), 1);
    }

    // Signals even if it already has, since an edge-triggered loop has consumed that edge.
    void signal_again() noexcept
    {
        signaled_ = false;
        signal();
    }

    void clear() noexcept
    {
        eventfd_t count = 0;
        if (std::exchange(signaled_, false)) eventfd_read(event_.get(), &count);
    }

private:
    Descriptor event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd"};
    bool signaled_ = false;
};

class Wakeup : public EventFlag {
public:
    [[nodiscard]] int timer() const noexcept { return timer_.get(); }

    // Clears the signal and sets the timer. `next_timer` is in the future, or Instant::max() for
    // never.
    void reset(Instant next_timer) noexcept
    {
        clear();
        if (next_timer == next_timer_) return;
        itimerspec setting{};
        if (next_timer != Instant::max())
            setting.it_value = to_timespec(next_timer.time_since_epoch());
        timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
        next_timer_ = next_timer;
    }

private:
    Descriptor timer_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "create a timer"};
    Instant next_timer_ = Instant::max();
};

} // namespace ofishim
