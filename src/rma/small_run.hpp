// Counts the small operations that have been started since this rank last waited for any.
#pragma once

#include <algorithm>
#include <atomic>

namespace ofishim {

// It only guides the router, so threads may lose each other's counts.
class SmallRun {
public:
    // Gives the length to expect, since a run is usually like the one before.
    unsigned extend() noexcept
    {
        const unsigned length = length_.load(std::memory_order_relaxed) + 1;
        length_.store(length, std::memory_order_relaxed);
        return std::max(length, previous_.load(std::memory_order_relaxed));
    }
    void end() noexcept
    {
        const unsigned length = length_.load(std::memory_order_relaxed);
        if (length == 0) return;
        previous_.store(length, std::memory_order_relaxed);
        length_.store(0, std::memory_order_relaxed);
    }

private:
    std::atomic<unsigned> length_ = 0;
    std::atomic<unsigned> previous_ = 0;
};

} // namespace ofishim
