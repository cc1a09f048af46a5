// What one layer keeps about each peer, and sets of peers that let work cost by the peers in use.
#pragma once

#include "transport/peer_table.hpp"

#include <utility>

namespace ofishim {

// Make it before the table has dynamic peers. Looking up needs no lock, and never allocates.
template <class State> class PerPeer final : PeerTable::Extension {
public:
    explicit PerPeer(PeerTable &table) : Extension(table), states_(table.member_count()) {}

    [[nodiscard]] State &operator[](const Peer &peer) const noexcept
    {
        return states_[static_cast<size_t>(peer.number)];
    }
    // Of a rank of the group, else null.
    [[nodiscard]] State *of_member(int rank) const noexcept
    {
        const auto index = static_cast<size_t>(rank);
        return index < states_.initial_size() ? &states_[index] : nullptr;
    }

private:
    void grow_to(size_t peers) override
    {
        while (states_.size() < peers) states_.grow();
    }

    StableArray<State> states_;
};

class PeerSet final : PeerTable::Extension {
public:
    explicit PeerSet(PeerTable &table) : Extension(table), listed_(table)
    {
        peers_.reserve(table.member_count());
    }

    void add(Peer &peer) noexcept
    {
        if (!std::exchange(listed_[peer], true)) peers_.push_back(&peer);
    }
    [[nodiscard]] bool contains(const Peer &peer) const noexcept { return listed_[peer]; }
    [[nodiscard]] bool empty() const noexcept { return peers_.empty(); }
    [[nodiscard]] size_t size() const noexcept { return peers_.size(); }
    [[nodiscard]] Peer &operator[](size_t index) const noexcept { return *peers_[index]; }

    // Drops the peers for which `keep`, which may add others, returns false.
    template <class Keep> void sweep(Keep &&keep) LOCKED
    {
        for (size_t index = 0; index < peers_.size();) {
            if (keep(*peers_[index])) {
                ++index;
                continue;
            }
            listed_[*peers_[index]] = false;
            peers_[index] = peers_.back();
            peers_.pop_back();
        }
    }

private:
    void grow_to(size_t peers) override
    {
        if (peers_.capacity() < peers) peers_.reserve(2 * peers);
    }

    PerPeer<bool> listed_;
    std::vector<Peer *> peers_;
};

} // namespace ofishim
