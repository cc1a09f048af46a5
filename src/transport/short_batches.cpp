#include "transport/short_batches.hpp"

#include "kernels/kernels.hpp"
#include "transport/transport.hpp"

namespace ofishim {
namespace {

uint64_t weight_of_short(wire::Bytes head)
{
    return wire::weight(sizeof(wire::Header) + load<wire::Record>(head.data()).length);
}

} // namespace

[[gnu::always_inline]] inline bool ShortBatches::try_push(const Peer &peer,
                                                          wire::ShortHeader header,
                                                          wire::Bytes head,
                                                          std::span<const iovec> pieces) noexcept
{
    header.from = transport_.peers().self().address.token;
    const auto fill = [&](std::byte *place) {
        store(place, header);
        place += sizeof header;
        move_bytes(place, head.data(), head.size());
        place += head.size();
        for (const iovec &piece : pieces) {
            if (piece.iov_len != 0) move_bytes(place, piece.iov_base, piece.iov_len);
            place += piece.iov_len;
        }
    };
    return transport_.shm_endpoint()->try_push(
        peer, sizeof header + load<wire::Record>(head.data()).length, fill);
}

bool ShortBatches::try_send(Peer &peer, wire::Bytes head, std::span<const iovec> pieces) noexcept
{
    Sender &sender = transport_.sender();
    const uint64_t position = sender.stream(peer).sent;
    if (position >= sender.end_of_short_batches(peer)) return false;
    wire::Header whole{};
    transport_.receiver().acknowledge_in(whole, peer);
    const wire::ShortHeader header{whole.refused == 0 && whole.flags == 0 ? 1U : 0U, 0,
                                   static_cast<uint32_t>(position),
                                   static_cast<uint32_t>(whole.applied)};
    if (!try_push(peer, header, head, pieces)) return false;
    sender.count_short_batch(peer, weight_of_short(head));
    return true;
}

bool ShortBatches::open_bypass(Peer &peer, uint64_t allowance) noexcept
try {
    const Sender &sender = transport_.sender();
    const uint64_t end = sender.end_of_short_batches(peer);
    if (end == 0) return false;
    if (peer.bypass == nullptr) peer.bypass = &bypasses_.emplace_front();
    Bypass &bypass = *peer.bypass;
    bypass.position.store(sender.stream(peer).sent, std::memory_order_relaxed);
    bypass.end = end;
    bypass.allowance = allowance;
    bypass.open();
    return true;
} catch (const std::bad_alloc &) {
    return false;
}

bool ShortBatches::try_send_by(Bypass &bypass, const Peer &peer, wire::Bytes head,
                               std::span<const iovec> pieces) noexcept
{
    const uint64_t position = bypass.position.load(std::memory_order_relaxed);
    const uint64_t applied = bypass.applied.load(std::memory_order_relaxed);
    const uint64_t next = position + weight_of_short(head);
    if (next >= bypass.end) return false;
    bypass.position.store(next, std::memory_order_relaxed);
    const wire::ShortHeader header{applied != 0 ? 1U : 0U, 0, static_cast<uint32_t>(position),
                                   static_cast<uint32_t>(applied)};
    if (!try_push(peer, header, head, pieces)) {
        bypass.position.store(position, std::memory_order_relaxed);
        return false;
    }
    ++bypass.batches;
    return true;
}

} // namespace ofishim
