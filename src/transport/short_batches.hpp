// Records that are written straight into a neighbour's ring, each as a batch of its own with a
// short header. They share the Sender's stream and credit.
#pragma once

#include "transport/bypass.hpp"
#include "transport/peer.hpp"
#include "transport/wire.hpp"

#include <forward_list>
#include <sys/uio.h>

namespace ofishim {

class Transport;

class ShortBatches {
public:
    explicit ShortBatches(Transport &transport) noexcept : transport_(transport) {}

    // `head` is as for Message::add(), and the pieces follow it. False if it must wait or go in an
    // ordinary batch.
    bool try_send(Peer &peer, wire::Bytes head, std::span<const iovec> pieces) noexcept LOCKED;

    // Straight after try_send(). False if it stays closed.
    bool open_bypass(Peer &peer, uint64_t allowance) noexcept LOCKED;
    // Like try_send(), for a thread that has entered the peer's bypass.
    bool try_send_by(Bypass &bypass, const Peer &peer, wire::Bytes head,
                     std::span<const iovec> pieces) noexcept;

private:
    bool try_push(const Peer &peer, wire::ShortHeader header, wire::Bytes head,
                  std::span<const iovec> pieces) noexcept;

    Transport &transport_;
    std::forward_list<Bypass> bypasses_ GUARDED;
};

} // namespace ofishim
