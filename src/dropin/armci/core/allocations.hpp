// Collective allocations, which ARMCI names by address and ofishim by window.
#pragma once

#include "base/mutex.hpp"
#include "dropin/armci/core/group.hpp"

#include <ofishim/window.h>

#include <map>

namespace ofishim::armci {

class Allocations {
public:
    // Fills `bases` with each member's own address.
    void allocate(const std::shared_ptr<Group> &group, size_t bytes, void **bases);
    // `address` lies in the caller's part, or is null if that is empty.
    void free(const Group &group, const void *address);
    // The group to free `address` over when the caller names none. GA frees the world's arrays even
    // while a subgroup is the default.
    std::shared_ptr<Group> group_of(const void *address, std::shared_ptr<Group> implied);

private:
    struct Allocation {
        ofishim_window *window;
        std::shared_ptr<Group> group; // The window's all-gather outlives ARMCI_Group_free.
    };
    using ByBase = std::multimap<uint64_t, Allocation>;

    uint64_t base_of(const void *address);
    Allocation take(const Group &group, const std::vector<uint64_t> &bases);

    Mutex mutex_;
    ByBase by_base_ GUARDED_BY(mutex_);
};

void *allocate_local(size_t bytes);

} // namespace ofishim::armci
