// Writes that finish only once their last byte has been read back, for a provider whose own
// completion comes before the data is visible at the target (Delivery::read_back).
#pragma once

#include "ofi/operation.hpp"

#include <vector>

namespace ofishim {

// Only the constructor allocates.
class ReadBack {
public:
    // At most `depth` writes are in flight. The bytes that are read go to `scratch`.
    ReadBack(fid_ep &endpoint, size_t depth, LocalBuffer scratch);
    ReadBack(const ReadBack &) = delete;
    ReadBack &operator=(const ReadBack &) = delete;
    ~ReadBack() = default;

    // As post_write(), of at least one byte.
    ssize_t write(RemotePlace place, LocalBuffer buffer, uint64_t flags, Posted &posted) noexcept;
    // Posts the reads of the writes that have completed. Returns how many writes it failed instead.
    size_t post_reads();
    [[nodiscard]] bool has_reads_to_post() const noexcept { return awaiting_read_ != nullptr; }
    // Fails the writes to a lost peer that still need a read, which might never be accepted.
    void cancel_writes_to(fi_addr_t peer) noexcept;
    // Posts nothing more, because the endpoint has closed.
    void stop() noexcept { awaiting_read_ = nullptr; }

private:
    struct Slot : Posted {
        ReadBack *owner = nullptr;
        Posted *write = nullptr; // The caller's.
        RemotePlace last_byte{};
        bool canceled = false;
        Slot *next = nullptr; // In `free_` or `awaiting_read_`.
    };

    static void on_written(Posted &posted, int error, size_t length);
    static void finish(Posted &posted, int error, size_t length);

    fid_ep &endpoint_;
    LocalBuffer scratch_;
    std::vector<Slot> slots_;
    Slot *free_ = nullptr;
    Slot *awaiting_read_ = nullptr;
};

} // namespace ofishim
