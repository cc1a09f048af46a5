// The program's handle for a window of ours, which keeps its name, info, attributes and error
// handler. It is an empty window of one rank, or a handle of our own if the MPI cannot make that.
#pragma once

#include "dropin/mpi/calls.hpp"

namespace ofishim::mpi {

MPI_Win make_stand_in(MPI_Info info);
// As MPI_Win_free does, it runs the callbacks of the attributes.
int free_stand_in(MPI_Win *place);

} // namespace ofishim::mpi
