#include "pairs.h"

#include <string.h>

enum { GAP = 0x5a };

static const struct pair_type {
    ofishim_type type, value, index;
    size_t size;
} pair_types[] = {
    {OFISHIM_PAIR_INT32_INT32, OFISHIM_INT32, OFISHIM_INT32, 8},
    {OFISHIM_PAIR_FLOAT_INT32, OFISHIM_FLOAT, OFISHIM_INT32, 8},
    {OFISHIM_PAIR_FLOAT_FLOAT, OFISHIM_FLOAT, OFISHIM_FLOAT, 8},
    {OFISHIM_PAIR_DOUBLE_DOUBLE, OFISHIM_DOUBLE, OFISHIM_DOUBLE, 16},
    {OFISHIM_PAIR_DOUBLE_INT32, OFISHIM_DOUBLE, OFISHIM_INT32, 12},
    {OFISHIM_PAIR_INT64_INT32, OFISHIM_INT64, OFISHIM_INT32, 12},
};

static unsigned char *store_number(unsigned char *place, ofishim_type type, int number)
{
    const size_t size = type == OFISHIM_INT32 || type == OFISHIM_FLOAT ? 4 : 8;
    const float single = (float)number;
    const double twice = number;
    const int64_t whole = number;
    const void *real = type == OFISHIM_FLOAT ? (const void *)&single : &twice;
    memcpy(place, type == OFISHIM_FLOAT || type == OFISHIM_DOUBLE ? real : &whole, size);
    return place + size;
}

// Ranks often tie, and then a higher rank has the lower index.
static int value_of(int rank, int element)
{
    return element * (rank + 1) % 5 - 2;
}

static void store_pair(unsigned char *place, const struct pair_type *pair, int rank, int element)
{
    store_number(store_number(place, pair->value, value_of(rank, element)), pair->index, -rank);
}

static int winner(int ranks, int element, ofishim_op op)
{
    int best = 0;
    for (int rank = 1; rank < ranks; rank++) {
        const int lead = value_of(rank, element) - value_of(best, element);
        if (op == OFISHIM_OP_MAX ? lead >= 0 : lead <= 0) best = rank;
    }
    return best;
}

static void check_one(struct rank *self, ofishim_window *window, const struct pair_type *pair,
                      ofishim_op op, size_t stride)
{
    static unsigned char mine[PAIRS_WINDOW_BYTES];
    static unsigned char wanted[PAIRS_WINDOW_BYTES];
    static unsigned char got[PAIRS_WINDOW_BYTES];
    const int target = self->size - 1;
    memset(wanted, GAP, sizeof wanted);
    if (self->rank == 0) assert_ok(ofishim_put(window, target, 0, wanted, sizeof wanted, NULL));
    for (int element = 0; element < PAIRS; element++) {
        store_pair(mine + (size_t)element * pair->size, pair, self->rank, element);
        store_pair(wanted + (size_t)element * stride, pair, winner(self->size, element, op),
                   element);
    }
    const ofishim_run one = {0, pair->size, 1, 0};
    const ofishim_layout here = {&one, 1, PAIRS, (int64_t)pair->size};
    const ofishim_layout there = {&one, 1, PAIRS, (int64_t)stride};
    if (self->rank == 0) {
        assert_ok(ofishim_accumulate_layout(window, target, 0, &there, mine, &here, pair->type,
                                            OFISHIM_OP_REPLACE, NULL));
    }
    assert_ok(ofishim_window_barrier(window));
    assert_ok(self->rank % 2 == 0
                  ? ofishim_accumulate_layout(window, target, 0, &there, mine, &here, pair->type,
                                              op, NULL)
                  : ofishim_get_accumulate_layout(window, target, 0, &there, mine, &here, got,
                                                  &here, pair->type, op, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_ok(ofishim_get(window, target, 0, got, sizeof got, NULL));
    assert_memory_equal(got, wanted, sizeof got);
    assert_ok(ofishim_window_barrier(window));
}

void check_pairs(struct rank *self, ofishim_window *window)
{
    for (const struct pair_type *pair = pair_types; pair != pair_types + COUNT_OF(pair_types);
         pair++) {
        check_one(self, window, pair, OFISHIM_OP_MAX, pair->size);
        check_one(self, window, pair, OFISHIM_OP_MIN, 16);
    }
}
