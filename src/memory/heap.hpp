// This rank's shared heap: a few large chunks, each mapped and registered once, that windows are
// carved from. Free space is always zero.
#pragma once

#include "memory/exposed_memory.hpp"
#include "memory/free_list.hpp"
#include "memory/local_ranks.hpp"

#include <list>

namespace ofishim {

class Heap {
    struct Chunk;

public:
    // Space in the heap, which has no pages until commit().
    class Allocation {
    public:
        Allocation(Heap &heap, size_t length);
        Allocation(const Allocation &) = delete;
        Allocation &operator=(const Allocation &) = delete;
        ~Allocation();

        void commit();
        // Keeps the space from reuse for as long as the heap lasts.
        void quarantine() noexcept { quarantined_ = true; }

        [[nodiscard]] std::byte *data() const noexcept { return chunk_->mapping.data() + offset(); }
        [[nodiscard]] size_t offset() const noexcept { return reservation_.extent.offset; }
        [[nodiscard]] uint64_t chunk_secret() const noexcept { return chunk_->secret; }
        [[nodiscard]] RemoteKeys keys() const noexcept { return chunk_->exposed.keys(); }

    private:
        Heap &heap_;
        Chunk *chunk_ = nullptr;
        FreeList::Reservation reservation_{};
        bool committed_ = false;
        bool quarantined_ = false;
    };

    Heap(Transport &transport, LocalRanks &local_ranks, int ranks_on_host);

    // Whether the provider pins a chunk, and so takes all its pages, as soon as it is made.
    [[nodiscard]] bool pinned() const noexcept { return pinned_; }

private:
    struct Chunk {
        Chunk(Heap &heap, size_t length);
        Chunk(const Chunk &) = delete;
        Chunk &operator=(const Chunk &) = delete;
        ~Chunk();

        LocalRanks &local_ranks;
        uint64_t secret;
        Descriptor file;
        Mapping mapping;
        ExposedMemory exposed;
        bool pinned;
        FreeList free;
    };

    Chunk &grow(size_t length) REQUIRES(mutex_);
    Chunk &add_chunk(size_t wanted, size_t least, bool must_register) REQUIRES(mutex_);
    static void scrub(Chunk &chunk, Extent freed, Extent around, bool written) noexcept;

    Transport &transport_;
    LocalRanks &local_ranks_;
    size_t ranks_on_host_;
    bool pinned_;
    Mutex mutex_;
    std::list<Chunk> chunks_ GUARDED_BY(mutex_);
};

} // namespace ofishim
