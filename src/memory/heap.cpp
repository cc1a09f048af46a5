#include "memory/heap.hpp"

#include "base/random.hpp"
#include "memory/system.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace ofishim {
namespace {

// A cache line, so that windows share none.
constexpr size_t alignment = 64;
constexpr size_t smallest_chunk = size_t{64} << 20;
constexpr size_t huge_page = size_t{2} << 20;

size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

// A NIC caches few translations. The kernel may ignore this.
std::byte *in_huge_pages(const Mapping &mapping)
{
    madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE);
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
}

Heap::Chunk::Chunk(Heap &heap, size_t length)
    : local_ranks(heap.local_ranks_), secret(random_token()), file(create_memory_file(length)),
      mapping(file),
      exposed(heap.transport_, heap.pinned_ ? in_huge_pages(mapping) : mapping.data(), length,
              ExposedMemory::Use::heap),
      pinned(heap.pinned_ && exposed.refusal().empty()), free(length)
{
    local_ranks.offer(secret, file);
}

Heap::Chunk::~Chunk()
{
    local_ranks.withdraw(secret);
}

// Chunks grow with the heap, so that their number is logarithmic in its size. Unused space costs
// only addresses, unless it is pinned.
Heap::Chunk &Heap::grow(size_t length)
{
    size_t total = 0;
    for (const Chunk &chunk : chunks_) total += chunk.mapping.size();
    const size_t least = round_up(length, page_size());
    if (pinned_) {
        // The other ranks of the host may be pinning as much at this moment.
        const uint64_t share = available_memory() / (2 * ranks_on_host_);
        const size_t wanted = round_up(std::max(total / 4, least), huge_page);
        try {
            return add_chunk(std::min<uint64_t>(wanted, share), least, true);
        } catch (const Error &error) {
            if (error.status() != OFISHIM_ERR_MEMORY) throw;
        }
    }
    Chunk &chunk = add_chunk(std::max(smallest_chunk, total), least, false);
    chunk.exposed.warn_of_refusal();
    return chunk;
}

// Under a limit, it settles for less by halves, so that many small windows still share a chunk.
Heap::Chunk &Heap::add_chunk(size_t wanted, size_t least, bool must_register)
{
    for (;; wanted /= 2) {
        const size_t size = std::max(wanted / page_size() * page_size(), least);
        try {
            Chunk &chunk = chunks_.emplace_back(*this, size);
            if (!must_register || chunk.exposed.refusal().empty()) return chunk;
            chunks_.pop_back();
            fail(OFISHIM_ERR_MEMORY, "it cannot be pinned");
        } catch (const Error &error) {
            if (error.status() != OFISHIM_ERR_MEMORY || size == least) throw;
        }
    }
}

Heap::Allocation::Allocation(Heap &heap, size_t length) : heap_(heap)
{
    const size_t size = round_up(length, alignment);
    const Lock lock(heap.mutex_);
    const auto carve = [&](Chunk &chunk) {
        auto reservation = chunk.free.take(size);
        if (!reservation) return false;
        chunk_ = &chunk;
        reservation_ = std::move(*reservation);
        return true;
    };
    if (std::none_of(heap.chunks_.begin(), heap.chunks_.end(), carve)) carve(heap.grow(size));
}

void Heap::Allocation::commit()
{
    commit_pages(chunk_->file, offset(), reservation_.extent.length);
    committed_ = true;
}

Heap::Allocation::~Allocation()
{
    if (quarantined_) return;
    const Lock lock(heap_.mutex_);
    const Extent freed = reservation_.extent;
    const Extent around = chunk_->free.give(std::move(reservation_));
    if (around.length == chunk_->mapping.size()) {
        heap_.chunks_.remove_if([this](const Chunk &chunk) { return &chunk == chunk_; });
    } else {
        scrub(*chunk_, freed, around, committed_);
    }
}

// Zeroes `freed`, which lies in the free extent `around`, giving back the pages that it can. A hole
// in a pinned chunk would leave the provider on the old pages, so there it gives back none.
void Heap::scrub(Chunk &chunk, Extent freed, Extent around, bool written) noexcept
{
    const size_t page = page_size();
    const size_t hole = std::max(round_up(around.offset, page), freed.offset / page * page);
    const size_t hole_end = std::min(around.end() / page * page, round_up(freed.end(), page));
    const bool punched =
        !chunk.pinned && hole < hole_end &&
        fallocate(chunk.file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(hole), static_cast<off_t>(hole_end - hole)) == 0;
    const auto zero = [&](size_t from, size_t to) {
        if (written && from < to) std::memset(chunk.mapping.data() + from, 0, to - from);
    };
    zero(freed.offset, punched ? hole : freed.end());
    if (punched) zero(hole_end, freed.end());
}

} // namespace ofishim
