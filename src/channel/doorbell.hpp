// Two descriptors for the work that no provider's descriptor shows: a bell and a timer.
#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

namespace ofishim::channel {

class Doorbell {
public:
    [[nodiscard]] int bell() const noexcept { return bell_.get(); }
    [[nodiscard]] int timer() const noexcept { return timer_.get(); }

    void ring() noexcept
    {
        if (!std::exchange(ringing_, true)) eventfd_write(bell_.get(), 1);
    }

    // Even if it is ringing, since an edge-triggered loop has already heard that.
    void ring_anew() noexcept
    {
        ringing_ = false;
        ring();
    }

    // Makes both quiet until `alarm`, which is in the future, or Instant::max() for never.
    void silence(Instant alarm)
    {
        eventfd_t rings = 0;
        if (std::exchange(ringing_, false)) eventfd_read(bell_.get(), &rings);
        if (alarm == alarm_) return;
        itimerspec setting{};
        if (alarm != Instant::max()) setting.it_value = to_timespec(alarm.time_since_epoch());
        if (timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr) != 0)
            fail_system("set the channels' timer");
        alarm_ = alarm;
    }

    static timespec to_timespec(Duration duration) noexcept
    {
        const auto whole = std::chrono::floor<std::chrono::seconds>(duration);
        return {whole.count(), std::chrono::nanoseconds(duration - whole).count()};
    }

private:
    Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create the channels' bell"};
    Descriptor timer_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "create the channels' timer"};
    Instant alarm_ = Instant::max();
    bool ringing_ = false;
};

} // namespace ofishim::channel
