// What one layer keeps about each peer, and sets of peers that let work cost by the peers in use.
#pragma once

#include "transport/peer_table.hpp"

#include <utility>

namespace ofishim {

// Make it before the table has dynamic peers. Looking up needs no lock, and never allocates.
//
// A dynamic peer that has failed is retired once no State is `in_use()`. It then shares a blank
// State with the others, so a reference must not be held across a wait without a PeerWatch.
template <class State> class PerPeer final : PeerTable::Extension {
public:
    explicit PerPeer(PeerTable &table) : Extension(table), states_(table.initial_slots()) {}

    [[nodiscard]] State &operator[](const Peer &peer) const noexcept
    {
        return states_[peer.slot.load(std::memory_order_relaxed)];
    }
    // Null unless `rank` is one of the group's.
    [[nodiscard]] State *of_member(int rank) const noexcept
    {
        const auto index = static_cast<size_t>(rank);
        return index < states_.initial_size() - 1 ? &states_[index] : nullptr;
    }

private:
    void grow_to(size_t slots) override
    {
        while (states_.size() < slots) states_.grow();
    }
    [[nodiscard]] bool in_use(size_t slot) const noexcept override LOCKED
    {
        if constexpr (requires(const State &state) { state.in_use(); })
            return states_[slot].in_use();
        return false;
    }
    void reset(size_t slot) noexcept override LOCKED
    {
        std::destroy_at(&states_[slot]);
        std::construct_at(&states_[slot]);
    }

    StableArray<State> states_;
};

class PeerSet final : PeerTable::Extension {
public:
    explicit PeerSet(PeerTable &table) : Extension(table), entries_(table)
    {
        peers_.reserve(table.initial_slots());
    }

    void add(Peer &peer) noexcept
    {
        if (!std::exchange(entries_[peer].listed, true)) peers_.push_back(&peer);
    }
    [[nodiscard]] bool contains(const Peer &peer) const noexcept { return entries_[peer].listed; }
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
            entries_[*peers_[index]].listed = false;
            peers_[index] = peers_.back();
            peers_.pop_back();
        }
    }

private:
    struct Entry {
        bool listed = false;
        [[nodiscard]] bool in_use() const noexcept { return listed; }
    };

    void grow_to(size_t slots) override
    {
        if (peers_.capacity() < slots) peers_.reserve(2 * slots);
    }

    PerPeer<Entry> entries_;
    std::vector<Peer *> peers_;
};

} // namespace ofishim
