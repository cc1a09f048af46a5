/* The provider's own share of what armci_startup measures: one endpoint, one partner, and a
 * mebibyte each way. libfabric is already loaded when the measurement starts.
 */
#include "bare_fabric.h"
#include "report.h"
#include "timing.h"

#include <mpi.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    memset(window, 1, sizeof window);
    MPI_Barrier(MPI_COMM_WORLD);
    const double resident_before = resident_bytes();
    const double start = now();
    open_endpoint(native_tcp_provider(), true);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = now() - start;

    perform(WRITE, WINDOW_BYTES);
    perform(READ, WINDOW_BYTES);
    poll_until_all_arrive();
    double bytes = resident_bytes() - resident_before;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        report("start", seconds * 1e3, "ms");
        report("memory", bytes / size / (1 << 20), "MiB");
        report_payload(2.0 * WINDOW_BYTES * size);
    }
    close_endpoint();
    MPI_Finalize();
    return 0;
}
