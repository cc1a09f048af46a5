// Either all ranks of a new window run on ofishim, or the job stops with the cause.
#pragma once

#include <mpi.h>

namespace ofishim::mpi {

// Must be the first collective call in making a window on `comm`. A rank that is not served is
// meanwhile in its MPI's own function, which begins by duplicating `comm`; that is how it shows.
// `known` says that this rank already shares a context with all the others.
void require_all_served(MPI_Comm comm, bool known);

} // namespace ofishim::mpi
