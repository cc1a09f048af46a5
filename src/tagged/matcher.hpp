// The two queues of tag matching: receives that wait for a message, and unexpected messages, which
// came before their receive. On both sides the oldest match wins.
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
};

class Matcher {
public:
    using Position = std::list<Unexpected>::iterator;

    void post(Request &receive) noexcept LOCKED { posted_.push(receive); }
    // These remove what they return, which is null if there is none.
    Request *take_receive(const ofishim_envelope &message) noexcept LOCKED;
    Request *take_receive_from(const Peer &peer) noexcept LOCKED;
    void withdraw(const Request &receive) noexcept LOCKED;

    void keep(Unexpected message) LOCKED { unexpected_.push_back(std::move(message)); }
    [[nodiscard]] std::optional<Position> find(const Pattern &pattern) noexcept LOCKED;
    void erase(Position message) noexcept LOCKED { unexpected_.erase(message); }
    std::list<Unexpected> take_messages_from(const Peer &peer) noexcept LOCKED;

    [[nodiscard]] size_t posted_count() const noexcept LOCKED;
    [[nodiscard]] size_t unexpected_count() const noexcept LOCKED { return unexpected_.size(); }

private:
    Queue posted_ GUARDED;
    std::list<Unexpected> unexpected_ GUARDED;
};

} // namespace ofishim::tagged
