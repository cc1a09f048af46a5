#include "transport/shm_endpoint.hpp"

#include "kernels/kernels.hpp"

#include "base/private_socket.hpp"
#include "base/random.hpp"

namespace ofishim {

ShmEndpoint::ShmEndpoint(PeerTable &peers, Inbox own, size_t place)
    : own_(own), own_bit_(uint64_t{1} << place % 64), inboxes_(peers)
{
    InboxFlags &flags = *own.flags;
    flags.socket_name = random_token();
    flags.password = random_token();
    socket_ = open_private_socket({"inbox", flags.socket_name}, flags.password, SOCK_NONBLOCK);
}

bool ShmEndpoint::try_send(const Peer &peer, std::span<const LocalBuffer> pieces) noexcept
{
    const Inbox &inbox = inboxes_[peer];
    size_t length = 0;
    for (const LocalBuffer &piece : pieces) length += piece.length;
    const bool pushed = inbox.rings.front().try_push(length, [&](std::byte *place) {
        for (const LocalBuffer &piece : pieces)
            move_bytes(std::exchange(place, place + piece.length), piece.data, piece.length);
    });
    if (pushed) wake(peer);
    return pushed;
}

void ShmEndpoint::wake(const Peer &peer) noexcept
{
    const Inbox &inbox = inboxes_[peer];
    // The owner sets `sleeping` before it reads `pending`: one of us sees the other.
    inbox.flags->pending.fetch_or(own_bit_);
    if (inbox.flags->sleeping.load() && inbox.flags->sleeping.exchange(false)) {
        // If this is lost, the owner still polls at its next tick.
        const SocketName name("inbox", inbox.flags->socket_name);
        sendto(socket_.get(), &inbox.flags->password, sizeof inbox.flags->password, MSG_NOSIGNAL,
               name.get(), name.size);
    }
}

bool ShmEndpoint::may_sleep() noexcept
{
    for (char byte = 0; recv(socket_.get(), &byte, 1, 0) >= 0;) {
    }
    own_.flags->sleeping.store(true);
    return own_.flags->pending.load() == 0;
}

void ShmEndpoint::stay_awake() const noexcept
{
    std::atomic<bool> &sleeping = own_.flags->sleeping;
    if (sleeping.load(std::memory_order_relaxed)) sleeping.store(false, std::memory_order_relaxed);
}

} // namespace ofishim
