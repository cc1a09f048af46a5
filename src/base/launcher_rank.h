// The rank that a launcher has given this process. It is C, for the preloaded library's sake.
#pragma once

#include <stdlib.h>

// -1 unless the variable starts with a digit.
static inline long launcher_number(const char *variable)
{
    const char *text = getenv(variable);
    return text != NULL && *text >= '0' && *text <= '9' ? strtol(text, NULL, 10) : -1;
}

// This process's rank, or -1 if no launcher started it.
static inline long launcher_rank(void)
{
    // Slurm's comes last: under mpirun it is inherited from the batch script or from a daemon.
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                            "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "ALPS_APP_PE",
                                            "SLURM_PROCID"};
    long rank = -1;
    for (size_t i = 0; rank < 0 && i < sizeof variables / sizeof *variables; ++i)
        rank = launcher_number(variables[i]);
    return rank;
}
