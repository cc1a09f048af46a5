// The calls of atomic.h. The model checks their results; these check the rest.
#include "cases.h"

#include "support/long_doubles.h"
#include "support/pairs.h"

#include <string.h>
#include <sys/mman.h>

void operators_from_every_rank_lose_nothing(struct rank *self)
{
    enum { ROUNDS = 30, TOGGLES = 0, COUNT = 1, BITS = 2, MOST = 4, LEAST = 8, TICKETS = 16 };
    ofishim_window *window = new_window(self, 24);
    unsigned char *taken = self->shared;
    const uint8_t one = 1;
    for (int round = 0; round < ROUNDS; round++) {
        const uint8_t toggle = (uint8_t)(1 << self->rank);
        const uint16_t bit = (uint16_t)(1 << (round % 4 * RANKS + self->rank));
        const int32_t most = round * RANKS + self->rank;
        const double least = -most;
        assert_ok(ofishim_accumulate_op(window, 0, TOGGLES, &toggle, 1, OFISHIM_UINT8,
                                        OFISHIM_OP_BIT_XOR, NULL));
        assert_ok(ofishim_accumulate(window, 0, COUNT, &one, 1, OFISHIM_UINT8, NULL, NULL));
        assert_ok(ofishim_accumulate_op(window, 0, BITS, &bit, 2, OFISHIM_UINT16, OFISHIM_OP_BIT_OR,
                                        NULL));
        assert_ok(
            ofishim_accumulate_op(window, 0, MOST, &most, 4, OFISHIM_INT32, OFISHIM_OP_MAX, NULL));
        assert_ok(ofishim_accumulate_op(window, 0, LEAST, &least, 8, OFISHIM_DOUBLE, OFISHIM_OP_MIN,
                                        NULL));
        float ticket = 1;
        assert_ok(ofishim_fetch_op(window, 0, TICKETS, &ticket, &ticket, OFISHIM_FLOAT,
                                   OFISHIM_OP_SUM, NULL));
        taken[(size_t)ticket]++;
    }
    assert_ok(ofishim_window_barrier(window));
    struct {
        uint8_t toggles, count;
        uint16_t bits;
        int32_t most;
        double least;
    } got;
    assert_ok(ofishim_get(window, 0, 0, &got, sizeof got, NULL));
    assert_true(got.toggles == 0 && got.count == RANKS * ROUNDS && got.bits == UINT16_MAX);
    assert_true(got.most == RANKS * ROUNDS - 1 && got.least == -got.most);
    assert_true(is_filled_with(taken, (size_t)RANKS * ROUNDS, 1));
    assert_ok(ofishim_window_free(window));
}

void pairs_keep_the_best_value_with_its_lowest_index(struct rank *self)
{
    static unsigned char own[PAIRS_WINDOW_BYTES];
    ofishim_window *windows[] = {new_window(self, sizeof own), NULL};
    assert_ok(ofishim_window_create(self->context, NULL, own, sizeof own, NULL, &windows[1]));
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        check_pairs(self, windows[i]);
        assert_ok(ofishim_window_free(windows[i]));
    }
}

void long_doubles_keep_their_precision(struct rank *self)
{
    ofishim_window *window = new_window(self, 8 * KIB);
    check_long_doubles(self, window);
    assert_ok(ofishim_window_free(window));
}

void operators_that_do_not_apply_are_refused(struct rank *self)
{
    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    ofishim_window *window = new_window(self, 32);
    const int rank = next_rank(self);
    const double ones[2] = {1, 1};
    double got[2];
    assert_true(ofishim_op_applies(OFISHIM_OP_MIN, OFISHIM_FLOAT) == 1 &&
                ofishim_op_applies(OFISHIM_OP_BIT_OR, OFISHIM_FLOAT) == 0 &&
                ofishim_op_applies((ofishim_op)12, OFISHIM_INT8) == 0);
    assert_error(
        ofishim_accumulate_op(window, rank, 0, ones, 8, OFISHIM_DOUBLE, OFISHIM_OP_BIT_OR, NULL),
        bad, "OFISHIM_OP_BIT_OR does not apply to OFISHIM_DOUBLE");
    assert_error(
        ofishim_fetch_op(window, rank, 0, ones, got, OFISHIM_COMPLEX_DOUBLE, OFISHIM_OP_MAX, NULL),
        bad, "does not apply");
    assert_error(ofishim_fetch_op(window, rank, 0, ones, got, OFISHIM_DOUBLE, (ofishim_op)-1, NULL),
                 bad, "-1 is not an operator");
    assert_error(ofishim_fetch_op(window, rank, 0, ones, got, (ofishim_type)19, 0, NULL), bad,
                 "19 is not a type");
    const ofishim_type pair = OFISHIM_PAIR_DOUBLE_INT32;
    assert_error(ofishim_fetch_op(window, rank, 0, ones, got, pair, OFISHIM_OP_SUM, NULL), bad,
                 "does not apply");
    assert_error(ofishim_accumulate_op(window, rank, 0, ones, 16, pair, OFISHIM_OP_MAX, NULL), bad,
                 "whole number");
    assert_error(ofishim_compare_swap_typed(window, rank, 0, got, ones, got, pair, NULL), bad,
                 "does not apply");
    assert_error(ofishim_fetch_op(window, rank, 0, NULL, got, OFISHIM_DOUBLE, 0, NULL), bad,
                 "null");
    assert_error(ofishim_get_accumulate(window, rank, 0, ones, got, 12, OFISHIM_DOUBLE, 0, NULL),
                 bad, "whole number");
    assert_error(ofishim_get_accumulate(window, rank, 24, ones, got, 16, OFISHIM_DOUBLE, 0, NULL),
                 OFISHIM_ERR_RANGE, "outside");
    assert_error(ofishim_compare_swap_typed(window, rank, 1, got, ones, got, OFISHIM_INT16, NULL),
                 bad, "aligned");
    assert_error(
        ofishim_compare_swap_typed(window, rank, 0, got, ones, got, OFISHIM_COMPLEX_FLOAT, NULL),
        bad, "does not apply");
    if (info_of(self->context).atomics == OFISHIM_SUPPORT_NATIVE) {
        assert_error(ofishim_accumulate_op(window, rank, 0, ones, 16, OFISHIM_COMPLEX_DOUBLE,
                                           OFISHIM_OP_PRODUCT, NULL),
                     OFISHIM_ERR_UNSUPPORTED, "OFISHIM_ATOMICS=auto");
    }
    assert_ok(ofishim_window_barrier(window));
    assert_true(is_filled_with(ofishim_window_base(window), 32, 0));
    assert_ok(ofishim_window_free(window));
}

// Even straight after a small write, whose batch it could join.
void an_accumulate_with_no_operator_reads_no_source(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    void *unreadable = mmap(NULL, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int64_t round = 1; round <= 10; round++) {
        put_word(window, next_rank(self), 0, round);
        assert_ok(ofishim_accumulate_op(window, next_rank(self), 0, unreadable, 8, OFISHIM_INT64,
                                        OFISHIM_OP_NONE, NULL));
        assert_int_equal(get_word(window, next_rank(self), 0), round);
    }
    munmap(unreadable, 8);
    assert_ok(ofishim_window_free(window));
}
