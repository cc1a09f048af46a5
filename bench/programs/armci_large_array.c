/* What pages cost an array of 1 GiB on rank 0: making and filling it, rank 1's first read of it,
 * and freeing it.
 */
#include "armci_job.h"

#include <sys/resource.h>

enum { STEP = MIB / WORD, STEPS = 1024 };

static double page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_minflt;
}

static void use_array(bool is_timed)
{
    const long words = (long)STEP * STEPS;
    void *parts[2];
    ARMCI_Barrier();
    const double start = now();
    require(ARMCI_Malloc(parts, job.rank == 0 ? words * WORD : WORD) == 0, "its array");
    double *array = parts[0];
    for (long i = 0; job.rank == 0 && i < words; i++) array[i] = (double)i;
    ARMCI_Barrier();
    const double filled = now();
    const double faults_before = page_faults();
    for (long at = 0; job.rank == 1 && at < words; at += STEP) {
        ARMCI_Get(array + at, job.local, STEP * WORD, 0);
        require_data(job.local[STEP - 1] == (double)(at + STEP - 1), "read");
    }
    const double faults = page_faults() - faults_before;
    ARMCI_Barrier();
    const double read = now();
    ARMCI_Free(parts[job.rank]);
    ARMCI_Barrier();
    if (job.rank == 1 && is_timed) {
        report("make_and_fill", (filled - start) * 1e3, "ms");
        report("first_read", (read - filled) * 1e3, "ms");
        report("first_read_faults", faults, "faults");
        report("free", (now() - read) * 1e3, "ms");
    }
}

int main(int argc, char **argv)
{
    start_mpi(&argc, &argv);
    open_job(STEP);
    require(job.size == 2, "two ranks");
    /* A virtual machine may first have to get its free pages back from its host. */
    use_array(false);
    use_array(true);
    close_job();
    return 0;
}
