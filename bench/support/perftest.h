/* The tests of ucx_perftest that plain_perftest runs and that ofishim_perftest imitates. */
#pragma once

#include "report.h"

enum { PERFTEST_WINDOW = 64, PERFTEST_LARGEST = 1 << 20, MOST_PERFTESTS = 16 };

typedef enum { TAG_LATENCY, TAG_STREAM, PUT_LATENCY, PUT_STREAM, GET, FETCH_ADD } PerftestKind;

typedef struct {
    RowName name;
    const char *test; /* As ucx_perftest's -t has it. */
    size_t bytes;
    PerftestKind kind;
    int window; /* Operations under way at once. */
    long warm_up, iterations;
} Perftest;

/* Collective. Fills `tests` with those that are wanted, and returns their number. */
int list_perftests(Perftest tests[MOST_PERFTESTS]);
