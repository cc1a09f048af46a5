// Carries messages between the ranks of a host without a provider. Each rank has an inbox in shared
// memory with a ring for every sender, and a socket that wakes it while it sleeps.
#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/relax.hpp"
#include "ofi/operation.hpp"
#include "transport/bypass.hpp"
#include "transport/per_peer.hpp"
#include "transport/rail_links.hpp"
#include "transport/ring.hpp"

#include <memory>

namespace ofishim {

// What a rank and its neighbours tell each other without a message, since one may not be running.
struct Notices {
    std::atomic<uint64_t> hold;         // The name that it holds under, or 0.
    std::atomic<uint64_t> overrun_hold; // That of the latest hold on which a fence ran out of time.
    std::atomic<uint64_t> lease;        // Not 0 while its locks are in doubt.
    std::atomic<bool> finished;         // It is closing, and needs its rails no more.
};

// Zeroed memory is an idle inbox.
struct alignas(64) InboxFlags {
    std::atomic<uint64_t> watched;     // Bit N: the rings N, N + 64 and so on may have messages.
    std::atomic<bool> sleeping;        // Whoever clears it owes the owner a wake-up.
    std::atomic<bool> nudged;          // The owner must poll before it sleeps.
    std::atomic<uint32_t> guest_rings; // No later one has been used.
    uint64_t socket_name;              // These two are set before `sleeping` ever is.
    uint64_t password;
    bool has_thread; // Otherwise its owner may be away although it is not `sleeping`.
    std::array<std::byte, 31> unused; // Every operation reads the notices, and senders write above.
    Notices notices;
};

struct Inbox {
    InboxFlags *flags = nullptr;
    std::span<Ring> rings{}; // By the sender's place on the host; a sender sees only its own.
    std::span<RailStream> streams{}; // Likewise by rail, with equally many for each.
    std::span<Ring> guest_rings{};   // For senders outside the group. Only the owner sees these.
    uint64_t bit = 0;                // A sender's, in `InboxFlags::watched`.
    std::shared_ptr<void> owner{};   // It keeps the memory of a neighbour outside the group mapped.

    static constexpr uint64_t bit_of(size_t ring) noexcept { return uint64_t{1} << ring % 64; }
    [[nodiscard]] bool in_use() const noexcept { return owner.use_count() > 1; }
};

class ShmEndpoint {
public:
    ShmEndpoint(PeerTable &peers, Inbox own, bool has_thread);

    // Only before the peer is first used.
    void connect(Peer &peer, Inbox theirs) noexcept
    {
        inboxes_[peer] = std::move(theirs);
        peer.in_shared_memory = true;
        ++peer_count_;
    }
    // For a peer that has been retired.
    void disconnect(Peer &peer) noexcept
    {
        if (peer.in_shared_memory.exchange(false)) --peer_count_;
    }
    // While the result lives, the peer is not retired, and so its memory stays mapped.
    [[nodiscard]] std::shared_ptr<void> keep(const Peer &peer) const noexcept LOCKED
    {
        return inboxes_[peer].owner;
    }
    [[nodiscard]] size_t peer_count() const noexcept { return peer_count_; }
    [[nodiscard]] Notices &own_notices() const noexcept { return own_.flags->notices; }
    [[nodiscard]] Notices &notices(const Peer &peer) const noexcept
    {
        return inboxes_[peer].flags->notices;
    }

    // The stream of a rail's `index`th origin: to us, and to a neighbour if we are that rail.
    [[nodiscard]] RailStream &own_stream(size_t rail, size_t index) const noexcept
    {
        return own_.streams[own_.streams.size() / own_.rings.size() * rail + index];
    }
    [[nodiscard]] RailStream &stream_at(const Peer &peer, size_t index) const noexcept
    {
        return inboxes_[peer].streams[index];
    }

