// OpenCoarrays reads the buffers of some of its MPI_Gets before it completes them. That works on an
// MPI whose gets are copies, so in a process that holds it our gets are complete when they return.
// It unlocks after each get anyway, and so loses nothing.
#pragma once

#include <atomic>

namespace ofishim::mpi {

inline std::atomic<bool> gets_must_block = false;

// Sets gets_must_block. OpenCoarrays makes a dynamic window before its first get.
void look_for_opencoarrays();

} // namespace ofishim::mpi
