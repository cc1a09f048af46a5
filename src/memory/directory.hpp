// Finds the segment that holds a peer's address, in time logarithmic in that peer's segments.
#pragma once

#include "memory/segment.hpp"

#include <shared_mutex>

namespace ofishim {

class Directory {
public:
    Directory();

    // Of segments that overlap, the newest that holds a whole range serves it.
    void add(Segment &segment);
    void remove(Segment &segment) noexcept; // Ignores one that was never added.

    // Null if there is none. A thread's latest finds are answered without a lock.
    [[gnu::always_inline]] Segment *find(int peer, uint64_t address, uint64_t length) const noexcept
    {
        Recent &recent = recent_[static_cast<size_t>(peer) % recent_count];
        const uint64_t offset = address - recent.base;
        if (recent.edition == edition_.load(std::memory_order_relaxed) && recent.peer == peer &&
            offset < recent.length && length <= recent.length - offset) [[likely]] {
            return recent.segment;
        }
        return search(peer, address, length, recent);
    }

private:
    struct Entry {
        uint64_t base;
        uint64_t serial;
        Segment *segment;
    };
    struct Shelf {
        std::vector<Entry> sorted;   // By address, none overlapping.
        std::vector<Entry> shadowed; // Overlapped by a newer one; oldest first.
    };
    struct Recent {
        uint64_t edition;
        uint64_t base;
        uint64_t length;
        Segment *segment;
        int peer;
    };

    Segment *search(int peer, uint64_t address, uint64_t length, Recent &recent) const noexcept;
    uint64_t revise() noexcept;

    static constexpr size_t recent_count = 8;
    static inline constinit thread_local std::array<Recent, recent_count> recent_{};

    // Unique among all directories and their changes, so that a Recent cannot be mistaken.
    std::atomic<uint64_t> edition_ = 0;
    mutable std::shared_mutex mutex_;
    std::vector<Shelf> shelves_; // By peer.
};

} // namespace ofishim
