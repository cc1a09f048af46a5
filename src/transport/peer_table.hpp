// A context's peers, by number and by token. Links never move, and are never dropped.
#pragma once

#include "transport/peer.hpp"

#include <deque>
#include <memory>
#include <unordered_map>

namespace ofishim {

class PeerTable {
public:
    // The most peers that a context can have.
    static constexpr size_t limit = size_t{1} << 24;

    // `members` are the addresses of the group's ranks.
    PeerTable(std::vector<Address> members, int rank);

    [[nodiscard]] int rank() const noexcept { return rank_; }
    [[nodiscard]] Peer &self() const noexcept { return *member(rank_); }

    // A rank of the group, else null. This alone needs no lock.
    [[nodiscard]] Peer *member(int peer) const noexcept
    {
        return static_cast<size_t>(peer) < member_count_ ? &members_[static_cast<size_t>(peer)]
                                                         : nullptr;
    }
    [[nodiscard]] size_t member_count() const noexcept { return member_count_; }

    [[nodiscard]] size_t size() const noexcept { return member_count_ + guests_.size(); }
    Peer &at(int peer); // Fails if there is no such peer.
    Peer *find(uint64_t token) noexcept;
    // Fails if our endpoint could not reach such an address.
    Peer &add(Address address);

private:
    int rank_;
    size_t member_count_;
    std::unique_ptr<Peer[]> members_;
    std::deque<Peer> guests_;
    std::unordered_map<uint64_t, Peer *> by_token_;
};

} // namespace ofishim
