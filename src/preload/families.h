// The families of MPIs. The members of one share an ABI, and so a folder of drop-ins.
#pragma once

#include "preload/symbol_source.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

// NOLINTBEGIN(modernize-*)
struct mpi_family {
    const char *folder; // In lib/ofishim.
    const char *name;
    const char *file_pattern; // What its library is called; or null.
    const char *marker;       // A symbol of its ABI that the others lack; or null.
};

enum { FAMILY_STANDARD_ABI, FAMILY_OPEN_MPI, FAMILY_MPICH, FAMILY_COUNT };

// The first that fits counts. The members of the MPICH ABI initiative all have version 12:
// libmpi.so.12 of MPICH, Intel MPI and MVAPICH, Debian's libmpich.so.12, and Cray's
// libmpi_COMPILER.so.12.
static const struct mpi_family mpi_families[FAMILY_COUNT] = {
    {"mpiabi", "the standard ABI of MPI 5", "libmpi_abi.*", NULL},
    {"openmpi", "Open MPI", NULL, "ompi_mpi_comm_world"},
    {"mpich", "MPICH", "libmpi*.so.12*", "MPIR_Dup_fn"},
};

// Of the MPI library at `path`. Null if no drop-in can fit it.
static inline const struct mpi_family *recognise_mpi(const char *path, struct symbol_source symbols)
{
    for (const struct mpi_family *family = mpi_families; family < mpi_families + FAMILY_COUNT;
         ++family) {
        if (family->file_pattern != NULL && fnmatch(family->file_pattern, basename(path), 0) == 0)
            return family;
        if (family->marker != NULL && symbols.find(symbols.library, family->marker) != NULL)
            return family;
    }
    return NULL;
}

// An MPI's own libraries, its language bindings among them, are never a program's ARMCI or a user
// of its windows.
static inline bool is_mpi_library(const char *path)
{
    return fnmatch("libmpi*", basename(path), 0) == 0;
}
// NOLINTEND(modernize-*)
