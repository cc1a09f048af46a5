// The transport's incoming half: checks each message, puts batches in order, and hands their
// records to the handlers.
#pragma once

#include "transport/message.hpp"
#include "transport/per_peer.hpp"
#include "transport/reorder_buffer.hpp"

namespace ofishim {

class Receiver {
public:
    explicit Receiver(Transport &transport);

    // Handles one message from the network, trusting none of its bytes.
    void receive(wire::Bytes message) noexcept LOCKED;
    void drop(const char *why) noexcept LOCKED;

    // Whether any message has passed between us and the peer.
    [[nodiscard]] bool is_connected(const Peer &peer) const noexcept LOCKED;
    [[nodiscard]] size_t deferred_count(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].deferred.size();
    }
    // Every message tells its receiver how far we are with its stream.
    void acknowledge_in(wire::Header &header, const Peer &peer) const noexcept LOCKED;

    // For the transport's poll.
    [[nodiscard]] bool has_backlog() const noexcept LOCKED { return !backlog_.empty(); }
    void retry() noexcept LOCKED;
    // Forgets the peer's stream, and expects it from its start.
    void discard(const Peer &peer) noexcept LOCKED { states_[peer] = {}; }

private:
    struct State {
        uint64_t applied = 0;
        ReorderBuffer deferred; // Early, or without a buffer for the reply.
        size_t deferred_weight = 0;
        uint32_t refused = 0;
        ofishim_status refusal = OFISHIM_OK;
    };

    Peer *sender_of(const wire::Header &header, wire::Bytes &rest) noexcept LOCKED;
    bool try_apply(Peer &peer, wire::Bytes message) noexcept LOCKED;
    void apply_records(Peer &peer, wire::Bytes records, Reply &reply) noexcept LOCKED;
    void defer(Peer &peer, uint64_t position, wire::Bytes message) noexcept LOCKED;
    void apply_deferred(Peer &peer) noexcept LOCKED;

    Transport &transport_;
    PerPeer<State> states_ GUARDED;
    PeerSet backlog_ GUARDED;
    ReorderEntries entries_ GUARDED;
};

} // namespace ofishim
