// Counts the small operations that have been started since this rank last waited for any.
#pragma once

#include <atomic>

namespace ofishim {

// It only guides the router, so threads may lose each other's counts.
class SmallRun {
public:
    // Gives the length before.
    unsigned extend() noexcept
    {
        const unsigned length = length_.load(std::memory_order_relaxed);
        length_.store(length + 1, std::memory_order_relaxed);
        return length;
    }
    void end() noexcept
    {
        if (length_.load(std::memory_order_relaxed) != 0)
            length_.store(0, std::memory_order_relaxed);
    }

private:
    std::atomic<unsigned> length_ = 0;
};

} // namespace ofishim
