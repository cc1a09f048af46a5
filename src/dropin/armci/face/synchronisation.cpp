// ARMCI's waits, fences and mutexes.
#include "dropin/armci/core/collectives.hpp"
#include "dropin/armci/core/completion.hpp"
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

int PARMCI_Wait(armci_hdl_t *handle)
{
    Handle(handle).wait();
    return 0;
}
PROFILED(Wait);

int PARMCI_Test(armci_hdl_t *handle)
{
    return Handle(handle).is_pending() ? 1 : 0;
}
PROFILED(Test);

void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    Handle(handle).make_aggregate();
}

void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    Handle(handle).end_aggregate();
}

int PARMCI_WaitProc(int proc)
{
    wait_peer(proc);
    return 0;
}
PROFILED(WaitProc);

int PARMCI_WaitAll()
{
    wait_all();
    return 0;
}
PROFILED(WaitAll);

void PARMCI_Fence(int proc)
{
    fence_peer(proc);
}
PROFILED(Fence);

void PARMCI_AllFence()
{
    fence_all();
}
PROFILED(AllFence);

void PARMCI_Barrier()
{
    barrier(*session().implied_group());
}
PROFILED(Barrier);

int PARMCI_Create_mutexes(int count)
{
    session().create_mutexes(count);
    return 0;
}
PROFILED(Create_mutexes);

int PARMCI_Destroy_mutexes()
{
    session().destroy_mutexes();
    return 0;
}
PROFILED(Destroy_mutexes);

void PARMCI_Lock(int mutex, int proc)
{
    session().mutexes().lock(mutex, proc);
}
PROFILED(Lock);

void PARMCI_Unlock(int mutex, int proc)
{
    session().mutexes().release(mutex, proc);
}
PROFILED(Unlock);
