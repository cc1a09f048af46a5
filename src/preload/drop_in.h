// Loads the drop-in that fits this process's MPI, and ends the job through it when that must be.
#pragma once

#include "preload/obstacle.h"
#include "preload/recognise.h"

// `library` is the path of the library that holds ARMCI, or empty for the program.
bool load_drop_in(const char *library, enum armci_abi abi, struct symbol_source *drop_in,
                  struct obstacle *obstacle);

// Ends the whole job, and prints `message` once however many ranks call this.
__attribute__((noreturn)) void stop_job(const char *library, const char *message);

// Gives the MPI drop-in's finder, for the MPI that has that function, or NULL.
void *load_mpi_drop_in(const void *mpi_function, struct obstacle *obstacle);

// Whether the one-sided MPI calls of that library, or of the program, will be served.
bool can_serve_through_mpi(const char *library);
