// Finds the segment that holds a peer's address, in time logarithmic in that peer's segments.
#pragma once

#include "memory/segment.hpp"

namespace ofishim {

class Directory {
public:
    // Of segments that overlap, the newest that holds a whole range serves it.
    void add(Segment &segment);
    void remove(Segment &segment) noexcept; // Ignores one that was never added.

    // Null if there is none.
    [[nodiscard]] Segment *find(int peer, uint64_t address, uint64_t length) const noexcept
    {
        Segment *segment = recall(peer, address, length);
        return segment != nullptr ? segment : search(peer, address, length);
    }

    // The latest find for that peer, if it serves; takes no lock. `length` must not be 0.
    [[nodiscard, gnu::always_inline]] Segment *recall(int peer, uint64_t address,
                                                      uint64_t length) const noexcept
    {
        constexpr auto acquire = std::memory_order_acquire;
        const Recent &recent = recent_[static_cast<size_t>(peer) % recent_count];
        const uint32_t version = recent.version.load(acquire);
        const uint64_t offset = address - recent.base.load(acquire);
        const uint64_t size = recent.length.load(acquire);
        if (offset >= size || length > size - offset || recent.peer.load(acquire) != peer)
            return nullptr;
        Segment *segment = recent.segment.load(acquire);
        return recent.version.load(acquire) == (version & ~1U) ? segment : nullptr;
    }

private:
    struct Entry {
        uint64_t base;
        uint64_t serial;
        Segment *segment;
    };
    struct PeerSegments {
        std::vector<Entry> sorted;   // By address, none overlapping.
        std::vector<Entry> shadowed; // Overlapped by a newer one; oldest first.
    };
    // A copy of the bounds, since another thread may be freeing a segment that is not ours to use.
    struct Recent {
        std::atomic<uint32_t> version; // Odd while it is being written.
        std::atomic<int> peer;
        std::atomic<uint64_t> base;
        std::atomic<uint64_t> length;
        std::atomic<Segment *> segment;
    };
    static constexpr size_t recent_count = 256;

    Segment *search(int peer, uint64_t address, uint64_t length) const noexcept;
    // Null forgets.
    void remember(int peer, Segment *segment) const noexcept REQUIRES_SHARED(mutex_);

    mutable std::array<Recent, recent_count> recent_{};
    uint64_t serial_ GUARDED_BY(mutex_) = 0;
    mutable SharedMutex mutex_;
    std::vector<PeerSegments> by_peer_ GUARDED_BY(mutex_);
};

} // namespace ofishim
