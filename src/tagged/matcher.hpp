// The queues of tag matching: receives that wait for a message, and unexpected messages, which came
// before their receive. On both sides the oldest match wins. Each peer has queues of its own, so
// what other peers send costs a receive that names its peer nothing.
#pragma once

#include "tagged/protocol.hpp"
#include "tagged/request.hpp"
#include "transport/per_peer.hpp"

#include <list>
#include <optional>

namespace ofishim::tagged {

struct Unexpected {
    Peer *peer;
    ofishim_envelope envelope;
    std::optional<ReadyToSend> rendezvous;
    std::vector<std::byte> bytes;
    bool claimed = false; // Then no pattern matches it.

    // The Matcher's own.
    std::list<Unexpected>::iterator position{};
    Unexpected *previous_of_peer = nullptr;
    Unexpected *next_of_peer = nullptr;
};

class Matcher {
public:
    explicit Matcher(PeerTable &peers) : states_(peers) {}

    // A receive that names its peer must have Request::peer set.
    void post(Request &receive) noexcept LOCKED;
    // These remove what they return, which is null if there is none.
    Request *take_receive(const Peer &from, const ofishim_envelope &message) noexcept LOCKED;
    Request *take_receive_from(const Peer &peer) noexcept LOCKED;
    void withdraw(const Request &receive) noexcept LOCKED;

    void keep(Unexpected message) LOCKED;
    // `named` is the pattern's peer, or null for any.
    [[nodiscard]] Unexpected *find(const Pattern &pattern, const Peer *named) noexcept LOCKED;
    void erase(Unexpected &message) noexcept LOCKED;

    [[nodiscard]] size_t posted_count() const noexcept LOCKED { return posted_count_; }
    [[nodiscard]] size_t unexpected_count() const noexcept LOCKED { return unexpected_.size(); }

private:
    struct State {
        Queue posted;
        Unexpected *first = nullptr;
        Unexpected *last = nullptr;

        [[nodiscard]] bool in_use() const noexcept { return first != nullptr; }
    };

    Queue &queue_of(const Request &receive) noexcept LOCKED;

    PerPeer<State> states_ GUARDED;
    Queue posted_for_any_ GUARDED;
    uint64_t posts_ GUARDED = 0;
    size_t posted_count_ GUARDED = 0;
    std::list<Unexpected> unexpected_ GUARDED; // From all peers, in order of arrival.
};

} // namespace ofishim::tagged
