// The calls of atomic.h and layout.h. The model checks their results; these check the rest.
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

// Each side is irregular or one block, and there are more pieces than are listed at once.
void many_short_runs_keep_their_places(struct rank *self)
{
    enum { REPEATS = 150, EXTENT = 12, WORDS = REPEATS * EXTENT, EACH = 7 };
    static const ofishim_run runs[] = {{32, 12, 1, 0}, {0, 0, 1, 0}, {24, 4, 4, -8}};
    static const int words_of_runs[EACH] = {8, 9, 10, 6, 4, 2, 0};
    const ofishim_layout layouts[] = {{&(ofishim_run){0, 28, 1, 0}, 1, REPEATS, 28},
                                      {runs, COUNT_OF(runs), REPEATS, 48}};
    for (int sides = 1; sides <= 3; sides++) {
        const ofishim_layout *remote = &layouts[sides & 1];
        const ofishim_layout *local = &layouts[sides >> 1];
        int32_t source[WORDS];
        int32_t wanted_there[WORDS] = {0};
        int32_t wanted_here[WORDS] = {0};
        int32_t got[WORDS] = {0};
        for (int i = 0; i < WORDS; i++) source[i] = i + 1;
        for (int i = 0; i < REPEATS * EACH; i++) {
            const int places[] = {i, i / EACH * EXTENT + words_of_runs[i % EACH]};
            wanted_there[places[sides & 1]] = wanted_here[places[sides >> 1]] =
                2 * source[places[sides >> 1]];
        }
        ofishim_window *window = new_window(self, sizeof source);
        const int rank = next_rank(self);
        assert_ok(ofishim_put_layout(window, rank, 0, remote, source, local, NULL));
        assert_ok(ofishim_accumulate_layout(window, rank, 0, remote, source, local, OFISHIM_INT32,
                                            OFISHIM_OP_SUM, NULL));
        assert_ok(ofishim_get_layout(window, rank, 0, remote, got, local, NULL));
        assert_memory_equal(got, wanted_here, sizeof got);
        assert_ok(ofishim_window_barrier(window));
        assert_memory_equal(ofishim_window_base(window), wanted_there, sizeof wanted_there);
        assert_ok(ofishim_window_free(window));
    }
}

void blocks_of_any_length_are_packed_and_unpacked(struct rank *self)
{
    enum { LONGEST = 70, STRIDE = 80, BYTES = 4 * STRIDE };
    unsigned char source[BYTES];
    fill_pattern(source, BYTES, 1);
    ofishim_window *window = new_window(self, (size_t)LONGEST * BYTES);
    for (size_t length = 1; length <= LONGEST; length++) {
        const ofishim_run runs[] = {{0, length, 1, 0}, {BYTES - STRIDE, length, 3, -STRIDE}};
        const ofishim_layout spread = {runs, COUNT_OF(runs), 1, 0};
        const ofishim_layout packed = {&(ofishim_run){5, 4 * length, 1, 0}, 1, 1, 0};
        unsigned char wanted[BYTES] = {0};
        unsigned char got[BYTES];
        for (size_t block = 0; block < 4; block++)
            memcpy(wanted + (4 - block) % 4 * STRIDE, source + 5 + block * length, length);
        const uint64_t offset = (length - 1) * BYTES;
        assert_ok(
            ofishim_put_layout(window, next_rank(self), offset, &spread, source, &packed, NULL));
        assert_ok(ofishim_get(window, next_rank(self), offset, got, BYTES, NULL));
        assert_memory_equal(got, wanted, BYTES);
        assert_ok(ofishim_get_layout(window, next_rank(self), offset, &spread, got, &packed, NULL));
        memcpy(wanted + 5, source + 5, 4 * length);
        assert_memory_equal(got, wanted, BYTES);
    }
    assert_ok(ofishim_window_free(window));
}

void a_layout_may_list_addresses_and_spare_bytes(struct rank *self)
{
    ofishim_window *window = new_window(self, 16);
    static const char first[] = "ab";
    const char second[] = "cde";
    const ofishim_run addresses[] = {{(int64_t)(intptr_t)first, 2, 1, 0},
                                     {(int64_t)(intptr_t)second, 3, 1, 0}};
    const ofishim_run backwards = {-1, 1, 8, -2};
    assert_ok(ofishim_put_layout(window, next_rank(self), 16,
                                 &(ofishim_layout){&backwards, 1, 1, 0}, NULL,
                                 &(ofishim_layout){addresses, 2, 1, 0}, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_memory_equal(ofishim_window_base(window), "\0\0\0\0\0\0\0e\0d\0c\0b\0a", 16);
    assert_ok(ofishim_window_free(window));
}

void bad_layouts_are_refused(struct rank *self)
{
    static const struct {
        ofishim_run run;
        size_t repeats;
        int64_t extent;
        ofishim_status status;
        const char *words;
    } cases[] = {
        {{0, 8, 1, 0}, 1, 0, OFISHIM_ERR_ARGUMENT, "lists 8 bytes, too few for the 16"},
        {{0, 4, 4, 8}, 1, 0, OFISHIM_ERR_ARGUMENT, "whole number"},
        {{0, 8, SIZE_MAX, 8}, 1, 0, OFISHIM_ERR_ARGUMENT, "negative"},
        {{0, 8, 3, INT64_MAX}, 1, 0, OFISHIM_ERR_ARGUMENT, "overflowing"},
        {{INT64_MAX, 16, 1, 0}, 1, 0, OFISHIM_ERR_ARGUMENT, "overflowing"},
        {{0, 8, 1, 0}, 2, INT64_MIN, OFISHIM_ERR_ARGUMENT, "overflowing"},
        {{0, 8, 1, 0}, SIZE_MAX, 8, OFISHIM_ERR_ARGUMENT, "-1 repeats"},
        {{0, 8, 2, -8}, 1, 0, OFISHIM_ERR_RANGE, "outside"},
        {{0, 8, 1, 0}, 2, 64, OFISHIM_ERR_RANGE, "outside"},
    };
    ofishim_window *window = new_window(self, 64);
    const int rank = next_rank(self);
    const int64_t ones[2] = {1, 1};
    int64_t got[4];
    const ofishim_layout two = {&(ofishim_run){0, 16, 1, 0}, 1, 1, 0};
    const ofishim_layout four = {two.runs, 1, 2, 16};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ofishim_layout remote = {&cases[i].run, 1, cases[i].repeats, cases[i].extent};
        assert_error(ofishim_accumulate_layout(window, rank, 0, &remote, ones, &two, OFISHIM_INT64,
                                               OFISHIM_OP_REPLACE, NULL),
                     cases[i].status, cases[i].words);
    }
    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    assert_error(ofishim_put_layout(window, rank, 0, NULL, ones, &two, NULL), bad, "`remote`");
    assert_error(ofishim_put_layout(window, rank, 0, &two, NULL, &two, NULL), bad, "`source`");
    assert_error(ofishim_get_layout(window, rank, 0, &four, got, &two, NULL), bad, "too few");
    assert_error(ofishim_get_accumulate_layout(window, rank, 0, &four, ones, &two, got, &four,
                                               OFISHIM_INT64, OFISHIM_OP_SUM, NULL),
                 bad, "`source_layout` lists 16 bytes");
    assert_ok(ofishim_window_barrier(window));
    assert_true(is_filled_with(ofishim_window_base(window), 64, 0));
    assert_ok(ofishim_window_free(window));
}
