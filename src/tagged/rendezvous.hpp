// Moves a long message once a receive has matched it, a chunk at a time.
#pragma once

#include "base/gather.hpp"
#include "tagged/protocol.hpp"
#include "tagged/request_table.hpp"

namespace ofishim::tagged {

class Rendezvous {
public:
    // Peers that need advance() are added to `pending`.
    Rendezvous(Transport &transport, RequestTable &requests, PeerSet &pending);

    // `batch` has room for a ReadyToSend, and `send` for the message's pieces.
    void start_send(Peer &to, Message &batch, Gather message, Request &send) LOCKED;
    void start_receive(Peer &from, const ReadyToSend &ready, Request &receive) noexcept LOCKED;

    // False if the record is out of turn or out of bounds.
    bool take_clear_to_send(const Peer &from, const ClearToSend &clear) noexcept LOCKED;
    bool take_chunk(const Peer &from, uint64_t id, wire::Bytes bytes) noexcept LOCKED;

    // Asks for chunks and sends them; false if it must be tried again at the next poll.
    bool advance(Peer &peer) noexcept LOCKED;
    // Forgets a failed peer. The RequestTable fails its requests.
    void discard(const Peer &failed) noexcept LOCKED;

    [[nodiscard]] size_t count(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].count;
    }
    [[nodiscard]] size_t count() const noexcept LOCKED { return count_; }

private:
    struct State {
        Queue due{}; // Requests that are clearing or cleared.
        uint32_t count = 0;
        uint32_t direct_receives = 0;
        uint32_t direct_sends = 0;
        bool just_sent = false; // A chunk has finished since the last advance().

        [[nodiscard]] bool in_use() const noexcept { return direct_sends != 0; }
    };

    void begin(Request &request, Peer &peer) noexcept LOCKED;
    void complete(Request &request) noexcept LOCKED;
    void enqueue(Request &request) noexcept LOCKED;
    void schedule(Peer &peer) noexcept LOCKED;
    bool expose(Request &request, LocalBuffer bytes, Access access) noexcept LOCKED;
    void chunk_received(Request &receive, size_t length) noexcept LOCKED;
    bool clear_to_send(Request &receive) noexcept LOCKED;
    bool send_direct(Request &send) noexcept LOCKED;
    bool send_through_ring(Request &send) noexcept LOCKED;
    bool send_in_records(Request &send) noexcept LOCKED;
    void on_finished(Request &request, int error, size_t length) noexcept LOCKED;

    Transport &transport_;
    RequestTable &requests_;
    PeerSet &pending_;
    size_t longest_chunk_;
    size_t direct_receives_left_ GUARDED = 0; // 0 from the start where nothing can go direct.
    uint64_t next_private_tag_ GUARDED;
    PerPeer<State> states_ GUARDED;
    size_t count_ GUARDED = 0;
};

} // namespace ofishim::tagged
