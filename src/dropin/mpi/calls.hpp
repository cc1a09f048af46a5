// The drop-in's MPI functions, and the originals that serve whatever is not ours.
#pragma once

#include "preload/mpi_calls.h"

#include <mpi.h>

#if MPI_VERSION >= 4
#define SERVED_CALLS(X)                                                                            \
    MPI_WINDOW_MAKERS(X)                                                                           \
    MPI_SPAWNERS(X) MPI_WINDOW_USERS(X) MPI_LARGE_WINDOW_MAKERS(X) MPI_LARGE_WINDOW_USERS(X)
#else
#define SERVED_CALLS(X) MPI_WINDOW_MAKERS(X) MPI_SPAWNERS(X) MPI_WINDOW_USERS(X)
#endif

namespace ofishim::mpi {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define DECLARE_SERVED(name, count) decltype(PMPI_##name) name;
SERVED_CALLS(DECLARE_SERVED)

// Corrects what the MPI has just given a Fortran caller of MPI_WIN_GET_ATTR.
void fortran_attribute(const int *window, const int *key, MPI_Aint *value);

// Calling those by their PMPI_ names would lead back to us.
struct Originals {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define DECLARE_ORIGINAL(name, count) decltype(&PMPI_##name) name;
    SERVED_CALLS(DECLARE_ORIGINAL)
};
inline Originals original;

} // namespace ofishim::mpi
