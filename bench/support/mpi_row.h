/* A timed row of calls on an MPI window, and the checks of its data.
 *
 * A word that is moved holds its index at the target plus one, and a destination starts as zeros.
 */
#pragma once

#include "mpi_window.h"

/* What a call does to the data. */
typedef enum { WRITES, READS, ADDS, COUNTS, SWAPS, RAISES_PAIRS, NO_DATA } Effect;

typedef enum {
    FIRST_TO_LAST,   /* The other ranks wait in MPI_Barrier. */
    FIRST_TO_NEXT,   /* Likewise the second, which is on its host. The rest sleep. */
    FIRST_TO_BUSY,   /* The last rank computes meanwhile, without calling MPI. */
    THREADS_TO_LAST, /* Several threads of the first rank. */
    ALL_TO_LAST,
    EACH_TO_NEXT,
} Traffic;

/* A derived datatype, and where it puts each double, in ascending order. */
typedef struct {
    MPI_Datatype (*make)(void);
    int (*place)(int element);
    int count; /* Of that type in a transfer. */
} Layout;

/* The sides that have the layout. The other is contiguous. */
typedef enum { AT_TARGET, AT_ORIGIN, AT_BOTH } Sides;

typedef struct {
    const char *name;
    Step step; /* Its subject is an Origin. */
    Effect effect;
    int count; /* Of words: doubles, counters or pairs. */
    Traffic traffic;
    bool own_epoch; /* Otherwise it runs under MPI_Win_lock_all. */
    int offset;     /* Words into the target's part. */
    Sides sides;
    const Layout *layout; /* Contiguous if null. */
} Row;

/* What one thread needs for a row's calls. */
typedef struct {
    const Row *row;
    Window window;
    int target;
    MPI_Aint displacement;
    int origin_count, target_count;
    MPI_Datatype origin_type, target_type;
    MPI_Group next, previous;
    double *local;
    int last_word; /* Of those there. */
} Origin;

/* MPI_2INT, one word. Open MPI's osc pt2pt crashes on the pairs that have padding. */
typedef struct {
    int value, index;
} Pair;

/* The origin's word for swaps that must all succeed. On one host Open MPI 4.1 crashes on a long. */
typedef struct {
    int made, fetched;
} Swap;

static inline bool spreads_target(const Row *row)
{
    return row->layout && row->sides != AT_ORIGIN;
}

static inline bool spreads_origin(const Row *row)
{
    return row->layout && row->sides != AT_TARGET;
}

static inline int place_of(const Row *row, int element)
{
    return spreads_target(row) ? row->layout->place(element) : element;
}

static inline int local_place_of(const Row *row, int element)
{
    return spreads_origin(row) ? row->layout->place(element) : element;
}

/* The words that are filled and checked at the target: the row's, and some after them. */
static inline int span_of(const Row *row)
{
    return place_of(row, row->count - 1) + 1 + MARGIN_WORDS;
}

static inline void prepare_origin(const Row *row, double *local)
{
    for (int i = 0; i < row->count; i++) {
        if (row->effect == RAISES_PAIRS) {
            ((Pair *)local)[i] = (Pair){i + 1, i + 1};
        } else {
            local[local_place_of(row, i)] =
                row->effect == WRITES || row->effect == ADDS ? place_of(row, i) + 1 : 0;
        }
    }
}

static inline void prepare_target(const Row *row, double *words)
{
    const int span = span_of(row);
    for (int i = 0; i < span; i++) words[i] = row->effect == READS ? i + 1 : 0;
}

/* `calls` are this origin's, and `alone` says that there is no other. */
static inline bool origin_is_right(const Row *row, const double *local, long calls, bool alone)
{
    if (row->effect == COUNTS) {
        const long fetched = *(const long *)local;
        return alone ? fetched == calls - 1 : fetched >= calls - 1;
    }
    if (row->effect == SWAPS) return ((const Swap *)local)->fetched == calls - 1;
    bool right = true;
    if (row->effect == READS) {
        for (int i = 0; i < row->count; i++)
            right &= local[local_place_of(row, i)] == place_of(row, i) + 1;
    }
    return right;
}

/* Each call raises the last value by one. */
static inline bool pairs_are_right(const Pair *pairs, int count, long calls)
{
    bool right = true;
    for (int i = 0; i < count; i++) {
        const long value = i + 1 + (i == count - 1 ? calls : 0);
        right &= pairs[i].value == value && pairs[i].index == i + 1;
    }
    return right;
}

/* `calls` are those of all origins. */
static inline bool target_is_right(const Row *row, const double *words, long calls)
{
    if (row->effect == READS || row->effect == NO_DATA) return true;
    if (row->effect == COUNTS) return *(const long *)words == calls;
    if (row->effect == SWAPS) return *(const int *)words == calls;
    if (row->effect == RAISES_PAIRS) return pairs_are_right((const Pair *)words, row->count, calls);
    const double times = row->effect == ADDS ? (double)calls : 1;
    const int span = span_of(row);
    bool right = true;
    for (int i = 0, element = 0; i < span; i++) {
        const bool moved = element < row->count && place_of(row, element) == i;
        right &= words[i] == (moved ? times * (i + 1) : 0);
        element += moved;
    }
    return right;
}
