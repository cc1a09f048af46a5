/* An ARMCI job with one array, and a case as ARMCI calls. It is compiled with each program, since
 * the two ARMCI ABIs differ. Only ARMCI's own collectives are used: a runtime may keep ranks of
 * MPI_COMM_WORLD to itself.
 */
#pragma once

#include "cases.h"
#include "report.h"

#include <armci.h>
#include <message.h>
#include <mpi.h>

static struct {
    int rank, size, target;
    double *local;  /* Private memory. */
    double *mine;   /* This rank's part of the array. */
    double *remote; /* The target's part. */
    void **bases;
    void *from[PIECES], *to[PIECES];
    long fetched;
} job;

static inline void start_mpi(int *argc, char ***argv)
{
    const int level = getenv("BENCH_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided = 0;
    MPI_Init_thread(argc, argv, level, &provided);
}

static inline void aim_at(int target)
{
    require(job.size > 1 && target < job.size, "two ranks");
    job.target = target;
    job.remote = job.bases[target];
    for (size_t i = 0; i < PIECES; i++) {
        job.from[i] = job.local + scatter_offset(i);
        job.to[i] = job.remote + scatter_offset(i);
    }
}

static inline void open_job(int words)
{
    ARMCI_Init();
    job.rank = armci_msg_me();
    job.size = armci_msg_nproc();
    job.bases = (void **)calloc((size_t)job.size, sizeof *job.bases);
    require(job.bases != NULL && ARMCI_Malloc(job.bases, (long)words * WORD) == 0, "its array");
    job.mine = job.bases[job.rank];
    job.local = malloc((size_t)words * WORD);
    require(job.local != NULL, "its buffer");
}

static inline void close_job(void)
{
    if (job.rank == 0) report_libfabric();
    ARMCI_Free(job.mine);
    ARMCI_Finalize();
    MPI_Finalize();
    free(job.local);
    free((void *)job.bases);
}

/* Ranks are placed in blocks, so on two hosts this one is on the other. */
static inline int opposite_rank(void)
{
    return (job.rank + job.size / 2) % job.size;
}

static inline long sum_over_ranks(long value)
{
    armci_msg_lgop(&value, 1, "+");
    return value;
}

static inline double mean_over_ranks(double value)
{
    armci_msg_dgop(&value, 1, "+");
    return value / job.size;
}

static inline double max_over_ranks(double value)
{
    armci_msg_dgop(&value, 1, "max");
    return value;
}

/* Puts and accumulates are timed through ARMCI_Fence. */
static inline void issue(const void *subject)
{
    static double one = 1.0;
    const Case *c = subject;
    int stride = c->stride * WORD;
    int count[2] = {c->width * WORD, c->rows};
    const int levels = c->rows > 1;
    armci_giov_t scatter = {
        .src_ptr_array = job.from, .dst_ptr_array = job.to, .ptr_array_len = PIECES, .bytes = WORD};
    switch (c->kind) {
    case GET:
        ARMCI_GetS(job.remote, &stride, job.local, &stride, count, levels, job.target);
        return;
    case FETCH_ADD:
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &job.fetched, job.remote, 1, job.target);
        return;
    case PUT: ARMCI_PutS(job.local, &stride, job.remote, &stride, count, levels, job.target); break;
    case ACC:
        ARMCI_AccS(ARMCI_ACC_DBL, &one, job.local, &stride, job.remote, &stride, count, levels,
                   job.target);
        break;
    case ACC_SCATTER: ARMCI_AccV(ARMCI_ACC_DBL, &one, &scatter, 1, job.target); break;
    case PUT_BURST:
        for (size_t i = 0; i < PIECES; i++) {
            ARMCI_Put(job.local + i * LD, job.remote + i * LD, WORD, job.target);
        }
        break;
    }
    ARMCI_Fence(job.target);
}

/* Collective. Fills the case's source and clears its destination, on the ranks that hold them. */
static inline void prepare(const Case *c, bool origin, bool target)
{
    if (origin) (c->kind == GET ? clear_destination : fill_source)(c, job.local);
    if (target) (c->kind == GET ? fill_source : clear_destination)(c, job.mine);
    ARMCI_Barrier();
}

/* Collective, so that no figure is printed until every rank has found its data right. */
static inline void verify(const Case *c, bool origin, bool target, long calls)
{
    if (c->kind == FETCH_ADD) {
        require_data(!target || *(const long *)job.mine == calls, c->name);
    } else if (c->kind == GET ? origin : target) {
        check_destination(c, c->kind == GET ? job.local : job.mine, calls);
    }
    ARMCI_Barrier();
}

/* Collective. Every rank accumulates a mebibyte to its opposite and reads it back. */
static inline void exchange_with_opposite(void)
{
    Case c = {.name = "exchange", .rows = 1, .width = MIB / WORD, .words = MIB / WORD};
    aim_at(opposite_rank());
    c.kind = ACC;
    prepare(&c, true, true);
    issue(&c);
    c.kind = GET;
    clear_destination(&c, job.local);
    issue(&c);
    verify(&c, true, true, 1);
    if (job.rank == 0) report_payload(2.0 * MIB * job.size);
}
