#include "transport/shm_endpoint.hpp"

#include "kernels/kernels.hpp"

#include "base/private_socket.hpp"
#include "base/random.hpp"
#include "base/relax.hpp"

namespace ofishim {

ShmEndpoint::ShmEndpoint(PeerTable &peers, Inbox own, bool has_thread)
    : own_(std::move(own)), inboxes_(peers)
{
    InboxFlags &flags = *own_.flags;
    flags.has_thread = has_thread;
    flags.socket_name = random_token();
    flags.password = random_token();
    socket_ = open_private_socket({"inbox", flags.socket_name}, flags.password, SOCK_NONBLOCK);
}

bool ShmEndpoint::try_send(const Peer &peer, std::span<const LocalBuffer> pieces) noexcept
{
    if (Bypass *bypass = peer.bypass) bypass->close();
    size_t length = 0;
    for (const LocalBuffer &piece : pieces) length += piece.length;
    return try_push(peer, length, [&](std::byte *place) {
        for (const LocalBuffer &piece : pieces)
            move_bytes(std::exchange(place, place + piece.length), piece.data, piece.length);
    });
}

bool ShmEndpoint::watch() noexcept
{
    constexpr int spins = 24;
    // Each look takes the line that the sender is about to write, so a stream gets a head start.
    if (is_streaming_.load(std::memory_order_relaxed)) {
        is_streaming_.store(false, std::memory_order_relaxed);
        for (int spin = 0; spin < 2 * spins; ++spin) relax();
        return false;
    }
    for (int spin = 0; spin < spins; ++spin, relax()) {
        if (own_.flags->watched.load(std::memory_order_relaxed) == 0) break;
        if (has_arrival()) return true;
    }
    return false;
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
    for_each_ring(bits, [&](Ring &ring, int bit) {
        if (ring.has_message()) watched |= uint64_t{1} << bit;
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
