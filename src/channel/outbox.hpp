// A channel's send buffers, which are filled, posted and retired in one order.
#pragma once

#include "base/gather.hpp"
#include "channel/frame.hpp"
#include "channel/ring.hpp"

#include <array>

namespace ofishim::channel {

// Bytes that a zero-copy send borrowed, on their way back.
struct Loan {
    void *cookie;
    bool sent;
};

class Outbox {
public:
    Outbox(ConnectionDomain &domain, size_t depth, size_t max_message,
           std::span<const std::byte> source, FrameObserver &observer);

    // Narrows frames to what the other end has room for.
    void limit(size_t max_message) noexcept { capacity_ = frame_size(max_message); }

    // These return false, having taken nothing, when there is no room.
    bool copy(Gather message) noexcept;
    bool borrow(Gather message, void *cookie) noexcept;
    bool add_mark(Entry::Kind kind) noexcept;

    // Posts what was added. Returns 0 or a negative libfabric code, which may be -FI_EAGAIN.
    ssize_t flush(Connection &connection) noexcept;
    // The oldest loan that is over. Once the connection is gone, they all are.
    std::optional<Loan> repay(bool connection_gone) noexcept;

    [[nodiscard]] bool has_room() noexcept;
    [[nodiscard]] size_t in_use() const noexcept { return filled_ - retired_; }
    [[nodiscard]] bool receipt_arrived() const noexcept { return receipt_arrived_; }

private:
    struct Slot : Frame {
        std::array<LocalBuffer, Connection::max_pieces> pieces{};
        size_t piece_count = 0;
        size_t used = 0; // Of `bytes`.
        void *cookie = nullptr;
        bool borrows = false;
        bool last = false;
    };

    Slot *start_entry(Entry entry, bool may_share) noexcept;
    void append(Slot &slot, const void *data, size_t length) noexcept;
    [[nodiscard]] bool can_borrow(const iovec &piece) const noexcept;
    void retire() noexcept;

    Ring<Slot> ring_;
    ConnectionLimits limits_;
    size_t capacity_;
    std::span<const std::byte> source_;
    Owned<fid_mr> source_region_;
    size_t retired_ = 0; // Frames; retired_ <= posted_ <= filled_.
    size_t posted_ = 0;
    size_t filled_ = 0;
    bool receipt_arrived_ = false;
};

} // namespace ofishim::channel
