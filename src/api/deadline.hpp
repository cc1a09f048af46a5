// A caller's timeout in milliseconds, checked.
#pragma once

#include "base/clock.hpp"
#include "base/error.hpp"

#include <ofishim/context.h>

#include <optional>

namespace ofishim {

class Deadline {
public:
    explicit Deadline(int64_t timeout_ms)
    {
        // Beyond this the clock would overflow, and nobody waits to find out.
        constexpr int64_t century_ms = int64_t{100} * 365 * 24 * 3600 * 1000;
        if (timeout_ms < OFISHIM_FOREVER) {
            fail(OFISHIM_ERR_ARGUMENT, "the timeout is negative, but not OFISHIM_FOREVER: %lld",
                 static_cast<long long>(timeout_ms));
        }
        if (timeout_ms != OFISHIM_FOREVER && timeout_ms < century_ms)
            at_ = Clock::now() + std::chrono::milliseconds(timeout_ms);
    }
    [[nodiscard]] bool passed() const noexcept { return at_ && Clock::now() >= *at_; }

private:
    std::optional<Instant> at_;
};

} // namespace ofishim
