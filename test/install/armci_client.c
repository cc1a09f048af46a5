// The least ARMCI program, for either ABI.
#include <mpi.h>

#include <armci.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *bases[1];
    int sent = 42;
    int fetched = 0;
    MPI_Init(&argc, &argv);
    ARMCI_Init();
    ARMCI_Malloc(bases, sizeof sent);
    ARMCI_Put(&sent, bases[0], sizeof sent, 0);
    ARMCI_Get(bases[0], &fetched, sizeof fetched, 0);
    printf("got %d\n", fetched);
    ARMCI_Free(bases[0]);
    ARMCI_Finalize();
    return MPI_Finalize();
}
