// Starting ARMCI, and ending the job. Each ABI has its own ARMCI_Finalize.
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

int PARMCI_Init()
{
    if (!start(MPI_COMM_WORLD)) end_progress_rank();
    return 0;
}
PROFILED(Init);

int PARMCI_Init_args(int *argc, char ***argv)
{
    Session::start_mpi(argc, argv);
    return PARMCI_Init();
}
PROFILED(Init_args);

// GA_Initialize_comm goes on only if this is not 0.
int PARMCI_Init_mpi_comm(MPI_Comm comm)
{
    if (!start(comm)) return 0;
    session().started_by_ga_comm = true;
    return 1;
}
PROFILED(Init_mpi_comm);

int PARMCI_Initialized()
{
    return state.session != nullptr ? 1 : 0;
}
PROFILED(Initialized);

// One rank calls this before it aborts, to remove what would outlive it. Nothing of ours does.
void ARMCI_Cleanup() {}

void ARMCI_Error(const char *message, int code)
{
    fail_for_caller(message, code);
}

void armci_msg_abort(int code)
{
    abort_job(code);
}
