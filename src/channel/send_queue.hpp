// A channel's send buffers, which are filled, posted and retired in one order.
#pragma once

#include "base/gather.hpp"
#include "channel/buffer_ring.hpp"
#include "channel/frame.hpp"

#include <array>

namespace ofishim::channel {

// The provider no longer needs a zero-copy send's buffers.
struct ZeroCopyCompletion {
    void *cookie;
    bool sent;
};

class SendQueue {
public:
    SendQueue(ConnectionDomain &domain, size_t depth, size_t max_message,
              std::span<const std::byte> source, FrameObserver &observer);

    // Limits frames to the size of the other end's receive buffers.
    void limit(size_t max_message) noexcept { capacity_ = frame_size(max_message); }

    // These return false, having taken nothing, when there is no room.
    bool add_copy(Gather message) noexcept;
    // Without `in_place` it copies all the pieces, and still reports the completion.
    bool add_zero_copy(Gather message, void *cookie, bool in_place) noexcept;
    bool add_control(Entry::Kind kind) noexcept;

    // Posts what was added. Returns 0 or a negative libfabric code, which may be -FI_EAGAIN.
    ssize_t flush(Connection &connection) noexcept;
    // The oldest zero-copy send that has completed. Once the connection is gone, they all have.
    std::optional<ZeroCopyCompletion> next_completion(bool connection_gone) noexcept;

    [[nodiscard]] bool has_room() noexcept;
    [[nodiscard]] size_t in_use() const noexcept { return filled_ - retired_; }
    [[nodiscard]] bool ack_delivered() const noexcept { return ack_delivered_; }

private:
    struct Slot : Frame {
        std::array<LocalBuffer, Connection::max_pieces> pieces{};
        size_t piece_count = 0;
        size_t used = 0; // Of `bytes`.
        void *cookie = nullptr;
        bool zero_copy = false;
        bool last = false;
    };

    Slot *start_entry(Entry entry, bool may_share) noexcept;
    void append(Slot &slot, const void *data, size_t length) noexcept;
    [[nodiscard]] bool can_send_in_place(const iovec &piece) const noexcept;
    void retire() noexcept;

    BufferRing<Slot> ring_;
    ConnectionLimits limits_;
    size_t capacity_;
    std::span<const std::byte> source_;
    Owned<fid_mr> source_region_;
    size_t retired_ = 0; // Frames; retired_ <= posted_ <= filled_.
    size_t posted_ = 0;
    size_t filled_ = 0;
    bool ack_delivered_ = false;
};

} // namespace ofishim::channel
