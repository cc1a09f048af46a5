// Whether MPI's one-sided calls are to be served.
#pragma once

#include "preload/elf_image.h"

// OFISHIM_MPI. A value that is not valid counts as on, and the library then reports it.
bool is_mpi_drop_in_wanted(void);

// Whether the file reaches remote memory through MPI's windows.
bool uses_mpi_windows(const struct elf_image *image);
