// Loads the drop-ins into this process, and ends the job through one when that must be.
#pragma once

#include "preload/decide.h"

// This process, as the code of `library` sees it. That is a path, or empty for the program.
struct process this_process(const char *library);

// Ends the whole job, and prints `message` once however many ranks call this.
__attribute__((noreturn)) void stop_job(const char *library, const char *message);

// Gives the MPI drop-in's finder, for the MPI that has that function, or NULL.
void *load_mpi_drop_in(const void *mpi_function, struct obstacle *obstacle);
