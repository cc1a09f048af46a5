// The program's attribute keys and error handlers for windows. MPI does not tell their functions,
// and does not know that a handle of our own uses them.
#pragma once

#include "dropin/mpi/calls.hpp"

#include <optional>

namespace ofishim::mpi {

struct Deleter {
    MPI_Win_delete_attr_function *function;
    void *state;
};

// Each is empty unless it was made through MPI's C binding.
std::optional<Deleter> deleter_of(int key);
std::optional<MPI_Win_errhandler_function *> function_of(MPI_Errhandler handler);

// Each adds a reference, which MPI_Win_free_keyval or MPI_Errhandler_free gives up.
void retain_key(int key);
void retain_handler(MPI_Errhandler handler);

} // namespace ofishim::mpi
