// MPI_Alloc_mem and MPI_Free_mem. Neighbours can map what we give, should it become a window.
#include "dropin/mpi/calls.hpp"
#include "dropin/mpi/info.hpp"

#include <ofishim/window.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace ofishim::mpi {
namespace {

// 0 for any. Empty if there is a hint that only the MPI may know, such as a kind of device memory.
std::optional<size_t> alignment_if_ours(MPI_Info info)
{
    if (info == MPI_INFO_NULL) return 0;
    int count = 0;
    if (info == MPI_Info{} || PMPI_Info_get_nkeys(info, &count) != MPI_SUCCESS) return {};
    size_t alignment = 0;
    for (int index = 0; index < count; ++index) {
        std::array<char, MPI_MAX_INFO_KEY + 1> key{};
        PMPI_Info_get_nthkey(info, index, key.data());
        const std::string_view name = key.data();
        // ARMCI-MPI passes this hint for windows here too.
        if (name == "alloc_shm") continue;
        if (name != "mpi_minimum_memory_alignment") return {};
        const std::string value = hint(info, key.data());
        const char *end = value.data() + value.size();
        if (std::from_chars(value.data(), end, alignment).ptr != end || alignment == 0) return {};
    }
    return alignment;
}

// Freeing a large block makes glibc keep blocks of that size in its heap from then on. Without
// that, the temporary buffers of the program and its MPI would take new pages each time.
void tell_malloc_of(size_t size) noexcept
{
    constexpr size_t largest_threshold = size_t{31} << 20; // It ignores blocks from 32 MiB.
    static std::atomic<size_t> threshold = size_t{128} << 10;
    if (size <= threshold.load(std::memory_order_relaxed) || size > largest_threshold) return;
    threshold = size;
    void *volatile block = std::malloc(size);
    std::free(block);
}

void *allocate_shareable(MPI_Aint size, MPI_Info info) noexcept
{
    try {
        const std::optional<size_t> alignment = alignment_if_ours(info);
        return alignment ? ofishim_shareable_allocate(static_cast<size_t>(size), *alignment)
                         : nullptr;
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

} // namespace

int Alloc_mem(MPI_Aint size, MPI_Info info, void *base_out)
{
    void *base = size > 0 && base_out != nullptr ? allocate_shareable(size, info) : nullptr;
    if (base == nullptr) return original.Alloc_mem(size, info, base_out);
    tell_malloc_of(static_cast<size_t>(size));
    *static_cast<void **>(base_out) = base;
    return MPI_SUCCESS;
}

int Free_mem(void *base)
{
    return ofishim_shareable_free(base) != 0 ? MPI_SUCCESS : original.Free_mem(base);
}

} // namespace ofishim::mpi
