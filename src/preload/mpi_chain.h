// Tells the MPI from the tools that wrap it, among the files that come after this library.
#pragma once

#include <stdbool.h>

// The MPI's own definition, or null.
void *find_in_mpi(const char *name);
// The next definition, if that is a tool's, and otherwise null.
void *find_in_tool(const char *name);

bool is_in_mpi(const void *function);
// Whether it is in the MPI that a lookup in that handle finds.
bool is_mpi_of(void *scope, const void *function);
// Whether it is in an MPI that is in the global scope only because the drop-in needs it there.
bool is_in_promoted_mpi(const void *function);
