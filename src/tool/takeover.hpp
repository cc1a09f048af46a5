// What the preloaded library would do with a program's ARMCI.
#pragma once

#include "tool/finding.hpp"
#include "tool/program.hpp"

namespace ofishim::tool {

// That a takeover would serve the program, or why not.
Finding examine_takeover(const Armci &armci, const Mpi &mpi);

// A fault if no drop-in of this installation fits that MPI.
std::optional<Finding> mpi_obstacle(const Mpi &mpi);

// With the flags to relink in place of the preloaded library's advice to ask for them.
Finding to_finding(const obstacle &obstacle, const Armci &armci, const Mpi &mpi);
std::string relink_advice(const Armci &armci, const Mpi &mpi);

// Whether the MPI drop-in can serve a program that makes windows.
Finding examine_mpi_windows(const Mpi &mpi);

} // namespace ofishim::tool
