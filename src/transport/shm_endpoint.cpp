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
    if (!pushed) return false;
    // The owner clears the bit before it looks at the ring: one of us sees the other.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if ((inbox.flags->watched.load() & own_bit_) == 0) inbox.flags->watched |= own_bit_;
    ring_doorbell(*inbox.flags);
    return true;
}

void ShmEndpoint::wake(const Peer &peer) noexcept
{
    InboxFlags &flags = *inboxes_[peer].flags;
    flags.nudged = true;
    ring_doorbell(flags);
}

// The owner sets `sleeping` before it reads the other flags: one of us sees the other.
void ShmEndpoint::ring_doorbell(InboxFlags &flags) const noexcept
{
    if (!flags.sleeping.load() || !flags.sleeping.exchange(false)) return;
    // If this is lost, the owner still polls at its next tick.
    const SocketName name("inbox", flags.socket_name);
    sendto(socket_.get(), &flags.password, sizeof flags.password, MSG_NOSIGNAL, name.get(),
           name.size);
}

void ShmEndpoint::forget_idle_rings() const noexcept
{
    std::atomic<uint64_t> &watched = own_.flags->watched;
    if (watched.load() == 0) return;
    const uint64_t bits = watched.exchange(0);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    for_each_ring(bits, [&](Ring &ring) {
        if (ring.has_message()) watched |= uint64_t{1} << (&ring - own_.rings.data()) % 64;
    });
}

bool ShmEndpoint::may_sleep() noexcept
{
    for (char byte = 0; recv(socket_.get(), &byte, 1, 0) >= 0;) {
    }
    own_.flags->sleeping.store(true);
    forget_idle_rings();
    return own_.flags->watched.load() == 0 && !own_.flags->nudged.load();
}

void ShmEndpoint::stay_awake() const noexcept
{
    std::atomic<bool> &sleeping = own_.flags->sleeping;
    if (sleeping.load(std::memory_order_relaxed)) sleeping.store(false, std::memory_order_relaxed);
}

} // namespace ofishim
