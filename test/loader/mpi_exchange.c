// Two MPI ranks swap a small message and a large one.
#include <mpi.h>

#include <stdio.h>

enum { COUNT = 100000 };

int main(int argc, char **argv)
{
    static int sent[COUNT];
    static int received[COUNT];
    int rank = 0;
    int wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int other = 1 - rank;
    for (int count = 1; count <= COUNT; count += COUNT - 1) {
        for (int at = 0; at < count; ++at) sent[at] = at + count + rank;
        MPI_Sendrecv(sent, count, MPI_INT, other, 0, received, count, MPI_INT, other, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int at = 0; at < count; ++at) wrong += received[at] != at + count + other;
    }
    if (wrong == 0) printf("rank %d received it all\n", rank);
    MPI_Finalize();
    return wrong != 0;
}
