// This rank's shared heap: a few large chunks, each mapped and registered once, that windows are
// carved from. Free space is always zero.
//
// Programs make and free arrays of the same sizes over and over, and fresh pages cost far more than
// the rest. So an allocation that need not be zeroed is kept for a moment as a spare.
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
        // With `host_only` the provider never sees it, and so pins none of it.
        Allocation(Heap &heap, size_t length, bool uninitialized = false, bool host_only = false);
        Allocation(const Allocation &) = delete;
        Allocation &operator=(const Allocation &) = delete;
        ~Allocation();

        // Huge pages are cleared at once, where small ones wait for their first touch.
        void commit(bool may_clear = true);
        // Leaves that to the first touch of each page. It must not have been made `uninitialized`.
        void commit_on_demand() noexcept { committed_ = true; }
        // Keeps the space from reuse for as long as the heap lasts.
        void quarantine() noexcept { quarantined_ = true; }

        // A new one has pages only if it took a spare, whose old bytes it then holds.
        [[nodiscard]] bool is_committed() const noexcept { return committed_; }
        [[nodiscard]] std::byte *data() const noexcept { return chunk_->mapping.data() + offset(); }
        [[nodiscard]] size_t offset() const noexcept { return reservation_.extent.offset; }
        [[nodiscard]] uint64_t chunk_secret() const noexcept { return chunk_->secret; }
        // Its chunk lasts as long as the heap, so neighbours may keep it mapped.
        [[nodiscard]] bool is_in_kept_chunk() const noexcept { return chunk_->is_kept; }
        [[nodiscard]] RemoteKeys keys() const noexcept
        {
            return chunk_->exposed ? chunk_->exposed->keys() : RemoteKeys{};
        }

    private:
        Heap &heap_;
        Chunk *chunk_ = nullptr;
        FreeList::Reservation reservation_{};
        bool uninitialized_;
        bool committed_ = false;
        bool quarantined_ = false;
    };

    Heap(Transport &transport, LocalRanks &local_ranks, int ranks_on_host);

    // Whether the provider pins a chunk, and so takes all its pages, as soon as it is made.
    [[nodiscard]] bool pinned() const noexcept { return pinned_; }

    [[nodiscard]] bool has_spare_for(size_t length);
    // Frees those that were made before `time`. The progress lock must not be held.
    void release_spares(Instant time) noexcept;
    [[nodiscard]] size_t ranks_on_host() const noexcept { return ranks_on_host_; }
    [[nodiscard]] bool has_spares() const noexcept { return has_spares_; }
    static constexpr Duration spare_life = std::chrono::seconds(1);

private:
    struct Spare {
        Chunk *chunk;
        FreeList::Reservation reservation;
        Instant since;
    };

    enum class Use : uint8_t { any, pinned, host_only };

    struct Chunk {
        Chunk(Heap &heap, size_t length, Use use);
        explicit Chunk(Heap &heap); // The first, in the host's file.
        Chunk(const Chunk &) = delete;
        Chunk &operator=(const Chunk &) = delete;
        ~Chunk();

        LocalRanks &local_ranks;
        uint64_t secret;
        Descriptor own_file;
        const Descriptor &file = own_file;
        size_t start = 0; // In that file.
        Mapping mapping;
        std::optional<ExposedMemory> exposed;
        bool pinned = false;
        FreeList free;
        bool is_kept = false;
    };

    Chunk &grow(size_t length, bool host_only) REQUIRES(mutex_);
    Chunk &add_chunk(size_t wanted, size_t least, Use use) REQUIRES(mutex_);
    std::vector<Spare>::iterator find_spare(size_t size) noexcept REQUIRES(mutex_);
    void keep(Spare spare) noexcept REQUIRES(mutex_);
    void release_oldest_spare() noexcept REQUIRES(mutex_);
    void release(Chunk &chunk, FreeList::Reservation reservation, bool written) noexcept
        REQUIRES(mutex_);
    static void scrub(Chunk &chunk, Extent freed, Extent around, bool written) noexcept;

    Transport &transport_;
    LocalRanks &local_ranks_;
    size_t ranks_on_host_;
    bool pinned_;
    Mutex mutex_;
    std::list<Chunk> chunks_ GUARDED_BY(mutex_);
    std::vector<Spare> spares_ GUARDED_BY(mutex_); // Oldest first.
    size_t spare_bytes_ GUARDED_BY(mutex_) = 0;
    size_t kept_ GUARDED_BY(mutex_) = 0; // Bytes.
    std::atomic<bool> has_spares_ = false;
};

} // namespace ofishim
