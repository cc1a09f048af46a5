/* Ranks that take the same steps, equally often. */
#pragma once

#include "report.h"
#include "timing.h"

#include <mpi.h>

/* In a job of two ranks. */
static inline int other_rank(void)
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    require(size == 2, "two ranks");
    return 1 - rank;
}

/* Collective, and otherwise as time_step(). The first rank's last batch says how many calls all
 * make in the next. `pause`, unless it is null, comes before each batch. */
static inline double time_together(Step step, const void *subject, Pace pace, long *calls,
                                   void (*pause)(void))
{
    double seconds[MOST_BATCHES];
    long count = 1;
    for (int batch = -2; batch < pace.batches; batch++) {
        if (pause != NULL) {
            pause();
            step(subject);
            ++*calls;
        }
        const double start = now();
        for (long i = 0; i < count; i++) step(subject);
        const double each = (now() - start) / (double)count;
        if (batch >= 0) seconds[batch] = each;
        *calls += count;
        count = (long)(pace.seconds / (each + 1e-8)) + 1;
        MPI_Bcast(&count, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    }
    return median(seconds, pace.batches);
}
