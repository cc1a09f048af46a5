#include "memory/heap.hpp"

#include "base/random.hpp"
#include "memory/system.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace ofishim {
namespace {

// A cache line, so that windows share none.
constexpr size_t alignment = 64;
constexpr size_t smallest_chunk = size_t{1} << 20;
// Up to this size the heap grows eightfold, and keeps its chunks when they are empty.
constexpr size_t kept_bytes = size_t{64} << 20;
constexpr size_t most_spares = 32;
constexpr size_t most_spare_bytes = size_t{32} << 20;

// A NIC caches few translations, and pages cannot be replaced once they are pinned.
std::byte *in_huge_pages(const Descriptor &file, const Mapping &mapping)
{
    madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE); // For older kernels.
    commit_huge_pages(file, mapping, 0, mapping.size());
    return mapping.data();
}

bool pins_pages(const Endpoint *endpoint)
{
    return endpoint != nullptr && endpoint->traits().pins_pages;
}

} // namespace

Heap::Heap(Transport &transport, LocalRanks &local_ranks, int ranks_on_host)
    : transport_(transport), local_ranks_(local_ranks),
      ranks_on_host_(static_cast<size_t>(ranks_on_host)),
      pinned_(pins_pages(transport.endpoint()) || pins_pages(transport.atomics_endpoint()))
{
    spares_.reserve(most_spares);
    const Lock lock(mutex_);
    if (!local_ranks.host_file().chunk(0).empty()) chunks_.emplace_back(*this);
}

Heap::Chunk::Chunk(Heap &heap, size_t length, Use use)
    : local_ranks(heap.local_ranks_), secret(random_token()), own_file(create_memory_file(length)),
      mapping(file), free(length)
{
    if (use != Use::host_only) {
        const bool pins = use == Use::pinned;
        exposed.emplace(heap.transport_, pins ? in_huge_pages(file, mapping) : mapping.data(),
                        length, ExposedMemory::Use::heap);
        pinned = heap.pinned_ && exposed->refusal().empty();
    }
    local_ranks.offer(secret, file);
}

Heap::Chunk::Chunk(Heap &heap)
    : local_ranks(heap.local_ranks_), secret(LocalRanks::first_chunk),
      file(local_ranks.host_file().file()),
      start(local_ranks.host_file().chunk_offset(local_ranks.place())),
      mapping(local_ranks.host_file().chunk(local_ranks.place())), free(mapping.size()),
      is_kept(true)
{
    if (!heap.pinned_)
        exposed.emplace(heap.transport_, mapping.data(), mapping.size(), ExposedMemory::Use::heap);
}

Heap::Chunk::~Chunk()
{
    local_ranks.withdraw(secret);
}

// Chunks grow with the heap, so that their number is logarithmic in its size. Unused space costs
// only addresses, unless it is pinned.
Heap::Chunk &Heap::grow(size_t length, bool host_only)
{
    size_t total = 0;
    for (const Chunk &chunk : chunks_) total += chunk.mapping.size();
    const size_t least = round_up(length, page_size());
    if (pinned_ && !host_only) {
        // The other ranks of the host may be pinning as much at this moment.
        const uint64_t share = available_memory() / (2 * ranks_on_host_);
        const size_t wanted = round_up(std::max(total / 4, least), huge_page);
        try {
            return add_chunk(std::min<uint64_t>(wanted, share), least, Use::pinned);
        } catch (const Error &error) {
            if (error.status() != OFISHIM_ERR_MEMORY) throw;
        }
    }
    // Every neighbour maps the whole chunk, and under a limit the program needs those addresses.
    const bool is_rationed = is_address_space_rationed();
    const size_t early = 8 * std::min(std::max(total, least), kept_bytes / 8);
    const size_t wanted = is_rationed ? total / 4 : std::max(total, early);
    Chunk &chunk =
        add_chunk(std::max(wanted, smallest_chunk), least, host_only ? Use::host_only : Use::any);
    chunk.is_kept =
        !is_rationed && !pinned_ && kept_ < kept_bytes && chunk.mapping.size() <= kept_bytes;
    if (chunk.is_kept) kept_ += chunk.mapping.size();
    if (chunk.exposed) chunk.exposed->warn_of_refusal();
    return chunk;
}

// Under a limit, it settles for less by halves, so that many small windows still share a chunk.
Heap::Chunk &Heap::add_chunk(size_t wanted, size_t least, Use use)
{
    for (;; wanted /= 2) {
        const size_t size = std::max(wanted / page_size() * page_size(), least);
        try {
            Chunk &chunk = chunks_.emplace_back(*this, size, use);
            if (use != Use::pinned || chunk.pinned) return chunk;
            chunks_.pop_back();
            fail(OFISHIM_ERR_MEMORY, "it cannot be pinned");
        } catch (const Error &error) {
            if (error.status() != OFISHIM_ERR_MEMORY || size == least) throw;
        }
    }
}

