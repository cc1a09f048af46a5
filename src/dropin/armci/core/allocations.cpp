#include "dropin/armci/core/allocations.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/state.hpp"

#include <algorithm>
#include <cstdlib>

namespace ofishim::armci {
namespace {

ofishim_window_part part_of(const ofishim_window *window, int rank)
{
    ofishim_window_part part{};
    part.struct_size = sizeof part;
    check(ofishim_window_get_part(window, rank, &part), "ARMCI_Malloc");
    return part;
}

bool starts_at(const ofishim_window *window, const std::vector<uint64_t> &bases)
{
    int rank = 0;
    for (const uint64_t base : bases) {
        if (part_of(window, rank++).address != base) return false;
    }
    return true;
}

} // namespace

void Allocations::allocate(const std::shared_ptr<Group> &group, size_t bytes, void **bases)
{
    required(bases, "the array for an allocation's addresses");
    const ofishim_group members = group->for_ofishim();
    const Group::Call call(*group);
    // On MPI-TS earlier writes have landed when an allocation ends, and here they may be queued.
    if (state.holds != nullptr) call.flush("ARMCI_Malloc");
    ofishim_window *window = nullptr;
    const ofishim_memory_options options{sizeof options, OFISHIM_MEMORY_HOST, 0,
                                         OFISHIM_MEMORY_UNINITIALIZED};
    check(ofishim_window_allocate(state.context, &members, bytes, &options, &window),
          "ARMCI_Malloc");
    for (int rank = 0; rank < members.size; ++rank) {
        bases[rank] = reinterpret_cast<void *>(part_of(window, rank).address);
    }
    const Lock lock(mutex_);
    by_base_.emplace(part_of(window, members.rank).address, Allocation{window, group});
}

void Allocations::free(const Group &group, const void *address)
{
    const Group::Call call(group);
    call.flush("ARMCI_Free");
    // A rank with no bytes learns from the others which allocation is meant.
    const uint64_t base = base_of(address);
    std::vector<uint64_t> bases(group.members().size());
    group.gather(&base, bases.data(), sizeof base);
    const Allocation allocation = take(group, bases);
    check(Group::having_met([&] { return ofishim_window_free(allocation.window); }), "ARMCI_Free");
}

std::shared_ptr<Group> Allocations::group_of(const void *address, std::shared_ptr<Group> implied)
{
    const uint64_t base = base_of(address);
    const Lock lock(mutex_);
    // Only null can name several allocations. It is taken for one of the implied group, if any.
    const auto [oldest, end] = by_base_.equal_range(base);
    const bool fits = std::any_of(oldest, end, [&](const auto &entry) {
        return entry.second.group->members() == implied->members();
    });
    return fits || oldest == end ? implied : oldest->second.group;
}

uint64_t Allocations::base_of(const void *address)
{
    if (address == nullptr) return 0;
    const auto wanted = reinterpret_cast<uint64_t>(address);
    const Lock lock(mutex_);
    if (const auto above = by_base_.upper_bound(wanted); above != by_base_.begin()) {
        const auto &[base, allocation] = *std::prev(above);
        if (wanted - base < part_of(allocation.window, allocation.group->rank()).length)
            return base;
    }
    fail("ARMCI_Free: %p is not in memory from ARMCI_Malloc, or was already freed", address);
}

Allocations::Allocation Allocations::take(const Group &group, const std::vector<uint64_t> &bases)
{
    const Lock lock(mutex_);
    // Equal keys keep their order, so of several empty allocations every rank takes the oldest.
    auto [candidate, end] = by_base_.equal_range(bases[static_cast<size_t>(group.rank())]);
    for (; candidate != end; ++candidate) {
        const Allocation &allocation = candidate->second;
        if (allocation.group->members() == group.members() && starts_at(allocation.window, bases)) {
            return std::move(by_base_.extract(candidate).mapped());
        }
    }
    fail("ARMCI_Free: the ranks do not name one and the same allocation of this group");
}

void *allocate_local(size_t bytes)
{
    constexpr size_t cache_line = 64;
    void *base = nullptr;
    if (posix_memalign(&base, cache_line, bytes) != 0) {
        fail("cannot allocate %zu bytes of local memory", bytes);
    }
    return base;
}

} // namespace ofishim::armci
