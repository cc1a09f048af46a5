// Gets that repeat give what plain gets would, and spare the bytes that have not changed. Rank 0
// reads from rank 3, whose neighbour is rank 2.
#include "support/data.h"
#include "support/process.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { RANKS = 4, READER = 0, NEIGHBOUR = 2, OWNER = 3, BYTES = 400 * KIB };

static void ask_for_copies(struct rank *self, ofishim_options *options)
{
    (void)self, (void)options;
    setenv("OFISHIM_REPEATED_GETS", "on", 1);
}

static void refuse_copies(struct rank *self, ofishim_options *options)
{
    (void)self, (void)options;
    setenv("OFISHIM_REPEATED_GETS", " 'Off'\r", 1);
}

// All ranks draw the same steps, and keep what the owner's part must hold.
static void every_change_is_seen(struct rank *self)
{
    enum { STEPS = 400, ROW = 4000 };
    enum { NOTHING, OWNER_STORES, NEIGHBOUR_PUTS, OTHER_ADDS, READER_PUTS, REMADE, CHANGES };
    static unsigned char expected[BYTES];
    static unsigned char found[2][BYTES];
    const ofishim_level rows = {BYTES / ROW, ROW / 2, ROW};
    uint64_t random = 1;
    const long before = counter_of(self->context, "bytes_spared");
    ofishim_window *window = new_window(self, BYTES);
    for (int step = 0; step < STEPS; step++) {
        const uint64_t change = next_random(&random) % CHANGES;
        const size_t at = step % 16 == 0 ? BYTES - 1 : next_random(&random) % BYTES;
        const unsigned char one = 1;
        if (change == REMADE && step % 4 == 0) {
            assert_ok(ofishim_window_free(window));
            window = new_window(self, BYTES);
            memset(expected, 0, BYTES);
        } else if (change != NOTHING && change != REMADE) {
            expected[at]++;
        }
        if (change == OWNER_STORES && self->rank == OWNER)
            ((unsigned char *)ofishim_window_base(window))[at] = expected[at];
        if (self->rank == (change == NEIGHBOUR_PUTS ? NEIGHBOUR
                           : change == READER_PUTS  ? READER
                                                    : -1))
            assert_ok(ofishim_put(window, OWNER, at, &expected[at], 1, NULL));
        if (change == OTHER_ADDS && self->rank == 1)
            assert_ok(ofishim_accumulate(window, OWNER, at, &one, 1, OFISHIM_UINT8, NULL, NULL));
        if (change != READER_PUTS) assert_ok(ofishim_window_barrier(window));

        if (self->rank == READER) {
            ofishim_ticket ticket = OFISHIM_TICKET_DONE;
            memset(found, 0xee, sizeof found);
            assert_ok(ofishim_get_strided(window, OWNER, 0, found[1], ROW / 2, &rows, 1, &ticket));
            assert_ok(ofishim_get(window, OWNER, 0, found[0], BYTES, NULL));
            assert_ok(ofishim_wait(self->context, ticket));
            assert_memory_equal(found[0], expected, BYTES);
            for (size_t row = 0; row < rows.count; row++)
                assert_memory_equal(found[1] + row * ROW / 2, expected + row * ROW, ROW / 2);
        }
        assert_ok(ofishim_window_barrier(window));
    }
    if (self->rank == READER)
        assert_true(counter_of(self->context, "bytes_spared") - before > (long)STEPS * BYTES);
    assert_ok(ofishim_window_free(window));
}

// The second get has a copy, and the first has none.
static void a_copy_does_not_overtake_a_fence(struct rank *self)
{
    enum { PART = 2048 };
    unsigned char found[PART];
    ofishim_window *window = new_window(self, 16UL * PART);
    fill_pattern(ofishim_window_base(window), PART, 1);
    assert_ok(ofishim_window_barrier(window));
    for (size_t part = 1; self->rank == READER && part < 16; part++) {
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        assert_ok(ofishim_get(window, OWNER, part * PART, found, PART, &ticket));
        assert_ok(ofishim_fence(window, OWNER));
        assert_ok(ofishim_get(window, OWNER, 0, found, PART, NULL));
        assert_ok(ofishim_wait(self->context, ticket));
        assert_true(has_pattern(found, PART, 1));
    }
    assert_ok(ofishim_window_free(window));
}

