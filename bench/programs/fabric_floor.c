/* What bare libfabric costs between two ranks: the floor under any library built on it.
 *
 *   mpirun -n 2 fabric_floor [polling|busy [PROVIDER]]
 *   fabric_floor describe
 *
 * Rank 1 polls; with "busy" its main thread computes while a second thread sleeps in fi_cq_sread.
 * Figures are medians, or means when busy. The provider is native TCP unless another is named.
 */
#include "bare_fabric.h"
#include "report.h"
#include "timing.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { SAMPLES = 401 };

static bool busy;

static void measure(const char *name, Operation operation, size_t bytes)
{
    double seconds[SAMPLES];
    double mean = 0;
    perform(operation, bytes);
    for (int i = 0; i < SAMPLES; i++) {
        const double start = MPI_Wtime();
        perform(operation, bytes);
        seconds[i] = MPI_Wtime() - start;
        mean += seconds[i] / SAMPLES;
    }
    char row[32];
    (void)snprintf(row, sizeof row, "%s%s", busy ? "busy_" : "", name);
    report_time(row, busy ? mean : median(seconds, SAMPLES));
    report_payload((double)bytes * (SAMPLES + 1));
}

static void drive(void)
{
    measure("write_8B", WRITE, 8);
    measure("read_8B", READ, 8);
    measure("request_8B", REQUEST, 8);
    measure("request_8KB", REQUEST, 8000);
    measure("request_32KiB", REQUEST, 32768);
    measure("write_32KiB", WRITE, 32768);
    measure("write_1MiB", WRITE, WINDOW_BYTES);
    memset(window, 0, sizeof window);
    measure("read_1MiB", READ, WINDOW_BYTES);
    for (size_t i = 0; i < sizeof window; i++) require_data(window[i] == 1, "read_1MiB");
    perform(REQUEST, 0);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "polling";
    const char *provider = argc > 2 ? argv[2] : native_tcp_provider();
    if (strcmp(mode, "describe") == 0) {
        printf("#version %u.%u\n", FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
        report_note("provider", provider);
        report_libfabric();
        return 0;
    }
    busy = strcmp(mode, "busy") == 0;
    require(busy || strcmp(mode, "polling") == 0, "one of polling, busy and describe");

    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memset(window, 1, sizeof window);
    open_endpoint(provider, busy && rank != 0);
    if (rank == 0) {
        drive();
    } else {
        serve_requests(busy);
    }
    close_endpoint();
    MPI_Finalize();
    return 0;
}
