// The ARMCI calls that only ARMCI-MPI has, or that behave in its own way.
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

#include <armcix.h>

#include <utility>

using namespace ofishim::armci;

struct armcix_mutex_hdl_s : Mutexes {
    using Mutexes::Mutexes;
};

bool ofishim::armci::start(MPI_Comm comm)
{
    Session &running = *Session::start(Dialect::armci_mpi, comm);
    // GA_Initialize_comm starts ARMCI twice, and GA_Terminate stops it once.
    if (!std::exchange(running.started_by_ga_comm, false)) ++running.starts;
    return true;
}

int ofishim::armci::group_id(const ARMCI_Group *group)
{
    return static_cast<int>(required(group, "the group").id);
}

ARMCI_Group ofishim::armci::group_with_id(int id)
{
    const Group &group = *session("ARMCI_Group").group(id);
    const int size = group.rank() == Group::outside ? 0 : group.size();
    return {group.comm(), MPI_COMM_NULL, group.members().data(), id, group.rank(), size};
}

int PARMCI_Init_thread_comm(int level, MPI_Comm comm)
{
    Session::start_mpi(nullptr, nullptr, level);
    start(comm);
    return 0;
}
PROFILED(Init_thread_comm);

int PARMCI_Init_thread(int level)
{
    return PARMCI_Init_thread_comm(level, MPI_COMM_WORLD);
}
PROFILED(Init_thread);

int PARMCI_Finalize()
{
    if (state.session != nullptr && --state.session->starts == 0) Session::stop();
    return 0;
}
PROFILED(Finalize);

int ARMCI_Group_rank(ARMCI_Group *group, int *rank)
{
    required(rank, "the result") = required(group, "the group").rank;
    return group->rank == Group::outside ? 1 : 0;
}

void ARMCI_Group_size(ARMCI_Group *group, int *size)
{
    required(size, "the result") = required(group, "the group").size;
}

int ARMCI_Same_node(int proc)
{
    return proc == session().rank() ? 1 : 0;
}

void ARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
    Handle(handle).clear();
}

int PARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                 armci_hdl_t *handle)
{
    return contiguous(accumulate(type, scale), src, dst, bytes, proc, Handle(handle));
}
PROFILED(NbAcc);

// There is only one copy of the memory, so just the caller's own transfers can be outstanding.
void PARMCI_Access_begin(void * /*address*/)
{
    check(ofishim_flush_peer(state.context, session().rank()));
}
PROFILED(Access_begin);

void PARMCI_Access_end(void *address)
{
    PARMCI_Access_begin(address);
}
PROFILED(Access_end);

int ARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *group)
{
    required(group, "the new group") =
        group_with_id(session().split_group(*session().group(group_id(parent)), color, key));
    return 0;
}

int ARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *group)
{
    return ARMCIX_Group_split(parent, 0, 0, group);
}

armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group)
{
    return new armcix_mutex_hdl_s(session().group(group_id(group)), count);
}

int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t mutexes)
{
    required(mutexes, "the handle of the mutexes").destroy();
    delete mutexes;
    return 0;
}

void ARMCIX_Lock_hdl(armcix_mutex_hdl_t mutexes, int mutex, int proc)
{
    required(mutexes, "the handle of the mutexes").lock(mutex, proc);
}

int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t mutexes, int mutex, int proc)
{
    return required(mutexes, "the handle of the mutexes").try_lock(mutex, proc) ? 0 : 1;
}

void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t mutexes, int mutex, int proc)
{
    required(mutexes, "the handle of the mutexes").unlock(mutex, proc);
}

void ARMCIX_Progress()
{
    check(ofishim_progress(state.context));
}
