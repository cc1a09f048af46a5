// A caller's timeout in milliseconds, checked.
#pragma once

#include "base/clock.hpp"
#include "base/error.hpp"

#include <ofishim/context.h>

namespace ofishim {

// OFISHIM_FOREVER gives Duration::max().
inline Duration duration_of(int64_t timeout_ms)
{
    // Beyond this the clock would overflow, and nobody waits to find out.
    constexpr int64_t century_ms = int64_t{100} * 365 * 24 * 3600 * 1000;
    if (timeout_ms < OFISHIM_FOREVER) {
        fail(OFISHIM_ERR_ARGUMENT, "the timeout is negative, but not OFISHIM_FOREVER: %lld",
             static_cast<long long>(timeout_ms));
    }
    if (timeout_ms == OFISHIM_FOREVER || timeout_ms >= century_ms) return Duration::max();
    return std::chrono::milliseconds(timeout_ms);
}

class Deadline {
public:
    explicit Deadline(int64_t timeout_ms)
    {
        if (timeout_ms != OFISHIM_FOREVER) at_ = later_by(Clock::now(), duration_of(timeout_ms));
    }
    [[nodiscard]] bool passed() const noexcept
    {
        return at_ != Instant::max() && Clock::now() >= at_;
    }

private:
    Instant at_ = Instant::max();
};

} // namespace ofishim
