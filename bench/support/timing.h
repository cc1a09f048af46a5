/* Clocks and batches. All of it is inline, so that the timed step is called directly. */
#pragma once

#include <stdlib.h>
#include <time.h>

enum { MOST_BATCHES = 7 };

typedef struct {
    int batches;    /* Odd, and at most MOST_BATCHES; one more runs first, to warm up. */
    double seconds; /* The least that a batch takes. */
} Pace;

typedef void (*Step)(const void *subject);

static inline double clock_seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline double now(void)
{
    return clock_seconds(CLOCK_MONOTONIC);
}

static inline void sleep_ms(long milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0) {
    }
}

static inline int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Sorts `values`. */
static inline double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

/* Seconds per call over one batch; the clock is read ever more rarely so that it costs nothing. */
__attribute__((always_inline)) static inline double time_batch(Step step, const void *subject,
                                                               double seconds, long *calls)
{
    long done = 0;
    const double start = now();
    double elapsed = 0;
    do {
        for (long chunk = done / 4 + 1; chunk > 0; chunk--, done++) step(subject);
        elapsed = now() - start;
    } while (elapsed < seconds);
    *calls += done;
    return elapsed / (double)done;
}

/* Seconds per call: the median of the batches. Adds every call made to `calls`. */
__attribute__((always_inline)) static inline double time_step(Step step, const void *subject,
                                                              Pace pace, long *calls)
{
    double seconds[MOST_BATCHES];
    time_batch(step, subject, pace.seconds, calls);
    for (int i = 0; i < pace.batches; i++) {
        seconds[i] = time_batch(step, subject, pace.seconds, calls);
    }
    return median(seconds, pace.batches);
}

/* What a busy target does. */
static inline void compute(double seconds)
{
    for (const double end = now() + seconds; now() < end;) {
    }
}

static const double computing_seconds = 0.25;

/* Seconds per call while the target computes for that long: a stalled call is counted whole. */
__attribute__((always_inline)) static inline double time_busy(Step step, const void *subject,
                                                              long *calls)
{
    long done = 0;
    sleep_ms(5);
    const double start = now();
    do {
        step(subject);
        done++;
    } while (now() - start < computing_seconds * 0.7);
    *calls += done;
    return (now() - start) / (double)done;
}
