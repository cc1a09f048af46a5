// A channel's receive buffers. Messages are read in place, and a buffer is posted again only when
// all of its messages have been read. That is the channel's flow control.
#pragma once

#include "channel/buffer_ring.hpp"
#include "channel/frame.hpp"

namespace ofishim::channel {

class ReceiveQueue {
public:
    enum class Found { nothing, message, disconnect, disconnect_ack, malformed };

    ReceiveQueue(ConnectionDomain &domain, size_t depth, size_t max_message,
                 FrameObserver &observer)
        : ring_(domain, FI_RECV, depth, frame_size(max_message), observer),
          capacity_(frame_size(max_message))
    {
    }

    // Posts every buffer that has been read to its end. Returns 0 or a negative libfabric code.
    ssize_t post_receives(Connection &connection) noexcept
    {
        for (; posted_ < read_ + ring_.depth(); ++posted_) {
            Frame &frame = ring_[posted_];
            frame.done = false;
            const ssize_t result =
                connection.receive({frame.bytes, capacity_, ring_.descriptor()}, frame);
            if (result != 0) return result;
        }
        return 0;
    }

    [[nodiscard]] size_t unread() const noexcept
    {
        size_t count = 0;
        while (read_ + count < posted_ && ring_[read_ + count].done) ++count;
        return count;
    }

    // A message's bytes stay in place until the next post_receives().
    Found next(std::span<const std::byte> &message) noexcept
    {
        const Frame &frame = ring_[read_];
        if (read_ == posted_ || !frame.done || frame.error != 0) return Found::nothing;
        const auto entry = read_entry({frame.bytes, frame.received}, offset_);
        if (!entry) return Found::malformed;
        message = entry->body;
        offset_ = entry->next;
        if (offset_ >= frame.received) {
            offset_ = 0;
            ++read_;
        }
        if (entry->kind == Entry::message) return Found::message;
        return entry->kind == Entry::disconnect ? Found::disconnect : Found::disconnect_ack;
    }

private:
    BufferRing<Frame> ring_;
    size_t capacity_;
    size_t read_ = 0; // Frames, counted from the first.
    size_t posted_ = 0;
    size_t offset_ = 0; // Of the next entry in frame `read_`.
};

} // namespace ofishim::channel
