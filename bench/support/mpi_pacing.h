/* Timing a row in batches, between which the rival has its turn. Each adds its calls to `calls`. */
#pragma once

#include "mpi_rival.h"
#include "mpi_row.h"
#include "together.h"

#include <pthread.h>

enum { THREADS = 4, CROWD_BATCHES = 3 };
/* Many of the scheduler's slices, since a crowd may outnumber the cores. */
static const double crowd_seconds = 0.08;

/* Collective. `origin` is null on the ranks that wait. An untimed call refills the caches. */
static inline double time_alone(const Origin *origin, bool sleeps, Pace pace, long *calls)
{
    double seconds[MOST_BATCHES + 1] = {0};
    for (int i = 0; i <= pace.batches; i++) {
        pass_turn();
        if (sleeps) sleep_ms((long)(1500 * pace.seconds));
        if (origin == NULL) continue;
        origin->row->step(origin);
        ++*calls;
        seconds[i] = time_batch(origin->row->step, origin, pace.seconds, calls);
    }
    return median(seconds + 1, pace.batches);
}

typedef struct {
    const Origin *origin;
    long *calls;
} Worker;

static inline void *work(void *subject)
{
    const Worker *worker = subject;
    time_batch(worker->origin->row->step, worker->origin, crowd_seconds, worker->calls);
    return NULL;
}

static inline double time_crowd_batch(const Origin *origins, int count, long *calls)
{
    pthread_t threads[THREADS];
    Worker workers[THREADS];
    const double start = now();
    for (int i = 0; i < count; i++) workers[i] = (Worker){&origins[i], &calls[i]};
    for (int i = 1; i < count; i++) {
        require(pthread_create(&threads[i], NULL, work, &workers[i]) == 0, "its threads");
    }
    if (count > 0) work(&workers[0]);
    for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    /* Ranks that share cores leave a barrier at different times: the longest view counts. */
    double seconds = now() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* Collective, also for a rank with no origins. Returns the time for the calls of all. */
static inline double time_crowd(const Origin *origins, int count, long *calls)
{
    double seconds = 0;
    for (int i = 0; i < CROWD_BATCHES; i++) {
        pass_turn();
        seconds += time_crowd_batch(origins, count, calls);
    }
    return seconds;
}
