// The transport's incoming half: checks each message, puts batches in order, and hands their
// records to the handlers.
#pragma once

#include "transport/hold.hpp"
#include "transport/message.hpp"
#include "transport/per_peer.hpp"
#include "transport/reorder_buffer.hpp"

namespace ofishim {

class Receiver {
public:
    explicit Receiver(Transport &transport);

    // Handles one message from the network, trusting none of its bytes.
    void receive(wire::Bytes message) noexcept LOCKED;
    void receive_from_ring(wire::Bytes message) noexcept LOCKED;
    void drop(const char *why) noexcept LOCKED;

    // Whether any message has passed between us and the peer.
    [[nodiscard]] bool is_connected(const Peer &peer) const noexcept LOCKED;
    [[nodiscard]] size_t deferred_count(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].deferred.size();
    }
    // Every message tells its receiver how far we are with its stream.
    void acknowledge_in(wire::Header &header, const Peer &peer) const noexcept LOCKED;
    [[nodiscard]] bool has_refusals(const Peer &peer) const noexcept LOCKED
    {
        return !states_[peer].refusals.empty();
    }
    // Moves as many of those that the peer has not been sent into `room` as fit. Gives the bytes.
    size_t take_refusals(const Peer &peer, std::span<std::byte> room) noexcept LOCKED;

    [[nodiscard]] Hold &hold() noexcept { return hold_; }
    // This rank's.
    [[nodiscard]] Notices &notices() noexcept;
    // Applies the peer's batches whose turn has come.
    void apply_deferred(Peer &peer) noexcept LOCKED;

    // For the transport's poll.
    [[nodiscard]] bool has_backlog() const noexcept LOCKED { return !backlog_.empty(); }
    void retry() noexcept LOCKED;
    // Forgets the peer's stream, and expects it from its start.
    void discard(const Peer &peer) noexcept LOCKED
    {
        states_[peer] = {};
        hold_.discard(peer);
    }

private:
    struct State {
        uint64_t applied = 0;
        ReorderBuffer deferred; // Early, held, or without a buffer for the reply.
        size_t deferred_weight = 0;
        uint32_t refused = 0;
        std::vector<wire::Refusal> refusals; // Not yet sent.
    };

    Peer *sender_of(const wire::Header &header, wire::Bytes &rest) noexcept LOCKED;
    void receive_in_full(Peer &peer, wire::Header header, wire::Bytes records) noexcept LOCKED;
    void follow_rail(Peer &peer, const wire::Header &header) noexcept LOCKED;
    bool try_apply(Peer &peer, wire::Bytes message) noexcept LOCKED;
    void count_applied(const Peer &peer, size_t bytes) noexcept LOCKED;
    void apply_records(Peer &peer, wire::Bytes records, Reply &reply) noexcept LOCKED;
    void refuse(Peer &peer, uint64_t region, ofishim_status status) noexcept LOCKED;
    [[nodiscard]] uint64_t credit_of(const Peer &peer) const noexcept LOCKED;
    void defer(Peer &peer, const wire::Header &header, wire::Bytes message) noexcept LOCKED;

    Transport &transport_;
    PerPeer<State> states_ GUARDED;
    PeerSet backlog_ GUARDED;
    ReorderEntries entries_ GUARDED;
    Peer *latest_ GUARDED = nullptr; // Whose short batch came last.
    Hold hold_;
    Notices unshared_notices_{};
};

} // namespace ofishim
