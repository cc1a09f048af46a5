// The settings that are on unless the user turns them off, for code that lacks the library's
// reader. A value that is not valid counts as on, and the library then reports it.
#pragma once

#include <stdbool.h>

bool is_switched_off(const char *variable);

static inline bool is_mpi_drop_in_wanted(void)
{
    return !is_switched_off("OFISHIM_MPI");
}
