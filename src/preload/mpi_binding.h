// This library exports MPI's names to every process, and the loader binds all callers to them. Here
// each caller gets back what it would have found without us, unless that is a function to serve.
#pragma once

#include <stdbool.h>

// Corrects the references of the file that holds `address`, which is relocated and has yet to run.
// The first call corrects those of all the files that the process started with.
void rebind_mpi_names(const void *address);

// What code at `caller` is to get for a name in place of `found`, the first definition in the
// global scope. A null `caller` stands for one that sees only that scope. The result may be null.
void *binding_for(const char *name, void *found, const void *caller);

bool is_own_export(const void *function);
