// A caller's timeout in milliseconds, checked.
#pragma once

#include "base/clock.hpp"
#include "base/error.hpp"

#include <ofishim/context.h>

#include <optional>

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
        if (const Duration limit = duration_of(timeout_ms); limit != Duration::max())
            at_ = Clock::now() + limit;
    }
    [[nodiscard]] bool passed() const noexcept { return at_ && Clock::now() >= *at_; }

private:
    std::optional<Instant> at_;
};

} // namespace ofishim
