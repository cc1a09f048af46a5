// A context's peers, by number and by token: first the members of its group, then the dynamic
// peers, which were added by address. A Peer never moves or goes, because its number, address and
// failure are promised to last. What the layers keep about one that has left is given back.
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
        virtual void grow_to(size_t slots) = 0;
        // Whether the slot of a peer that has failed is still needed; if none says so, it is reset.
        [[nodiscard]] virtual bool in_use(size_t /*slot*/) const noexcept LOCKED { return false; }
        virtual void reset(size_t /*slot*/) noexcept LOCKED {}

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
    // Likewise for any peer.
    [[nodiscard]] Peer *known(int number) const noexcept
    {
        const auto index = static_cast<size_t>(number);
        return index < known_count_.load(std::memory_order_acquire) ? &peers_[index] : nullptr;
    }
    [[nodiscard]] Peer &member_at(size_t rank) const noexcept { return peers_[rank]; }
    [[nodiscard]] size_t member_count() const noexcept { return peers_.initial_size(); }

    [[nodiscard]] size_t size() const noexcept LOCKED { return peers_.size(); }
    Peer &at(int number) const LOCKED; // Fails if there is no such peer.
    Peer *find(uint64_t token) const noexcept LOCKED;
    // A known token gives its peer. Fails if our endpoint could not reach such an address.
    Peer &add(Address address) LOCKED;

    // The members' slots come first. The next is shared by all retired peers.
    [[nodiscard]] size_t initial_slots() const noexcept { return member_count() + 1; }
    // Peers that have not been retired.
    [[nodiscard]] size_t live_count() const noexcept LOCKED
    {
        return slot_count_ - free_slots_.size() - 1;
    }
    void note_failure(Peer &peer) noexcept LOCKED;
    // Frees the slots of dynamic peers that have failed and that nothing refers to any more.
    template <class Visit> void retire_failed(Visit &&retired) noexcept LOCKED
    {
        std::erase_if(failed_, [&](Peer *peer) LOCKED {
            if (!try_retire(*peer)) return false;
            retired(*peer);
            return true;
        });
    }

private:
    void require_reachable(const Address &address) const;
    void add_slot() LOCKED;
    bool try_retire(Peer &peer) noexcept LOCKED;

    int rank_;
    StableArray<Peer> peers_;
    std::atomic<size_t> known_count_;
    std::unordered_map<uint64_t, Peer *> by_token_ GUARDED;
    std::vector<Extension *> extensions_;
    size_t slot_count_ GUARDED;
    std::vector<uint32_t> free_slots_ GUARDED;
    std::vector<Peer *> failed_ GUARDED; // Dynamic peers that are not yet retired.
};

} // namespace ofishim