Heap::Allocation::Allocation(Heap &heap, size_t length, bool uninitialized, bool host_only)
    : heap_(heap), uninitialized_(uninitialized)
{
    const size_t size = round_up(length, alignment);
    const Lock lock(heap.mutex_);
    if (const auto spare = heap.find_spare(size); uninitialized && spare != heap.spares_.end()) {
        chunk_ = spare->chunk;
        reservation_ = std::move(spare->reservation);
        committed_ = true;
        heap.spare_bytes_ -= reservation_.extent.length;
        heap.spares_.erase(spare);
        return;
    }
    const auto carve = [&](Chunk &chunk) {
        if (heap.pinned_ && chunk.exposed.has_value() == host_only) return false;
        auto reservation = chunk.free.take(size);
        if (!reservation) return false;
        chunk_ = &chunk;
        reservation_ = std::move(*reservation);
        return true;
    };
    if (std::none_of(heap.chunks_.begin(), heap.chunks_.end(), carve))
        carve(heap.grow(size, host_only && heap.pinned_));
}

void Heap::Allocation::commit(bool may_clear)
{
    if (committed_) return;
    const size_t length = reservation_.extent.length;
    if (may_clear && !chunk_->pinned && chunk_->secret != LocalRanks::first_chunk)
        commit_huge_pages(chunk_->file, chunk_->mapping, offset(), length);
    commit_pages(chunk_->file, chunk_->start + offset(), length);
    committed_ = true;
}

Heap::Allocation::~Allocation()
{
    if (quarantined_) return;
    const Lock lock(heap_.mutex_);
    if (uninitialized_ && committed_ && reservation_.extent.length <= most_spare_bytes) {
        heap_.keep({chunk_, std::move(reservation_), Clock::now()});
    } else {
        heap_.release(*chunk_, std::move(reservation_), committed_);
    }
}

// It may be a quarter larger.
std::vector<Heap::Spare>::iterator Heap::find_spare(size_t size) noexcept
{
    return std::ranges::find_if(spares_, [&](const Spare &spare) {
        return spare.reservation.extent.length - size <= size / 4;
    });
}

bool Heap::has_spare_for(size_t length)
{
    const Lock lock(mutex_);
    return find_spare(round_up(length, alignment)) != spares_.end();
}

void Heap::keep(Spare spare) noexcept
{
    const size_t length = spare.reservation.extent.length;
    while (spares_.size() == most_spares || spare_bytes_ + length > most_spare_bytes)
        release_oldest_spare();
    spare_bytes_ += length;
    spares_.push_back(std::move(spare));
    has_spares_ = true;
}

void Heap::release_spares(Instant time) noexcept
{
    const Lock lock(mutex_);
    while (!spares_.empty() && spares_.front().since < time) release_oldest_spare();
    has_spares_ = !spares_.empty();
}

void Heap::release_oldest_spare() noexcept
{
    Spare &oldest = spares_.front();
    spare_bytes_ -= oldest.reservation.extent.length;
    release(*oldest.chunk, std::move(oldest.reservation), true);
    spares_.erase(spares_.begin());
}

void Heap::release(Chunk &chunk, FreeList::Reservation reservation, bool written) noexcept
{
    const Extent freed = reservation.extent;
    const Extent around = chunk.free.give(std::move(reservation));
    if (around.length == chunk.mapping.size() && !chunk.is_kept) {
        chunks_.remove_if([&](const Chunk &one) { return &one == &chunk; });
    } else {
        scrub(chunk, freed, around, written);
    }
}

// Zeroes `freed`, which lies in the free extent `around`, giving back the pages that it can. A hole
// in a pinned chunk would leave the provider on the old pages, so there it gives back none.
void Heap::scrub(Chunk &chunk, Extent freed, Extent around, bool written) noexcept
{
    const Extent hole = pages_set_free(freed, around);
    const bool punched = !chunk.pinned && hole.length != 0 &&
                         fallocate(chunk.file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                   static_cast<off_t>(chunk.start + hole.offset),
                                   static_cast<off_t>(hole.length)) == 0;
    const auto zero = [&](size_t from, size_t to) {
        if (written && from < to) std::memset(chunk.mapping.data() + from, 0, to - from);
    };
    zero(freed.offset, punched ? hole.offset : freed.end());
    if (punched) zero(hole.end(), freed.end());
}

} // namespace ofishim
