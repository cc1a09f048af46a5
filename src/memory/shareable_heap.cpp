#include "memory/shareable_heap.hpp"

#include "base/random.hpp"
#include "memory/system.hpp"

#include <bit>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <span>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace ofishim {
namespace {

constexpr size_t first_chunk = size_t{64} << 20;
constexpr size_t largest_request = size_t{1} << 46;
// Twice a huge page, so that a longer block would hold a whole one wherever malloc put it.
constexpr size_t largest_without_huge_pages = size_t{4} << 20;
// As much as glibc's malloc may keep.
constexpr size_t most_warm_bytes = size_t{64} << 20;
// Our record of a block is larger than many a node of a list, so the rest are left to malloc.
constexpr size_t most_blocks_with_small = 1024;
// From here on glibc's malloc always gives zeros, on which programs lean.
constexpr size_t smallest_fresh = size_t{32} << 20;

// Each is at least as large as all before it, so these outlast the address space.
std::array<ShareableHeap::Chunk *, 32> all_chunks;
std::atomic<size_t> chunk_count = 0;
std::atomic<bool> is_child = false;

std::span<ShareableHeap::Chunk *const> chunks() noexcept
{
    return {all_chunks.data(), chunk_count.load(std::memory_order_acquire)};
}

// Visits the ranges that have pages.
template <class Visit> void for_each_touched(const ShareableHeap::Chunk &chunk, Visit &&visit)
{
    for (off_t start = 0, end = 0; (start = lseek(chunk.file.get(), end, SEEK_DATA)) >= 0 &&
                                   (end = lseek(chunk.file.get(), start, SEEK_HOLE)) > start;)
        visit(Extent{static_cast<size_t>(start), static_cast<size_t>(end - start)});
}

// Null if there is no memory for it.
void *copy_of(const ShareableHeap::Chunk &chunk) noexcept
try {
    size_t bytes = 0;
    for_each_touched(chunk, [&](Extent touched) { bytes += touched.length; });
    if (bytes > first_chunk && bytes > available_memory() / 2) return nullptr;
    void *copy = mmap(nullptr, chunk.mapping.size(), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED) return nullptr;
    // From the file, since the program may have made some of our pages inaccessible.
    for_each_touched(chunk, [&](Extent touched) {
        for (size_t at = touched.offset; at < touched.end();) {
            const ssize_t copied = pread(chunk.file.get(), static_cast<std::byte *>(copy) + at,
                                         touched.end() - at, static_cast<off_t>(at));
            if (copied <= 0) break;
            at += static_cast<size_t>(copied);
        }
    });
    return copy;
} catch (const std::exception &) {
    return nullptr;
}

// In a child. Without a `copy`, a page is copied when the child first writes to it. UCX replaces
// libc's functions for this, and its mremap() ignores the new address.
void make_private(const ShareableHeap::Chunk &chunk, void *copy) noexcept
{
    void *place = chunk.mapping.data();
    const size_t size = chunk.mapping.size();
    if ((copy == nullptr ||
         syscall(SYS_mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == -1) &&
        syscall(SYS_mmap, place, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, chunk.file.get(), 0L) == -1)
        mprotect(place, size, PROT_READ);
}

} // namespace

ShareableHeap::Chunk::Chunk(size_t length)
    : secret(random_token()), file(create_memory_file(length)), mapping(file), cold(length)
{
}

ShareableHeap::ShareableHeap()
    : largest_block_(only_private_pages_are_huge() ? largest_without_huge_pages : largest_request)
{
    const int error =
        pthread_atfork([] { of_process().before_fork(); }, [] { of_process().after_fork(false); },
                       [] { of_process().after_fork(true); });
    if (error != 0) throw std::bad_alloc();
}

// Never destroyed, since exit handlers may use its blocks.
ShareableHeap &ShareableHeap::of_process()
{
    static auto &heap = *new ShareableHeap;
    return heap;
}

const ShareableHeap::Chunk *ShareableHeap::chunk_of(const void *base, size_t length) noexcept
{
    for (const Chunk *chunk : chunks()) {
        const size_t offset = chunk->offset_of(base);
        if (offset < chunk->mapping.size() && length <= chunk->mapping.size() - offset)
            return chunk;
    }
    return nullptr;
}

ShareableHeap::Bin &ShareableHeap::bin_for(size_t size) noexcept
{
    return bins_[static_cast<size_t>(std::countr_zero(size / grain))];
}

void *ShareableHeap::allocate(size_t length, size_t alignment)
{
    if (length == 0 || std::max(length, alignment) > largest_block_ ||
        (alignment & (alignment - 1)) != 0 || is_child)
        return nullptr;
    alignment = std::max(alignment, grain);
    size_t size = round_up(length, grain) + alignment - grain;
    const Lock lock(mutex_);
    if (size <= largest_small) {
        size = std::bit_ceil(size);
        if (Bin &bin = bin_for(size); bin.count != 0 && alignment == grain) {
            Block &block = *bin.blocks[--bin.count];
            block.binned = false;
            return block.start();
        }
        if (blocks_.size() >= most_blocks_with_small) return nullptr;
    } else if (has_given_back_ && !has_had_window_) {
        return nullptr; // Shared pages are slower to come and go, and this program gains nothing.
    }
    std::optional<Block> block = carve(size);
    if (!block) {
        cool_down_to(0); // That joins the two kinds of free space.
        block = carve(size);
    }
    if (!block && grow(size)) block = carve(size);
    if (!block) return nullptr;
    if (size >= smallest_fresh) { // Only the pages that it shares with others can hold old bytes.
        std::memset(block->start(), 0, page_size());
        std::memset(block->start() + size - page_size(), 0, page_size());
    }
    void *base =
        reinterpret_cast<void *>(round_up(reinterpret_cast<uintptr_t>(block->start()), alignment));
    blocks_.emplace(base, std::move(*block));
    return base;
}

std::optional<ShareableHeap::Block> ShareableHeap::carve(size_t size)
{
    for (Chunk *chunk : chunks()) {
        if (auto reservation = size < smallest_fresh ? chunk->warm.take(size) : std::nullopt) {
            warm_bytes_ -= size;
            return Block{chunk, std::move(*reservation)};
        }
    }
    for (Chunk *chunk : chunks()) {
        if (auto reservation = chunk->cold.take(size)) return Block{chunk, std::move(*reservation)};
    }
    return std::nullopt;
}

// A chunk takes far more addresses than its blocks, here and in each neighbour, and nothing
// accounts for its pages before they are touched.
bool ShareableHeap::grow(size_t size)
{
    may_grow_ = may_grow_ && !is_address_space_rationed();
    if (!may_grow_ || (size > first_chunk && size > available_memory())) return false;
    size_t total = 0;
    for (const Chunk *chunk : chunks()) total += chunk->mapping.size();
    try {
        all_chunks.at(chunk_count) =
            new Chunk(std::max({first_chunk, total, round_up(size, page_size())}));
    } catch (const Error &) {
        may_grow_ = false; // Each attempt would cost the caller several system calls.
        return false;
    }
    ++chunk_count;
    return true;
}

bool ShareableHeap::free(void *base) noexcept
{
    const Lock lock(mutex_);
    const auto found = blocks_.find(base);
    if (found == blocks_.end() || found->second.binned) return false;
    Block &block = found->second;
    const size_t size = block.reservation.extent.length;
    if (!block.quarantined && !is_child) {
        if (size <= largest_small && base == block.start() && bin_for(size).count < bin_depth) {
            Bin &bin = bin_for(size);
            bin.blocks[bin.count++] = &block;
            block.binned = true;
            return true;
        }
        release(std::move(block));
    }
    blocks_.erase(found);
    return true;
}

void ShareableHeap::release(Block block) noexcept
{
    const size_t size = block.reservation.extent.length;
    has_given_back_ =
        has_given_back_ || size >= smallest_fresh || warm_bytes_ + size > most_warm_bytes;
    if (size >= smallest_fresh) return cool(*block.chunk, std::move(block.reservation));
    cool_down_to(most_warm_bytes - size);
    block.chunk->warm.give(std::move(block.reservation));
    warm_bytes_ += size;
}

void ShareableHeap::cool_down_to(size_t bytes) noexcept
{
    for (Chunk *chunk : chunks()) {
        while (warm_bytes_ > bytes) {
            auto longest = chunk->warm.take_longest();
            if (!longest) break;
            warm_bytes_ -= longest->extent.length;
            cool(*chunk, std::move(*longest));
        }
    }
}

// An MPI that has pinned these pages watches for madvise(), and would miss fallocate(). Only the
// latter frees pages that are locked.
void ShareableHeap::cool(Chunk &chunk, FreeList::Reservation reservation) noexcept
{
    const Extent freed = reservation.extent;
    const Extent hole = pages_set_free(freed, chunk.cold.give(std::move(reservation)));
    if (hole.length == 0 ||
        madvise(chunk.mapping.data() + hole.offset, hole.length, MADV_REMOVE) == 0)
        return;
    fallocate(chunk.file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(hole.offset), static_cast<off_t>(hole.length));
}

void ShareableHeap::quarantine(const void *base, size_t length) noexcept
{
    const auto *start = static_cast<const std::byte *>(base);
    const Lock lock(mutex_);
    for (auto &[address, block] : blocks_) {
        if (block.start() < start + length &&
            start < block.start() + block.reservation.extent.length)
            block.quarantined = true;
    }
}

// The child's copy is made here, since the parent may change the memory before the child runs.
void ShareableHeap::before_fork() noexcept UNCHECKED_LOCKING
{
    mutex_.lock();
    if (is_child) return;
    cool_down_to(0);
    for (Chunk *chunk : chunks()) chunk->for_child = copy_of(*chunk);
}

void ShareableHeap::after_fork(bool in_child) noexcept UNCHECKED_LOCKING
{
    for (Chunk *chunk : chunks()) {
        void *copy = std::exchange(chunk->for_child, nullptr);
        if (in_child && !is_child) make_private(*chunk, copy);
        if (!in_child && copy != nullptr) munmap(copy, chunk->mapping.size());
    }
    if (in_child) is_child = true;
    mutex_.unlock();
}

} // namespace ofishim
