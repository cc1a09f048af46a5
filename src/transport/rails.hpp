// This rank's work as a rail: it takes other hosts' batches for its neighbours, so that a rank
// needs one connection for each host and not one for each rank.
//
// Streams stay end to end. The rail serves a batch itself if it is the stream's next and only names
// memory that is mapped here. It passes any other to its target through shared memory, and passes
// the target's replies back. So a stream depends on its target and on one rail.
#pragma once

#include "transport/message.hpp"
#include "transport/rail_map.hpp"
#include "transport/shm_endpoint.hpp"

#include <deque>
#include <map>

namespace ofishim {

class ProgressLock;

class Rails {
public:
    // Gives every member its rail. `railed` says for each host whether its ranks all reach each
    // other's memory, without which it is addressed directly.
    Rails(Transport &transport, const RailMap &map, const std::vector<bool> &railed);

    // How many ranks may send to us through the provider.
    [[nodiscard]] size_t sender_count() const noexcept { return sender_count_; }

    // Takes a message that is not for us. False if it is not ours to relay either.
    bool relay(const wire::Header &header, wire::Bytes message) noexcept LOCKED;

    // Those whom `lost` carried go on without it, unless some of their data was with it.
    void on_peer_failed(Peer &lost) noexcept LOCKED;
    // Tells the origins that wait for a neighbour that it has ended.
    void on_neighbour_ended(const Peer &neighbour) noexcept LOCKED;
    // Our neighbours pass on all that is for us from now on, as they map memory that we withdrew.
    void keep_from_serving() noexcept LOCKED;
    // Before closing: waits until the neighbours need us no more.
    void await_neighbours(ProgressLock &lock) LOCKED;

    // For the transport's poll.
    [[nodiscard]] bool has_backlog() const noexcept LOCKED { return !queues_.empty(); }
    void retry() noexcept LOCKED;

private:
    struct Origin {
        size_t index; // Among our streams at each neighbour.
        bool has_sent = false;
    };
    // Messages that wait for room in one peer's ring, or for a buffer to it.
    struct Queue {
        std::deque<std::vector<std::byte>> messages;
        size_t bytes = 0;
    };
    enum class Outcome : uint8_t { served, needs_buffer, for_target };

    [[nodiscard]] RailStream &stream(const Peer &origin, const Peer &target) const noexcept LOCKED;
    // These two are false, having done nothing, while they must wait.
    bool try_relay(wire::Bytes message) noexcept LOCKED;
    bool try_send(Peer &to, wire::Bytes message) noexcept LOCKED;
    void send(Peer &to, wire::Bytes message) noexcept LOCKED;
    void enqueue(Peer &awaited, wire::Bytes message) noexcept LOCKED;
    Outcome serve(Peer &origin, const Peer &target, wire::Bytes message) noexcept LOCKED;
    [[nodiscard]] bool may_serve(const Peer &origin, const Peer &target, const wire::Header &header,
                                 wire::Bytes &records) const noexcept LOCKED;
    [[nodiscard]] wire::Header reply_header(const Peer &origin,
                                            const Peer &target) const noexcept LOCKED;
    void acknowledge(Peer &origin, const Peer &target, const wire::Refusal *refusal = nullptr,
                     uint16_t flags = 0) noexcept LOCKED;

    Transport &transport_;
    std::vector<Peer *> neighbours_;
    std::map<Peer *, Origin> origins_ GUARDED; // Those whose rail we are.
    std::vector<const Peer *> rails_;          // All that carry anything of ours, sorted.
    std::map<Peer *, Queue> queues_ GUARDED;
    size_t sender_count_ = 0;
    size_t longest_queue_ = 0;
};

} // namespace ofishim
