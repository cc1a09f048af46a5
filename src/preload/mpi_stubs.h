// The end of the chain of tools that wrap MPI.
#pragma once

#include <stdbool.h>

// What follows MPI_ or PMPI_, or null.
const char *function_in(const char *name);
// Whether this library exports that name in place of the MPI.
bool is_stubbed(const char *name);

// Stands in for the MPI's own definition of a function such as "Put", and calls no tool. Null if
// that function is not served.
void *last_stub(const char *function);
