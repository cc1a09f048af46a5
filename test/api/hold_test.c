// Holds that outlast the timeout or the credit, lose their rank, or meet manual progress.
#include "support/data.h"

#include <stdatomic.h>

enum { NAME = 5 };

static void progress_manually(struct rank *self, ofishim_options *options)
{
    (void)self;
    options->progress = OFISHIM_PROGRESS_MANUAL;
}

static ofishim_window *hold_at_rank_0(struct rank *self, size_t length)
{
    ofishim_window *window = new_window(self, length);
    if (self->rank == 0) assert_ok(ofishim_hold(self->context, NAME));
    rank_barrier(self);
    assert_ok(ofishim_fence_hold(self->context, 0, NAME, OFISHIM_FOREVER));
    return window;
}

// Rank 1 waits in a get, and rank 2 in a flush.
static ofishim_status wait_for_rank_0(struct rank *self, ofishim_window *window, int64_t *word)
{
    if (self->rank == 1) return ofishim_get(window, 0, 0, word, sizeof *word, NULL);
    put_word(window, 0, 8, 1);
    return ofishim_flush_all(self->context);
}

static void a_hold_may_outlast_the_timeout(struct rank *self)
{
    ofishim_window *window = hold_at_rank_0(self, 16);
    if (self->rank == 0) {
        sleep_ms(3 * short_timeout_ms() / 2);
        put_word(window, 0, 0, 9);
        assert_ok(ofishim_hold(self->context, 0));
    } else {
        int64_t word = 0;
        assert_ok(wait_for_rank_0(self, window, &word));
        assert_int_equal(word, self->rank == 1 ? 9 : 0);
    }
    assert_ok(ofishim_window_free(window));
}

static void a_holder_that_stops_is_named(struct rank *self)
{
    ofishim_window *window = hold_at_rank_0(self, 16);
    atomic_int *done = self->shared;
    if (self->rank == 0) rank_await_death(0);
    if (self->rank == 1) rank_stop(0);
    int64_t word = 0;
    const ofishim_status status = wait_for_rank_0(self, window, &word);
    assert_error(status, OFISHIM_ERR_TIMEOUT, "peer 0");
    if (++*done == 2) rank_kill(0);
}

static void a_writer_that_fills_the_queue_is_let_through(struct rank *self)
{
    enum { ROW = 16 * 1024, ROWS = 4400 };
    static unsigned char row[ROW];
    ofishim_window *window = hold_at_rank_0(self, ROW);
    for (uint64_t count = 1; self->rank == 1 && count <= ROWS; count++) {
        if (count == ROWS) fill_pattern(row, ROW, count);
        assert_ok(ofishim_put(window, 0, 0, row, ROW, NULL));
    }
    assert_ok(ofishim_window_barrier(window));
    if (self->rank == 0) {
        assert_status(ofishim_hold(self->context, 0), OFISHIM_AGAIN);
        assert_true(has_pattern(ofishim_window_base(window), ROW, ROWS));
    }
    assert_ok(ofishim_window_free(window));
}

static void manual_progress_applies_fenced_writes_only_in_the_targets_calls(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    const uint64_t *own = ofishim_window_base(window);
    atomic_int *step = self->shared;
    assert_ok(ofishim_fence_hold(self->context, 0, NAME, OFISHIM_FOREVER));
    for (int round = 1; round <= 2; round++) {
        if (self->rank == 0) {
            ++*step;
            while (*step < 2 * round) sleep_ms(1);
            assert_int_equal(*own, round - 1);
            assert_ok(ofishim_wait_word(self->context, own, OFISHIM_EQUAL, (uint64_t)round, 1,
                                        OFISHIM_FOREVER, NULL));
        } else {
            while (*step < 2 * round - 1) sleep_ms(1);
            put_word(window, 0, 0, round);
            ++*step;
            assert_ok(ofishim_flush_all(self->context));
        }
        rank_barrier(self);
    }
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case timed[] = {CASE(a_hold_may_outlast_the_timeout),
                                             CASE(a_holder_that_stops_is_named)};
    static const struct rank_case full[] = {CASE(a_writer_that_fills_the_queue_is_let_through)};
    static const struct rank_case manual[] = {
        CASE(manual_progress_applies_fenced_writes_only_in_the_targets_calls)};
    const struct suite suites[] = {
        {3, MIXED, CASES(timed), .configure = shorten_timeout},
        {2, HOSTS, CASES(full)},
        {2, ONE_HOST, CASES(manual), .configure = progress_manually},
    };
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
