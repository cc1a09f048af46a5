// The all-gather for starting up. The MPI's nonblocking one may have every rank write to every
// other, and so open a connection for each pair.
#pragma once

#include <cstddef>
#include <mpi.h>

namespace ofishim::armci {

// Goes up a tree and down again. No other message may be under way on `comm`.
void gather_over_tree(MPI_Comm comm, const void *mine, void *all, size_t length);

} // namespace ofishim::armci
