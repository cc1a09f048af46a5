// Memory that a program allocates like malloc's, and that neighbours can map if a window is later
// created on it. Unlike Heap, it belongs to the process, and is neither zeroed nor registered.
//
// Its chunks stay for good, so that nobody needs a lock or a count to use one. Only their pages
// come and go.
#pragma once

#include "base/mutex.hpp"
#include "memory/free_list.hpp"
#include "memory/mapping.hpp"

#include <array>
#include <atomic>
#include <memory>
#include <unordered_map>
#include <vector>

namespace ofishim {

class ShareableHeap {
public:
    struct Chunk {
        explicit Chunk(size_t length);

        [[nodiscard]] size_t offset_of(const void *address) const noexcept
        {
            return reinterpret_cast<uintptr_t>(address) -
                   reinterpret_cast<uintptr_t>(mapping.data());
        }

        const uint64_t secret;
        const Descriptor file;
        const Mapping mapping;
        FreeList warm; // Free space that may still have pages.
        FreeList cold;
        void *for_child = nullptr; // Only during a fork.
    };

    static ShareableHeap &of_process();
    // Null unless one chunk holds the whole range.
    static const Chunk *chunk_of(const void *base, size_t length) noexcept;

    // Null if malloc would serve better.
    void *allocate(size_t length, size_t alignment);
    // False if it is no block of ours.
    bool free(void *base) noexcept;
    void note_window() noexcept { has_had_window_ = true; }
    // The blocks that overlap the range will never be used again once they are freed.
    void quarantine(const void *base, size_t length) noexcept;

private:
    // Small blocks have lengths that are powers of two, and the last few of each that were freed
    // wait in a bin, which is several times faster than a FreeList.
    static constexpr size_t grain = 64;
    static constexpr size_t bin_count = 11;
    static constexpr size_t bin_depth = 16;
    static constexpr size_t largest_small = grain << (bin_count - 1);

    struct Block {
        Chunk *chunk;
        FreeList::Reservation reservation;
        bool binned = false;
        bool quarantined = false;

        [[nodiscard]] std::byte *start() const noexcept
        {
            return chunk->mapping.data() + reservation.extent.offset;
        }
    };
    struct Bin {
        std::array<Block *, bin_depth> blocks;
        size_t count;
    };

    ShareableHeap();

    Bin &bin_for(size_t size) noexcept REQUIRES(mutex_);
    std::optional<Block> carve(size_t size) REQUIRES(mutex_);
    bool grow(size_t size) REQUIRES(mutex_);
    void release(Block block) noexcept REQUIRES(mutex_);
    void cool_down_to(size_t bytes) noexcept REQUIRES(mutex_);
    static void cool(Chunk &chunk, FreeList::Reservation reservation) noexcept;

    void before_fork() noexcept;
    void after_fork(bool in_child) noexcept;

    const size_t largest_block_;
    std::atomic<bool> has_had_window_ = false;
    Mutex mutex_;
    std::unordered_map<void *, Block> blocks_ GUARDED_BY(mutex_); // By the address handed out.
    std::array<Bin, bin_count> bins_ GUARDED_BY(mutex_){};
    size_t warm_bytes_ GUARDED_BY(mutex_) = 0;
    bool has_given_back_ GUARDED_BY(mutex_) = false;
    bool may_grow_ GUARDED_BY(mutex_) = true;
};

} // namespace ofishim
