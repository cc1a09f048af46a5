// An ARMCI job in which rank 1 is the trouble. Its argument says of which kind.
#include <armci.h>
#include <mpi.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void compute(double seconds)
{
    for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    void *bases[8];
    static char block[5000];
    MPI_Init(&argc, &argv);
    ARMCI_Init();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    ARMCI_Malloc(bases, sizeof block);
    ARMCI_Put(block, bases[(rank + 1) % size], sizeof block, (rank + 1) % size);
    ARMCI_Barrier();
    if (strcmp(argv[1], "shared_error") == 0) ARMCI_Error("no such basis set", 1);
    if (rank == 1) {
        printf("rank 1 of %d is process %d\n", size, (int)getpid());
        (void)fflush(stdout);
        compute(strcmp(argv[1], "endless") == 0 ? 60 : 0.5);
    }
    ARMCI_Barrier();
    ARMCI_Finalize();
    return MPI_Finalize();
}
