#include "channel/send_queue.hpp"

#include "kernels/kernels.hpp"

namespace ofishim::channel {
namespace {

// Below this, copying a piece costs less than gathering it.
constexpr size_t zero_copy_threshold = 1024;

} // namespace

SendQueue::SendQueue(ConnectionDomain &domain, size_t depth, size_t max_message,
                     std::span<const std::byte> source, FrameObserver &observer)
    : ring_(domain, FI_SEND, depth, frame_size(max_message), observer), limits_(domain.limits()),
      capacity_(frame_size(max_message)), source_(source)
{
    if (!source.empty())
        source_region_ = domain.register_memory(source.data(), source.size(), FI_SEND);
}

bool SendQueue::add_copy(Gather message) noexcept
{
    Slot *slot = start_entry({static_cast<uint32_t>(message.length), Entry::message}, true);
    if (slot == nullptr) return false;
    for (const iovec &piece : message.pieces) append(*slot, piece.iov_base, piece.iov_len);
    return true;
}

bool SendQueue::add_zero_copy(Gather message, void *cookie, bool in_place) noexcept
{
    Slot *slot = start_entry({static_cast<uint32_t>(message.length), Entry::message}, false);
    if (slot == nullptr) return false;
    slot->zero_copy = true;
    slot->cookie = cookie;
    size_t left = message.length;
    for (const iovec &piece : message.pieces) {
        left -= piece.iov_len;
        // Whatever follows needs a place in the list too, if only for its copy.
        const size_t places = left == 0 ? 1 : 2;
        if (in_place && can_send_in_place(piece) &&
            slot->piece_count + places <= limits_.iov_limit) {
            slot->pieces[slot->piece_count++] = {piece.iov_base, piece.iov_len,
                                                 descriptor_of(source_region_)};
        } else {
            append(*slot, piece.iov_base, piece.iov_len);
        }
    }
    return true;
}

bool SendQueue::add_control(Entry::Kind kind) noexcept
{
    Slot *slot = start_entry({0, kind}, true);
    if (slot != nullptr) slot->last = kind == Entry::disconnect_ack;
    return slot != nullptr;
}

ssize_t SendQueue::flush(Connection &connection) noexcept
{
    for (; posted_ < filled_; ++posted_) {
        Slot &slot = ring_[posted_];
        const ssize_t result =
            connection.send(std::span(slot.pieces).first(slot.piece_count), slot.last, slot);
        if (result != 0) return result;
    }
    return 0;
}

std::optional<ZeroCopyCompletion> SendQueue::next_completion(bool connection_gone) noexcept
{
    for (retire(); retired_ < filled_; retire()) {
        const Slot &slot = ring_[retired_];
        if (!slot.done && !connection_gone) break;
        ++retired_;
        if (slot.zero_copy) return ZeroCopyCompletion{slot.cookie, slot.done && slot.error == 0};
    }
    return std::nullopt;
}

bool SendQueue::has_room() noexcept
{
    retire();
    return filled_ - retired_ < ring_.depth();
}

SendQueue::Slot *SendQueue::start_entry(Entry entry, bool may_share) noexcept
{
    if (may_share && posted_ < filled_) {
        Slot &open = ring_[filled_ - 1];
        const size_t start = entry_start(open.used);
        if (!open.zero_copy && start + sizeof entry + entry.length <= capacity_) {
            constexpr std::array<std::byte, sizeof(Entry)> zeros{};
            append(open, zeros.data(), start - open.used);
            append(open, &entry, sizeof entry);
            return &open;
        }
    }
    if (!has_room()) return nullptr;
    // Restarting at slot 0 keeps a channel without a backlog in one buffer, which stays in cache.
    if (retired_ == filled_) retired_ = posted_ = filled_ = 0;
    Slot &slot = ring_[filled_++];
    slot.done = slot.zero_copy = slot.last = false;
    slot.piece_count = slot.used = 0;
    append(slot, &entry, sizeof entry);
    return &slot;
}

void SendQueue::append(Slot &slot, const void *data, size_t length) noexcept
{
    if (length == 0) return;
    std::byte *end = slot.bytes + slot.used;
    move_bytes(end, data, length);
    slot.used += length;
    if (slot.piece_count > 0) {
        LocalBuffer &last = slot.pieces[slot.piece_count - 1];
        if (static_cast<std::byte *>(last.data) + last.length == end) {
            last.length += length;
            return;
        }
    }
    slot.pieces[slot.piece_count++] = {end, length, ring_.descriptor()};
}

bool SendQueue::can_send_in_place(const iovec &piece) const noexcept
{
    if (piece.iov_len < zero_copy_threshold) return false;
    if (!limits_.registers_local) return true;
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(piece.iov_base) - reinterpret_cast<uintptr_t>(source_.data());
    return offset <= source_.size() && piece.iov_len <= source_.size() - offset;
}

void SendQueue::retire() noexcept
{
    for (; retired_ < filled_; ++retired_) {
        const Slot &slot = ring_[retired_];
        if (!slot.done || slot.zero_copy) return;
        if (slot.last && slot.error == 0) ack_delivered_ = true;
    }
}

} // namespace ofishim::channel
