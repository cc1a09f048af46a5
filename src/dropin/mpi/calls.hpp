// The drop-in's MPI functions, and the originals that serve whatever is not ours.
#pragma once

#include "preload/mpi_calls.h"

#include <mpi.h>

#if MPI_VERSION >= 4
#define LARGE_CALLS(X) MPI_LARGE_WINDOW_MAKERS(X) MPI_LARGE_WINDOW_USERS(X)
#else
#define LARGE_CALLS(X)
#endif
// MPICH's handles are integers already.
#if defined OPEN_MPI
#define CONVERTERS(X) MPI_FORTRAN_CONVERTERS(X)
#elif defined MPICH_VERSION
#define CONVERTERS(X)
#else
#define CONVERTERS(X) MPI_INTEGER_CONVERTERS(X)
#endif
// These are for the requests that only MPICH's own waits and tests poll.
#if defined MPICH_VERSION
#define REQUEST_CALLS(X) MPI_REQUEST_OBSERVERS(X)
#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
extern "C" {
int PMPI_Request_get_status_all(int, const MPI_Request *, int *, MPI_Status *);
int PMPI_Request_get_status_any(int, const MPI_Request *, int *, int *, MPI_Status *);
int PMPI_Request_get_status_some(int, const MPI_Request *, int *, int *, MPI_Status *);
}
#endif
#else
#define REQUEST_CALLS(X)
#endif
#if MPI_VERSION < 4 && !(defined OPEN_MPI && OMPI_MAJOR_VERSION >= 5)
extern "C" int PMPI_Comm_idup_with_info(MPI_Comm, MPI_Info, MPI_Comm *, MPI_Request *);
#endif
#define SERVED_CALLS(X)                                                                            \
    MPI_WINDOW_MAKERS(X)                                                                           \
    MPI_WINDOW_PRELUDES(X)                                                                         \
    REQUEST_CALLS(X)                                                                               \
    MPI_SPAWNERS(X)                                                                                \
    MPI_CALLBACK_MAKERS(X) MPI_WINDOW_USERS(X) MPI_HANDLE_USERS(X) LARGE_CALLS(X) CONVERTERS(X)

namespace ofishim::mpi {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define DECLARE_SERVED(name, count) decltype(PMPI_##name) name;
SERVED_CALLS(DECLARE_SERVED)

// Fortran's MPI_WIN_GET_ATTR, of which `theirs` is the MPI's own.
using FortranGetter = void(const int *window, const int *key, MPI_Aint *value, int *found,
                           int *error);
void fortran_attribute(FortranGetter *theirs, const int *window, const int *key, MPI_Aint *value,
                       int *found, int *error);

// Calling those by their PMPI_ names would lead back to us.
struct Originals {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define DECLARE_ORIGINAL(name, count) decltype(&PMPI_##name) name;
    SERVED_CALLS(DECLARE_ORIGINAL)
};
inline Originals original;
// Otherwise transfers and epochs go straight to those, which spares the MPI's windows a look-up.
void intercept_accesses(bool on) noexcept;
// Any function of the MPI's library, or of one that it needs. Null if there is none.
inline void *(*find_in_mpi)(const char *name) = nullptr;

} // namespace ofishim::mpi
