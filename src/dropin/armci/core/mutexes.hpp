// The mutexes of a group, named by index and by their host's world rank.
#pragma once

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/group.hpp"
#include "dropin/armci/core/state.hpp"

#include <ofishim/mutex.h>

namespace ofishim::armci {

// Freeing is collective, so it is a call and no destructor. Closing the context frees what is left.
class Mutexes {
public:
    Mutexes(std::shared_ptr<Group> group, int count) : group_(std::move(group))
    {
        const ofishim_group members = group_->for_ofishim();
        const Group::Call call(*group_);
        check(ofishim_mutexes_create(state.context, &members,
                                     not_negative(count, "the count of mutexes"), &handle_),
              "ARMCI_Create_mutexes");
    }

    void destroy() const
    {
        const Group::Call call(*group_);
        check(ofishim_mutexes_free(handle_), "ARMCI_Destroy_mutexes");
    }

    void lock(int mutex, int proc) const
    {
        const MpiProgress::Turn turn(group_->mpi_progress());
        serve_peers(); // The holder of our own mutex has to reach it.
        const Access access(proc);
        check(ofishim_mutex_lock(handle_, group_->rank_of(proc), index(mutex)), "ARMCI_Lock");
    }

    [[nodiscard]] bool try_lock(int mutex, int proc) const
    {
        const ofishim_status status =
            ofishim_mutex_try_lock(handle_, group_->rank_of(proc), index(mutex));
        if (status != OFISHIM_AGAIN) check(status, "ARMCIX_Trylock_hdl");
        return status == OFISHIM_OK;
    }

    void unlock(int mutex, int proc) const
    {
        check(ofishim_mutex_unlock(handle_, group_->rank_of(proc), index(mutex)), "ARMCI_Unlock");
    }

    // Faster, but a try_lock() elsewhere may not see it yet. Only ARMCI-MPI's handles have one.
    void release(int mutex, int proc) const
    {
        serve_peers_and_bound_fences();
        check(ofishim_mutex_release(handle_, group_->rank_of(proc), index(mutex)), "ARMCI_Unlock");
    }

private:
    static size_t index(int mutex) { return not_negative(mutex, "the number of a mutex"); }

    std::shared_ptr<Group> group_;
    ofishim_mutexes *handle_ = nullptr;
};

} // namespace ofishim::armci
