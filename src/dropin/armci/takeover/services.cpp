// What the preloaded library, which knows no MPI, asks of a drop-in. Compiled for each ABI.
#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/original.hpp"
#include "dropin/launch.hpp"

#include <armci.h>

#include <cstring>
#include <string>

static comex_runtime replaced_runtime = RUNTIME_UNKNOWN;

comex_runtime ofishim::armci::original_runtime()
{
    return replaced_runtime;
}

ARMCI_BEGIN_DECLS

// Called for each file that is taken over. One that has only ComEx's ARMCI layer tells nothing.
void ofishim_takeover_note_runtime(comex_runtime runtime)
{
    if (runtime != RUNTIME_UNKNOWN) replaced_runtime = runtime;
}

// Ends the job with one message. Returns if MPI is not running, unless it may and can be started:
// only through MPI can every launcher be made to end the other ranks.
void ofishim_takeover_stop_job(const char *message, bool may_start_mpi)
{
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (finished != 0) return;
    if (started == 0 && (!may_start_mpi || MPI_Init(nullptr, nullptr) != MPI_SUCCESS)) return;
    const int rank = ofishim::armci::Place(MPI_COMM_WORLD).rank;
    const std::string text =
        "rank " + std::to_string(rank) + " on " + ofishim::host_name() + ": " + message;
    ofishim::armci::stop_job_once(MPI_COMM_WORLD, text.c_str());
}

// Fills the original's ARMCI_GROUP_WORLD or ARMCI_COMM_WORLD.
void ofishim_takeover_copy_world(void *place, size_t size)
{
    if (PARMCI_Initialized() == 0) return; // On a progress rank.
    ARMCI_Group group;
    ARMCI_Group_get_world(&group);
#ifdef ARMCI_MPI
    const ARMCI_Group world = group;
#else
    const MPI_Comm world = armci_group_comm(&group);
#endif
    if (size == sizeof(decltype(world))) std::memcpy(place, &world, size);
}

ARMCI_END_DECLS
