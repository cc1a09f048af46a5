// The groups that the program has made, by number. One thread may add to it while others look up.
#pragma once

#include "base/mutex.hpp"
#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/group.hpp"

#include <algorithm>

namespace ofishim::armci {

constexpr int world_group = 0;

class GroupTable {
public:
    explicit GroupTable(std::shared_ptr<Group> world) : world_(*world), groups_{std::move(world)} {}

    // Takes no lock, since transfers ask for it.
    [[nodiscard]] Group &world() const { return world_; }

    [[nodiscard]] std::shared_ptr<Group> at(int id) const
    {
        const Lock lock(mutex_);
        const auto index = static_cast<size_t>(id);
        if (index >= groups_.size() || !groups_[index]) {
            fail("group %d was never created, or was freed", id);
        }
        return groups_[index];
    }

    // Returns its number.
    int add(std::shared_ptr<Group> group)
    {
        const Lock lock(mutex_);
        auto slot = std::find(groups_.begin(), groups_.end(), nullptr);
        if (slot == groups_.end()) slot = groups_.emplace(slot);
        *slot = std::move(group);
        return static_cast<int>(slot - groups_.begin());
    }

    void remove(int id)
    {
        if (id == world_group) fail("the world group cannot be freed");
        const std::shared_ptr<Group> removed = at(id); // Calls MPI as it goes, after the lock.
        const Lock lock(mutex_);
        groups_[static_cast<size_t>(id)].reset();
    }

private:
    Group &world_;
    mutable Mutex mutex_;
    std::vector<std::shared_ptr<Group>> groups_ GUARDED_BY(mutex_);
};

} // namespace ofishim::armci
