/* What any runtime pays before it can use libfabric: dlopen, and one fi_getinfo. */
#include "report.h"
#include "timing.h"

#include <dlfcn.h>
#include <mpi.h>
#include <rdma/fabric.h>
#include <stdio.h>

static int fail(const char *cause)
{
    fprintf(stderr, "plain_load: %s\n", cause);
    return MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    void *library = dlopen("libfabric.so.1", RTLD_LAZY);
    if (!library) return fail(dlerror());
    __typeof__(fi_getinfo) *getinfo = NULL;
    *(void **)&getinfo = dlsym(library, "fi_getinfo");
    struct fi_info *offers = NULL;
    if (!getinfo || getinfo(FI_VERSION(1, 9), NULL, NULL, 0, NULL, &offers) != 0)
        return fail("fi_getinfo offers nothing");
    double seconds = now() - start;

    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) report("load_and_list", seconds * 1e3, "ms");
    MPI_Finalize();
    return 0;
}
