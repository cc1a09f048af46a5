// Stands in for a shared ARMCI, which Debian does not ship. TRAIT is a function of just one of
// them.
#include <mpi.h>

#ifndef TRAIT
#define TRAIT comex_malloc
#endif

void TRAIT(void) {}

int ARMCI_Init(void)
{
    return MPI_Init(0, 0);
}

int ARMCI_Malloc(void)
{
    return MPI_Finalize();
}
