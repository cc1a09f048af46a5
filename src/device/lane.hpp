// A stream of our own, with the pinned memory that its work needs. One thread uses it at a time.
#pragma once

#include "device/driver.hpp"

#include <span>

namespace ofishim::device {

class Lane {
public:
    static constexpr size_t slot_bytes = size_t{1} << 20;
    static constexpr size_t most_moves = 4096;

    explicit Lane(DriverContext &context);
    Lane(const Lane &) = delete;
    Lane &operator=(const Lane &) = delete;
    ~Lane();

    // Each first waits for the work before it. The moves take one copy or one kernel, and those
    // whose destinations overlap take effect in order.
    void start(const Work &work, std::span<const Move> moves);
    void start_zeroing(uint64_t address, size_t length);
    void wait();

    // One of two buffers that data passes through.
    [[nodiscard]] std::byte *slot(size_t index) const noexcept
    {
        return pinned_ + index * slot_bytes;
    }

private:
    DriverContext &context_;
    Stream stream_;
    std::byte *pinned_ = nullptr; // The slots, and then the table of moves.
    bool busy_ = false;
};

} // namespace ofishim::device
