/* Two jobs that take turns on the same cores, batch by batch. A virtual machine's cores move on its
 * host, which changes a time by up to six times, but seldom while they are kept busy.
 *
 * BENCH_TURN_FROM and BENCH_TURN_TO, with a rank's number appended, name its two FIFOs. The job
 * whose BENCH_TURN_FROM sorts first begins. A job runs on alone if it has no rival, or loses it.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    int rank, from, to;
} rival = {0, -1, -1};

static inline int open_fifo(const char *stem, int rank, int flags)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%d", stem, rank);
    return open(path, flags);
}

/* Ranks that are not bound would often wake on one core, and share it for most of a batch. */
static inline void await_turn(void)
{
    cpu_set_t allowed;
    cpu_set_t own;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int core = 0, left = rival.rank % CPU_COUNT(&allowed); left >= 0; core++) {
        if (CPU_ISSET((size_t)core, &allowed) && left-- == 0) CPU_SET((size_t)core, &own);
    }
    char token = 0;
    sched_setaffinity(0, sizeof own, &own);
    (void)!read(rival.from, &token, 1);
    sched_setaffinity(0, sizeof allowed, &allowed);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Collective. */
static inline void meet_rival(int rank)
{
    const char *from = getenv("BENCH_TURN_FROM");
    const char *to = getenv("BENCH_TURN_TO");
    rival.rank = rank;
    if (from == NULL || to == NULL) return;
    (void)signal(SIGPIPE, SIG_IGN);
    const bool begins = strcmp(from, to) < 0;
    MPI_Barrier(MPI_COMM_WORLD);
    /* Each open waits for its other end. */
    if (begins) rival.to = open_fifo(to, rank, O_WRONLY);
    rival.from = open_fifo(from, rank, O_RDONLY);
    if (begins) return;
    rival.to = open_fifo(to, rank, O_WRONLY);
    await_turn();
}

/* Collective. */
static inline void pass_turn(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    (void)!write(rival.to, "", 1);
    await_turn();
}

/* Collective. The rival times its last batch before this job ends. */
static inline void leave_rival(void)
{
    pass_turn();
    close(rival.to);
    close(rival.from);
}
