// Lists the ranks of MPI_COMM_WORLD that ARMCI runs on. With an argument, it chooses ARMCI's
// communicator itself, and so is handed back the progress ranks.
#include <mpi.h>
#include <stdio.h>

int ARMCI_Init(void), ARMCI_Init_mpi_comm(MPI_Comm);
void ARMCI_Finalize(void);
extern MPI_Comm ARMCI_COMM_WORLD;

static void list(const char *title, MPI_Comm comm, int is_listed)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    unsigned ranks = (unsigned)is_listed << rank;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_UNSIGNED, MPI_BOR, comm);
    if (rank != 0) return;
    printf("%s:", title);
    for (unsigned other = 0; ranks >> other != 0; ++other)
        if ((ranks >> other & 1) != 0) printf(" %u", other);
    printf("\n");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int computes = argc > 1 ? ARMCI_Init_mpi_comm(MPI_COMM_WORLD) : ARMCI_Init() == 0;
    if (computes) {
        list("computing", ARMCI_COMM_WORLD, 1);
        ARMCI_Finalize();
    }
    if (argc > 1) list("handed back", MPI_COMM_WORLD, !computes);
    return MPI_Finalize();
}
