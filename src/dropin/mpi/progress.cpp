#include "dropin/mpi/progress.hpp"

#include "dropin/mpi/hook.hpp"

#include <mpi.h>

namespace ofishim::mpi {

// Testing a request that only we can complete always turns the engine. A probe does not if it finds
// a message, nor in MPICH if its communicator has one rank.
void let_mpi_progress(void * /*unused*/)
{
    const auto describe = [](void *, MPI_Status *) -> int { return MPI_SUCCESS; };
    const auto release = [](void *) -> int { return MPI_SUCCESS; };
    const auto cancel = [](void *, int) -> int { return MPI_SUCCESS; };
    renew_hook();
    MPI_Request request = MPI_REQUEST_NULL;
    if (PMPI_Grequest_start(describe, release, cancel, nullptr, &request) != MPI_SUCCESS) return;
    int done = 0;
    PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
    PMPI_Grequest_complete(request);
    PMPI_Request_free(&request);
}

} // namespace ofishim::mpi
