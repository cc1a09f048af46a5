// Stands in for ComEx, which Debian does not ship: enough of it to link client.c.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef TRAIT
#define TRAIT comex_malloc
#endif

MPI_Comm ARMCI_COMM_WORLD;

#define FUNCTION(name)                                                                             \
    int name(void)                                                                                 \
    {                                                                                              \
        (void)fprintf(stderr, "Received an Error in Communication: own " #name "\n");              \
        exit(MPI_Finalize() + 3);                                                                  \
    }
#define PROFILED(name)                                                                             \
    FUNCTION(PARMCI_##name) __attribute__((weak, alias("PARMCI_" #name))) int ARMCI_##name(void);

PROFILED(Init)
PROFILED(Malloc)
PROFILED(Put)
PROFILED(Barrier)
PROFILED(Finalize)
FUNCTION(ARMCI_Novelty)
FUNCTION(TRAIT)
#ifdef PROGRESS_RANKS
const char placement_variable[] = "GA_PROGRESS_RANKS_DISTRIBUTION_PACKED";
PROFILED(Init_mpi_comm)
#endif
#ifdef OLDER
FUNCTION(armci_group_comm)
FUNCTION(armci_msg_nproc)
FUNCTION(dassertp_fail)
#endif
#ifdef TWO_SIDED
FUNCTION(comex_make_progress)
#endif
