// What each launcher tells the processes that it starts. It is C, for the preloaded library's sake.
#pragma once

#include <stdlib.h>

// NOLINTBEGIN(modernize-*)
enum launcher_kind {
    LAUNCHER_OPEN_MPI,
    LAUNCHER_PMIX,
    LAUNCHER_PMI,
    LAUNCHER_SLURM,
    LAUNCHER_OTHER
};

// The names of its variables. One that it lacks is empty.
struct launcher {
    enum launcher_kind kind;
    const char *rank, *size, *rank_on_host;
};

// Slurm's comes late: under mpirun it is inherited from the batch script or from a daemon.
static const struct launcher launchers[] = {
    {LAUNCHER_OPEN_MPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK"},
    {LAUNCHER_PMIX, "PMIX_RANK", "", ""},
    {LAUNCHER_PMI, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {LAUNCHER_OTHER, "MV2_COMM_WORLD_RANK", "", ""},
    {LAUNCHER_OTHER, "PALS_RANKID", "", ""},
    {LAUNCHER_OTHER, "ALPS_APP_PE", "", ""},
    {LAUNCHER_SLURM, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
    {LAUNCHER_PMI, "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"},
};

// -1 unless the variable starts with a digit.
static inline long launcher_number(const char *variable)
{
    const char *text = getenv(variable);
    return text != NULL && *text >= '0' && *text <= '9' ? strtol(text, NULL, 10) : -1;
}

// This process's rank, or -1 if no launcher started it.
static inline long launcher_rank(void)
{
    long rank = -1;
    for (size_t i = 0; rank < 0 && i < sizeof launchers / sizeof *launchers; ++i)
        rank = launcher_number(launchers[i].rank);
    return rank;
}
// NOLINTEND(modernize-*)
