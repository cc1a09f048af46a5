// The clock of all deadlines.
#pragma once

#include <chrono>
#include <ctime>

namespace ofishim {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Instant = Clock::time_point;

// A few milliseconds behind Clock::now(), at a quarter of its cost.
inline Instant coarse_now() noexcept
{
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return Instant(std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec));
}

// Without overflow, so that Duration::max() gives never.
inline Instant later_by(Instant from, Duration delay) noexcept
{
    return delay >= Instant::max() - from ? Instant::max() : from + delay;
}

inline timespec to_timespec(Duration duration) noexcept
{
    const auto whole = std::chrono::floor<std::chrono::seconds>(duration);
    return {whole.count(), std::chrono::nanoseconds(duration - whole).count()};
}

inline double seconds(Duration duration)
{
    return std::chrono::duration<double>(duration).count();
}

} // namespace ofishim
