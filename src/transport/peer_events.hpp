// The joins and losses of peers that the application has yet to take. Peers are numbered as they
// join and are chained as they are lost, so events take no memory.
#pragma once

#include "transport/liveness.hpp"

#include <ofishim/peer.h>

#include <optional>

namespace ofishim {

class PeerEvents {
public:
    PeerEvents(const PeerTable &peers, Liveness &liveness) noexcept
        : peers_(peers), liveness_(liveness), next_joined_(peers.member_count())
    {
    }

    void monitor(Peer &peer) noexcept LOCKED
    {
        if (!peer.failed() && !std::exchange(peer.monitored, true)) liveness_.watch(peer);
    }
    void stop_monitoring(Peer &peer) noexcept LOCKED
    {
        if (std::exchange(peer.monitored, false)) liveness_.unwatch(peer);
    }

    void note_loss(Peer &peer) noexcept LOCKED
    {
        stop_monitoring(peer);
        (first_lost_ == nullptr ? first_lost_ : last_lost_->next_lost) = &peer;
        last_lost_ = &peer;
    }

    std::optional<ofishim_peer_event> take() noexcept LOCKED
    {
        if (next_joined_ < peers_.size())
            return {{0, OFISHIM_PEER_JOINED, static_cast<int>(next_joined_++), nullptr}};
        if (first_lost_ == nullptr) return {};
        const Peer &lost = *first_lost_;
        first_lost_ = lost.next_lost;
        return {{0, OFISHIM_PEER_LOST, lost.number, lost.failure_text}};
    }

private:
    const PeerTable &peers_;
    Liveness &liveness_;
    size_t next_joined_ GUARDED;
    Peer *first_lost_ GUARDED = nullptr;
    Peer *last_lost_ GUARDED = nullptr;
};

} // namespace ofishim
