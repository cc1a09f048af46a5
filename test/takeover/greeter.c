// Begins as MPI-TS does: it copies the world, writes to the other rank, and waits for an answer.
#include <mpi.h>
#include <stddef.h>

int main(void)
{
    enum { TAG = 27624 };
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Send(NULL, 0, MPI_CHAR, 0, TAG, comm);
    MPI_Recv(NULL, 0, MPI_CHAR, 0, TAG, comm, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
