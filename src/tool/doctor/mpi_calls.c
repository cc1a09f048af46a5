#include "tool/doctor/mpi_calls.h"

#include <mpi.h>
#include <stddef.h>

static void start(int *rank, int *size)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
}

static void send_to(int rank, const void *bytes, int length)
{
    MPI_Send(bytes, length, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
}

static int probe(int rank)
{
    int found = 0;
    int length = -1;
    MPI_Status status;
    MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &found, &status);
    if (found) MPI_Get_count(&status, MPI_BYTE, &length);
    return length;
}

static void receive(int rank, void *bytes, int length)
{
    MPI_Recv(bytes, length, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void finish(void)
{
    MPI_Finalize();
}

static void abort_job(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

__attribute__((visibility("default"))) const struct mpi_calls ofishim_doctor_mpi_calls = {
    start, send_to, probe, receive, finish, abort_job};