// They need many more batches than a peer may hold, and the owner is stopped while they start.
static void long_gets_start_at_once_and_keep_their_place(struct rank *self)
{
    enum { LONG = 3 * MIB, GETS = 2 };
    static unsigned char found[GETS][LONG];
    ofishim_window *window = new_window(self, self->rank == OWNER ? LONG : 0);
    for (unsigned round = 0; round < 3; round++) {
        if (self->rank == OWNER) fill_pattern(ofishim_window_base(window), LONG, 1);
        assert_ok(ofishim_window_barrier(window));
        rank_meet(self, NULL);
        if (self->rank == READER) {
            const long spared = counter_of(self->context, "bytes_spared");
            ofishim_ticket tickets[GETS];
            memset(found, 0, sizeof found);
            rank_stop(OWNER);
            for (int get = 0; get < GETS; get++)
                assert_ok(ofishim_get(window, OWNER, 0, found[get], LONG, &tickets[get]));
            assert_int_equal(kill(rank_pid(OWNER), SIGCONT), 0);
            const uint64_t late = 0;
            assert_ok(ofishim_fence(window, OWNER));
            assert_ok(ofishim_put(window, OWNER, LONG - sizeof late, &late, sizeof late, NULL));
            for (int get = 0; get < GETS; get++) {
                assert_ok(ofishim_wait(self->context, tickets[get]));
                assert_true(has_pattern(found[get], LONG, 1));
            }
            if (round == 2) assert_true(counter_of(self->context, "bytes_spared") - spared > LONG);
        }
        assert_ok(ofishim_window_barrier(window));
    }
    assert_ok(ofishim_window_free(window));
}

// The last rank is asked after all the others, which are stopped, have taken their batches.
static void long_gets_leave_batches_for_other_operations(struct rank *self)
{
    enum { LONG = 2 * MIB };
    static unsigned char found[LONG];
    const int last = self->size - 1;
    ofishim_window *window = new_window(self, LONG);
    uint64_t word = 0;
    for (int rank = 1; self->rank == READER && rank <= last; rank++)
        assert_ok(ofishim_get(window, rank, 0, &word, sizeof word, NULL));
    rank_meet(self, NULL);
    if (self->rank == READER) {
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        for (int rank = 1; rank < last; rank++) {
            rank_stop(rank);
            assert_ok(ofishim_get(window, rank, 0, found, LONG, &ticket));
        }
        assert_ok(ofishim_put(window, 1, 0, &word, sizeof word, NULL));
        assert_ok(ofishim_get(window, last, 0, found, LONG, NULL));
        for (int rank = 1; rank < last; rank++) assert_int_equal(kill(rank_pid(rank), SIGCONT), 0);
        assert_ok(ofishim_flush_all(self->context));
    }
    assert_ok(ofishim_window_free(window));
}

static void read_all(ofishim_window *window, size_t bytes)
{
    static unsigned char found[64 * KIB];
    for (size_t at = 0; at < bytes; at += sizeof found)
        assert_ok(ofishim_get(window, OWNER, at, found, sizeof found, NULL));
}

static void gets_that_never_repeat_leave_few_copies(struct rank *self)
{
    enum { LONG = 128 * MIB };
    ofishim_window *window = new_window(self, self->rank == OWNER ? LONG : 0);
    if (self->rank == READER) {
        const size_t before = memory_figure("RssAnon");
        read_all(window, LONG);
        if (!is_sanitized()) assert_in_range(memory_figure("RssAnon"), 0, before + LONG / 4);
        // The copies come back once they pay.
        for (int pass = 0; pass < 4; pass++) read_all(window, LONG / 4);
        const long spared = counter_of(self->context, "bytes_spared");
        read_all(window, LONG / 4);
        assert_true(counter_of(self->context, "bytes_spared") - spared > LONG / 5);
    }
    assert_ok(ofishim_window_free(window));
}

static void the_setting_turns_copies_off(struct rank *self)
{
    ofishim_window *window = new_window(self, 64 * KIB);
    for (int pass = 0; self->rank == READER && pass < 3; pass++) read_all(window, 64 * KIB);
    assert_int_equal(counter_of(self->context, "bytes_spared"), 0);
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case on[] = {CASE(gets_that_never_repeat_leave_few_copies),
                                          CASE(long_gets_start_at_once_and_keep_their_place),
                                          CASE(every_change_is_seen),
                                          CASE(a_copy_does_not_overtake_a_fence)};
    static const struct rank_case off[] = {CASE(the_setting_turns_copies_off)};
    static const struct rank_case many[] = {CASE(long_gets_leave_batches_for_other_operations)};
    const struct suite suites[] = {{RANKS, MIXED, CASES(on), .configure = ask_for_copies},
                                   {RANKS, MIXED, CASES(off), .configure = refuse_copies},
                                   {7, NO_SHARED, CASES(many)}};
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
