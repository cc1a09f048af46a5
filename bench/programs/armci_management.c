/* What a Global Arrays job does between its transfers: barriers, reductions, broadcasts, making
 * arrays, and locks. Every rank takes part, and a figure is the median of rank 0's batches.
 */
#include "armci_job.h"

#include <string.h>

enum { WORDS = MIB / WORD };
static const double batch_seconds = 0.015;

static int next;
static void **made;

/* As ga_sync does it, after a put if `words` is not 0. */
static void sync_all(int words)
{
    static double stamp;
    stamp++;
    if (words != 0) ARMCI_Put(&stamp, job.bases[next], WORD, next);
    ARMCI_AllFence();
    armci_msg_barrier();
    if (words != 0) require_data(*(volatile double *)job.mine >= stamp, "sync");
}

static void sum(int words)
{
    double *values = job.local;
    values[0] = values[words - 1] = job.rank + 1;
    armci_msg_dgop(values, words, "+");
    require_data(2 * values[0] == job.size * (job.size + 1) && values[words - 1] == values[0],
                 "sum");
}

static void broadcast(int words)
{
    static int round;
    double *values = job.local;
    const int root = ++round % job.size;
    values[0] = values[words - 1] = job.rank == root ? round : 0;
    armci_msg_brdcst(values, words * WORD, root);
    require_data(values[0] == round && values[words - 1] == round, "broadcast");
}

/* As ga_create, ga_zero, a read of a neighbour's part and ga_destroy do it. */
static void array(int words)
{
    require(ARMCI_Malloc(made, (long)words * WORD) == 0, "an array");
    memset(made[job.rank], 1, (size_t)words * WORD);
    sync_all(0);
    ARMCI_Get(made[next], job.local, words < WORDS ? words * WORD : MIB, next);
    require_data(*(char *)job.local == 1, "array");
    job.local[0] = 0;
    sync_all(0);
    ARMCI_Free(made[job.rank]);
}

static void lock(int words)
{
    (void)words;
    ARMCI_Lock(0, next);
    ARMCI_Unlock(0, next);
}

typedef struct {
    const char *name;
    void (*step)(int words);
    int words;
} Chore;

static double time_calls(const Chore *chore, long calls)
{
    sync_all(0);
    const double start = now();
    for (long call = 0; call < calls; call++) chore->step(chore->words);
    double seconds = now() - start;
    armci_msg_brdcst(&seconds, sizeof seconds, 0);
    return seconds;
}

static void run(const Chore *chore)
{
    double seconds[MOST_BATCHES];
    long calls = 2;
    memset(job.local, 0, MIB);
    while (time_calls(chore, calls) < batch_seconds) calls *= 2;
    for (int i = 0; i < MOST_BATCHES; i++) seconds[i] = time_calls(chore, calls) / (double)calls;
    if (job.rank == 0) report_time(chore->name, median(seconds, MOST_BATCHES));
}

int main(int argc, char **argv)
{
    static const Chore chores[] = {{"sync", sync_all, 0},
                                   {"put_and_sync", sync_all, 1},
                                   {"sum_8B", sum, 1},
                                   {"sum_8KiB", sum, 1024},
                                   {"sum_1MiB", sum, WORDS},
                                   {"broadcast_8B", broadcast, 1},
                                   {"broadcast_1MiB", broadcast, WORDS},
                                   {"array_4KiB", array, 512},
                                   {"array_256KiB", array, WORDS / 4},
                                   {"array_16MiB", array, 16 * WORDS},
                                   {"lock", lock, 0}};
    start_mpi(&argc, &argv);
    open_job(WORDS);
    next = (job.rank + 1) % job.size;
    made = (void **)calloc((size_t)job.size, sizeof *made);
    *job.mine = 0;
    ARMCI_Create_mutexes(1);
    for (size_t i = 0; i < sizeof chores / sizeof *chores; i++) {
        if (wanted(chores[i].name)) run(&chores[i]);
    }
    ARMCI_Destroy_mutexes();
    free((void *)made);
    close_job();
    return 0;
}
