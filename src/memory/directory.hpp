// Finds the segment that holds a peer's address, in time logarithmic in that peer's segments.
#pragma once

#include "base/mutex.hpp"
#include "memory/free_list.hpp"
#include "memory/part_table.hpp"

#include <unordered_map>

namespace ofishim {

class Directory {
public:
    // Of parts that overlap, the newest that holds a whole range serves it.
    void add(const PartTable &table);
    void remove(const PartTable &table) noexcept; // Ignores what was never added.

    // If no segment holds the range, the result's peer is null.
    [[nodiscard]] Segment find(int peer, uint64_t address, uint64_t length) const noexcept
    {
        const PartTable *table = recall<&Recent::table>(peer, address, length);
        if (table == nullptr) table = search(peer, address, length);
        return table != nullptr ? table->at(table->rank_of(peer)) : Segment{};
    }

    // The latest find for that peer, if it serves and is mapped here. `length` must not be 0.
    [[nodiscard, gnu::always_inline]] const Segment *recall_mapped(int peer, uint64_t address,
                                                                   uint64_t length) const noexcept
    {
        return recall<&Recent::mapped>(peer, address, length);
    }

private:
    using Id = uint32_t; // A place in `tables_`.
    struct Listing {
        const PartTable *table = nullptr;
        uint64_t serial = 0;
    };
    struct PeerParts {
        std::vector<Id> sorted;   // By address, none overlapping.
        std::vector<Id> shadowed; // Overlapped by a newer one; oldest first.
    };
    // A copy of the bounds, since another thread may be freeing a table that is not ours to use.
    struct Recent {
        std::atomic<uint32_t> version; // Odd while it is being written.
        std::atomic<int> peer;
        std::atomic<uint64_t> base;
        std::atomic<uint64_t> length;
        std::atomic<const Segment *> mapped;
        std::atomic<const PartTable *> table;
    };
    static constexpr size_t recent_count = 256;

    // Reads the cache of recent finds without a lock; null unless it holds the range.
    template <auto member>
    [[nodiscard, gnu::always_inline]] auto recall(int peer, uint64_t address,
                                                  uint64_t length) const noexcept
        -> decltype((std::declval<Recent>().*member).load())
    {
        constexpr auto acquire = std::memory_order_acquire;
        const Recent &recent = recent_[static_cast<size_t>(peer) % recent_count];
        const uint32_t version = recent.version.load(acquire);
        const uint64_t offset = address - recent.base.load(acquire);
        const uint64_t size = recent.length.load(acquire);
        if (offset >= size || length > size - offset || recent.peer.load(acquire) != peer)
            return nullptr;
        const auto found = (recent.*member).load(acquire);
        return recent.version.load(acquire) == (version & ~1U) ? found : nullptr;
    }

    const PartTable *search(int peer, uint64_t address, uint64_t length) const noexcept;
    void add_part(Id id, size_t rank) REQUIRES(mutex_);
    [[nodiscard]] Extent extent_of(Id id, int peer) const noexcept REQUIRES_SHARED(mutex_);
    // Where the first part that starts above `address` is, in the peer's `sorted`.
    [[nodiscard]] ptrdiff_t first_above(int peer, uint64_t address) const noexcept
        REQUIRES_SHARED(mutex_);
    // Caches a find, or with null clears the peer's entry.
    void remember(int peer, const PartTable *table) const noexcept REQUIRES_SHARED(mutex_);

    mutable std::array<Recent, recent_count> recent_{};
    mutable SharedMutex mutex_;
    uint64_t serial_ GUARDED_BY(mutex_) = 0;
    std::vector<Listing> tables_ GUARDED_BY(mutex_);
    std::vector<Id> free_ids_ GUARDED_BY(mutex_);
    std::unordered_map<const PartTable *, Id> ids_ GUARDED_BY(mutex_);
    std::vector<PeerParts> by_peer_ GUARDED_BY(mutex_);
};

} // namespace ofishim
