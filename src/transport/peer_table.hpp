// A context's peers, by number and by token: first the members of its group, then the dynamic
// peers, which were added by address. A Peer never moves.
#pragma once

#include "base/stable_array.hpp"
#include "transport/peer.hpp"

#include <unordered_map>
#include <vector>

namespace ofishim {

class PeerTable {
public:
    // The most peers that a context can have.
    static constexpr size_t limit = size_t{1} << 24;

    // State that grows with the table, so that using it never allocates.
    class Extension {
    public:
        explicit Extension(PeerTable &table) : table_(table) { table.extensions_.push_back(this); }
        Extension(const Extension &) = delete;
        Extension &operator=(const Extension &) = delete;
        virtual void grow_to(size_t peers) = 0;

    protected:
        ~Extension() { std::erase(table_.extensions_, this); }

    private:
        PeerTable &table_;
    };

    // `members` are the addresses of the group's ranks.
    PeerTable(std::vector<Address> members, int rank);

    [[nodiscard]] int rank() const noexcept { return rank_; }
    [[nodiscard]] Peer &self() const noexcept { return *member(rank_); }

    // A rank of the group, else null.
    [[nodiscard]] Peer *member(int number) const noexcept
    {
        const auto index = static_cast<size_t>(number);
        return index < member_count() ? &peers_[index] : nullptr;
    }
    [[nodiscard]] size_t member_count() const noexcept { return peers_.initial_size(); }

    [[nodiscard]] size_t size() const noexcept LOCKED { return peers_.size(); }
    Peer &at(int number) const LOCKED; // Fails if there is no such peer.
    Peer *find(uint64_t token) const noexcept LOCKED;
    // A known token gives its peer. Fails if our endpoint could not reach such an address.
    Peer &add(Address address) LOCKED;

private:
    void require_reachable(const Address &address) const;

    int rank_;
    StableArray<Peer> peers_;
    std::unordered_map<uint64_t, Peer *> by_token_ GUARDED;
    std::vector<Extension *> extensions_;
};

} // namespace ofishim
