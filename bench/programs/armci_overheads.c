/* Costs that should stay small however large a job grows: an idle rank's processor time, a flush,
 * and finding an address among many arrays. Ranks that wait sleep in MPI, so this is only for
 * runtimes that make progress alone and keep no rank of MPI_COMM_WORLD.
 *
 *   mpirun -n N armci_overheads [idle] [flush] [lookup]
 */
#include "armci_job.h"

#include <stdio.h>
#include <string.h>

enum { IDLE_MS = 500, USED_ARRAYS = 32, FEW_ARRAYS = 64, MANY_ARRAYS = 4096, ARRAY_WORDS = 512 };
static const Pace pace = {MOST_BATCHES, 0.01};

/* A barrier that leaves the cores to the rank that is being timed. */
static void sleep_until_all_arrive(void)
{
    MPI_Request barrier = MPI_REQUEST_NULL;
    int over = 0;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    while (MPI_Test(&barrier, &over, MPI_STATUS_IGNORE) == MPI_SUCCESS && !over) sleep_ms(20);
}

static void measure_idle(void)
{
    const double start = now();
    const double used_before = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    sleep_ms(IDLE_MS);
    const double used = clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - used_before;
    const double share = max_over_ranks(used / (now() - start));
    if (job.rank == 0) report("idle", 100 * share, "%");
}

static void put_and_flush_all(const void *unused)
{
    (void)unused;
    job.local[0] += 1;
    ARMCI_Put(job.local, job.remote, WORD, job.target);
    ARMCI_AllFence();
}

static void measure_flush(void)
{
    long calls = 0;
    double seconds = 0;
    job.local[0] = 0;
    sleep_until_all_arrive();
    if (job.rank == 0) {
        sleep_ms(50); /* Until the others have left that barrier too. */
        seconds = time_step(put_and_flush_all, NULL, pace, &calls);
    }
    sleep_until_all_arrive();
    calls = sum_over_ranks(calls);
    require_data(job.rank != job.size / 2 || job.mine[0] == (double)calls, "flush");
    ARMCI_Barrier();
    if (job.rank != 0) return;
    report_time("flush", seconds);
    report_payload((double)calls * WORD);
}

/* Each get is from another array than the last, which defeats a cache of the last one found. */
static void get_from_each(const void *places)
{
    for (int i = 0; i < USED_ARRAYS; i++) {
        ARMCI_Get(((double *const *)places)[i], &job.local[i], WORD, job.target);
    }
}

typedef struct {
    double *mine, *remote;
} Array;

/* As many words are read among few arrays as among many, so that only the search grows. */
static void time_lookup(const Array *arrays, int live)
{
    double *places[USED_ARRAYS];
    const int spacing = live / USED_ARRAYS;
    for (int i = 0; i < USED_ARRAYS; i++) {
        const int slot = i * 13 % USED_ARRAYS; /* Out of order, and in different cache sets. */
        const Array *array = &arrays[slot * spacing + i % spacing];
        const int word = i * (ARRAY_WORDS / USED_ARRAYS);
        array->mine[word] = live + i;
        places[i] = array->remote + word;
    }
    ARMCI_Barrier();
    if (job.rank == 0) {
        char name[32];
        long calls = 0;
        (void)snprintf(name, sizeof name, "lookup_%d", live);
        const double seconds = time_step(get_from_each, (const void *)places, pace, &calls);
        for (int i = 0; i < USED_ARRAYS; i++) require_data(job.local[i] == live + i, name);
        report_time(name, seconds / USED_ARRAYS);
    }
    ARMCI_Barrier();
}

static void measure_lookup(void)
{
    static Array arrays[MANY_ARRAYS];
    int live = 0;
    for (int goal = FEW_ARRAYS; goal <= MANY_ARRAYS; goal *= 4) {
        for (; live < goal; live++) {
            require(ARMCI_Malloc(job.bases, (long)ARRAY_WORDS * WORD) == 0, "thousands of arrays");
            arrays[live] = (Array){job.bases[job.rank], job.bases[job.target]};
        }
        time_lookup(arrays, live);
    }
    while (live > 0) ARMCI_Free(arrays[--live].mine);
}

int main(int argc, char **argv)
{
    start_mpi(&argc, &argv);
    open_job(MIB / WORD);
    exchange_with_opposite();
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "idle") == 0) {
            measure_idle();
        } else if (strcmp(argv[i], "flush") == 0) {
            measure_flush();
        } else {
            require(strcmp(argv[i], "lookup") == 0, "one of idle, flush and lookup");
            measure_lookup();
        }
    }
    close_job();
    return 0;
}
