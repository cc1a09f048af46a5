// Either every rank of a job runs on ofishim, or the job stops with one message.
#pragma once

#include <mpi.h>

namespace ofishim::armci {

MPI_Comm duplicate(MPI_Comm comm);

// Returns a copy of `comm` once all its ranks have shown that they run on a drop-in of the same
// `abi`. It must be ARMCI_Init's first use of `comm`, since ComEx and ARMCI-MPI begin by copying it
// too.
MPI_Comm require_all_served(MPI_Comm comm, int abi);

} // namespace ofishim::armci
