/* What an ARMCI library adds to an MPI rank: the time to start and make one array, and the memory
 * that it holds once it has moved data.
 */
#include "armci_job.h"

int main(int argc, char **argv)
{
    int launched = 0;
    start_mpi(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &launched);
    MPI_Barrier(MPI_COMM_WORLD);
    const double resident_before = resident_bytes();
    const double start = now();
    open_job(MIB / WORD);
    ARMCI_Barrier();
    const double seconds = max_over_ranks(now() - start);

    exchange_with_opposite();
    const double own_data = 2.0 * MIB; /* The array and the local buffer. */
    const double bytes = mean_over_ranks(resident_bytes() - resident_before - own_data);
    if (job.rank == 0) {
        report("ranks", job.size, "ranks");
        report("start", seconds * 1e3, "ms");
        /* What a spare rank holds cannot be seen from here. */
        if (job.size == launched) report("memory", bytes / MIB, "MiB");
    }
    close_job();
    return 0;
}
