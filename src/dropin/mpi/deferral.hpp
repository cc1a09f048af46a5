// Leaves a window to the program's MPI if that would serve it faster than we do.
#pragma once

#include "dropin/mpi/agreement.hpp"
#include "dropin/mpi/window.hpp"

#include <functional>
#include <optional>

namespace ofishim::mpi {

// Both are collective, and give the same on all ranks.
bool is_faster_in_mpi(const WindowRequest &request, MPI_Comm comm, Agreement &agreement);
// `theirs` makes the window. Its result, or nothing if the MPI can make none.
std::optional<int> try_in_mpi(int flavor, MPI_Comm comm, Agreement &agreement,
                              const std::function<int()> &theirs);

} // namespace ofishim::mpi
