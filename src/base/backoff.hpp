// How long to pause between two looks at something that does not announce itself.
#pragma once

#include "base/clock.hpp"

#include <algorithm>

namespace ofishim {

// Each pause is a fixed part of the wait so far, so the pauses grow exponentially, and the delay
// that the last one adds stays small beside the wait.
struct Backoff {
    int divisor;
    Duration shortest;
    Duration longest;

    [[nodiscard]] constexpr Duration pause_after(Duration waited) const noexcept
    {
        return std::clamp(waited / divisor, shortest, longest);
    }
};

} // namespace ofishim