    // These two are false if the peer's ring has no room yet. `fill` writes the `length` bytes.
    // For the first, the caller has entered the peer's bypass, or has closed it.
    template <class Fill> bool try_push(const Peer &peer, size_t length, Fill &&fill) noexcept
    {
        const Inbox &inbox = inboxes_[peer];
        if (!inbox.rings.front().try_push(length, fill)) return false;
        if (!has_answered_.load(std::memory_order_relaxed))
            has_answered_.store(true, std::memory_order_relaxed);
        // The owner clears the bit before it looks at the ring: one of us sees the other.
        std::atomic_thread_fence(std::memory_order_seq_cst);
        if ((inbox.flags->watched.load() & inbox.bit) == 0) inbox.flags->watched |= inbox.bit;
        if (inbox.flags->sleeping.load()) ring_doorbell(*inbox.flags);
        return true;
    }
    bool try_send(const Peer &peer, std::span<const LocalBuffer> pieces) noexcept LOCKED;
    // Has the peer poll, as a message would.
    void wake(const Peer &peer) noexcept;
    // Passes `take` each message that has arrived, up to `most` from each ring, and returns how
    // many.
    template <class Take> size_t poll(Take &&take, size_t most) noexcept LOCKED
    {
        if (own_.flags->nudged.load(std::memory_order_relaxed)) own_.flags->nudged.exchange(false);
        if (++polls_ % polls_while_watched == 0) forget_idle_rings();
        size_t count = 0;
        for_each_ring(own_.flags->watched.load(std::memory_order_relaxed),
                      [&](Ring &ring, int /*bit*/) { count += ring.drain(take, most); });
        if (has_answered_.load(std::memory_order_relaxed) && (count != 0 || unanswered_ != 0)) {
            has_answered_.store(false, std::memory_order_relaxed);
            unanswered_ = 0;
        }
        unanswered_ += count;
        is_streaming_.store(count != 0
                                ? unanswered_ >= shortest_stream
                                : is_streaming_.load(std::memory_order_relaxed) && unanswered_ != 0,
                            std::memory_order_relaxed);
        return count;
    }
    // For what a neighbour is about to store. It gives up after `limit`, or when a message arrives,
    // since that neighbour may be waiting for our answer.
    template <class Done> bool spin_until(Duration limit, Done &&done) const
    {
        constexpr unsigned spins_between_clock_reads = 32;
        Instant deadline{};
        for (unsigned spins = 1; !done(); ++spins) {
            relax();
            if (spins % spins_between_clock_reads != 0) continue;
            const Instant now = Clock::now();
            if (deadline == Instant{}) deadline = now + limit;
            if (now >= deadline || has_arrival()) return false;
        }
        return true;
    }
    // Spins for a moment, if any ring has lately been used. True as soon as one has a message.
    [[nodiscard]] bool watch() noexcept;

    // Readable when a message arrives after may_sleep() has said yes, and until stay_awake().
    [[nodiscard]] int doorbell() const noexcept { return socket_.get(); }
    [[nodiscard]] bool may_sleep() noexcept LOCKED;
    void stay_awake() const noexcept;

private:
    // A bit stays set for a while, so that a sender's next message need not write it.
    static constexpr unsigned polls_while_watched = 256;
    static constexpr size_t shortest_stream = 4;

    template <class Visit> void for_each_ring(uint64_t bits, Visit &&visit) const noexcept
    {
        // Reading a ring that was never used would give it pages.
        const size_t guests = own_.flags->guest_rings.load(std::memory_order_acquire);
        for (; bits != 0; bits &= bits - 1) {
            const int bit = std::countr_zero(bits);
            for (const std::span<Ring> rings :
                 {own_.rings, own_.guest_rings.first(std::min(guests, own_.guest_rings.size()))}) {
                for (auto ring = static_cast<size_t>(bit); ring < rings.size(); ring += 64)
                    visit(rings[ring], bit);
            }
        }
    }
    [[nodiscard]] bool has_arrival() const noexcept
    {
        bool arrived = false;
        for_each_ring(own_.flags->watched.load(std::memory_order_relaxed),
                      [&](Ring &ring, int /*bit*/) { arrived = arrived || ring.has_message(); });
        return arrived;
    }
    void forget_idle_rings() const noexcept;
    void ring_doorbell(InboxFlags &flags) const noexcept;

    const Inbox own_;
    Descriptor socket_;
    PerPeer<Inbox> inboxes_;
    size_t peer_count_ = 0;
    unsigned polls_ = 0;
    size_t unanswered_ = 0; // Messages since our last.
    std::atomic<bool> has_answered_ = false;
    std::atomic<bool> is_streaming_ = false;
};

} // namespace ofishim
