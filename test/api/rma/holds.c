// Holds, and the operations that are fenced on them. Rank 0 holds, and the others are its peers.
#include "cases.h"

#include <stdatomic.h>
#include <string.h>

enum { NAME = 77, HOLDER = 0, LONG_ENOUGH_MS = 15 };

static void hold_and_fence(struct rank *self, uint64_t name, int64_t timeout_ms)
{
    if (self->rank == HOLDER) assert_ok(ofishim_hold(self->context, NAME));
    rank_barrier(self);
    assert_ok(ofishim_fence_hold(self->context, HOLDER, name, timeout_ms));
}

// With manual progress a fence lasts for good, which would change the routes of all later cases.
static bool skipped_for_manual_progress(struct rank *self)
{
    if (info_of(self->context).progress != OFISHIM_PROGRESS_MANUAL) return false;
    rank_skip("holds under manual progress are in hold_test");
    return true;
}

void a_hold_queues_writes_on_every_route(struct rank *self)
{
    // More rows than the usual credit allows.
    enum { ROW = 1024, ROWS = 2560, WIDE = 100, LANE = 64 + ROW * ROWS };
    static unsigned char rows[ROW * ROWS];
    if (skipped_for_manual_progress(self)) return;
    // The provider's atomics cannot be queued.
    const bool adds = info_of(self->context).atomics != OFISHIM_SUPPORT_NATIVE;
    ofishim_window *window = new_window(self, self->rank == HOLDER ? RANKS * LANE : 0);
    unsigned char *own = ofishim_window_base(window);
    hold_and_fence(self, NAME, OFISHIM_FOREVER);
    if (self->rank != HOLDER) {
        const uint64_t lane = (uint64_t)self->rank * LANE;
        const int64_t one = 1;
        put_word(window, HOLDER, lane, 5);
        put_word(window, HOLDER, lane + 8, 1);
        if (adds)
            assert_ok(ofishim_accumulate(window, HOLDER, lane, &one, 8, OFISHIM_INT64, NULL, NULL));
        void *const from[] = {(void *)&one};
        const uint64_t to[] = {lane + 16};
        const ofishim_pieces pieces = {from, to, 1, 8};
        assert_ok(ofishim_put_vector(window, HOLDER, &pieces, 1, NULL));
        fill_pattern(rows, sizeof rows, (uint64_t)self->rank);
        for (size_t row = 0; row < ROWS - WIDE; row++)
            assert_ok(
                ofishim_put(window, HOLDER, lane + 64 + row * ROW, rows + row * ROW, ROW, NULL));
        const size_t rest = (size_t)(ROWS - WIDE) * ROW;
        assert_ok(
            ofishim_put(window, HOLDER, lane + 64 + rest, rows + rest, sizeof rows - rest, NULL));
    }
    rank_barrier(self);
    if (self->rank == HOLDER) {
        sleep_ms(LONG_ENOUGH_MS);
        assert_true(is_filled_with(own, (size_t)RANKS * LANE, 0));
        memset(own, 0xff, (size_t)RANKS * LANE);
        assert_ok(ofishim_hold(self->context, 0));
    }
    assert_ok(ofishim_window_barrier(window));
    for (size_t rank = 1; self->rank == HOLDER && rank < RANKS; rank++) {
        assert_int_equal(get_word(window, HOLDER, rank * LANE), adds ? 6 : 5);
        assert_int_equal(get_word(window, HOLDER, rank * LANE + 8), 1);
        assert_int_equal(get_word(window, HOLDER, rank * LANE + 16), 1);
        assert_true(has_pattern(own + rank * LANE + 64, sizeof rows, rank));
    }
    assert_ok(ofishim_window_free(window));
}

void a_hold_makes_reads_locks_and_flushes_wait(struct rank *self)
{
    enum { LONG = 256 * 1024, WAYS = 6 };
    static unsigned char buffer[LONG];
    if (skipped_for_manual_progress(self)) return;
    ofishim_window *window = new_window(self, (size_t)2 * LONG);
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, RANKS, &mutexes));
    atomic_int *released = self->shared;
    // Rank 1 and rank 2 are a neighbour and a stranger, where the placement has both.
    for (int way = 0; way < WAYS; way++) {
        hold_and_fence(self, NAME, OFISHIM_FOREVER);
        if (self->rank == HOLDER) {
            sleep_ms(LONG_ENOUGH_MS / 3);
            *released = way + 1;
            assert_ok(ofishim_hold(self->context, 0));
        } else if (way == 0) {
            (void)get_word(window, HOLDER, 0);
        } else if (way == 1) {
            (void)add_to_word(window, HOLDER, 0, 1);
        } else if (way == 2) {
            assert_ok(ofishim_get(window, HOLDER, 64, buffer, LONG, NULL));
        } else if (way == 3) {
            assert_ok(ofishim_mutex_lock(mutexes, HOLDER, (size_t)self->rank));
            assert_ok(ofishim_mutex_unlock(mutexes, HOLDER, (size_t)self->rank));
        } else {
            assert_ok(ofishim_put(window, HOLDER, LONG, buffer, way == 4 ? 8 : LONG, NULL));
            assert_ok(ofishim_flush_peer(self->context, HOLDER));
        }
        assert_int_equal(*released, way + 1);
        rank_barrier(self);
    }
    assert_ok(ofishim_mutexes_free(mutexes));
    assert_ok(ofishim_window_free(window));
}

void a_hold_stops_only_what_is_fenced_on_its_name(struct rank *self)
{
    if (skipped_for_manual_progress(self)) return;
    ofishim_window *window = new_window(self, 8);
    hold_and_fence(self, self->rank == HOLDER ? NAME : NAME + 1, OFISHIM_FOREVER);
    (void)add_to_word(window, HOLDER, 0, 1);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, HOLDER, 0), RANKS);
    assert_ok(ofishim_window_free(window));
    assert_ok(ofishim_hold(self->context, 0));
    assert_error(ofishim_fence_hold(self->context, RANKS, NAME, 0), OFISHIM_ERR_ARGUMENT, "peer 4");
    assert_error(ofishim_fence_hold(self->context, 0, NAME, -2), OFISHIM_ERR_ARGUMENT, "negative");
}

void a_fence_on_a_hold_can_run_out_of_time(struct rank *self)
{
    if (skipped_for_manual_progress(self)) return;
    const bool queues = info_of(self->context).atomics != OFISHIM_SUPPORT_NATIVE;
    ofishim_window *window = new_window(self, 8);
    // Bounded from the start, and then only once a write is queued.
    for (int round = 0; round < 2; round++) {
        hold_and_fence(self, NAME, round == 0 ? LONG_ENOUGH_MS : OFISHIM_FOREVER);
        const int64_t one = 1;
        if (round == 0 || !queues) {
            assert_ok(ofishim_fence_hold(self->context, HOLDER, 0, LONG_ENOUGH_MS));
            (void)add_to_word(window, HOLDER, 0, 1);
        } else {
            assert_ok(ofishim_accumulate(window, HOLDER, 0, &one, 8, OFISHIM_INT64, NULL, NULL));
            assert_ok(ofishim_fence_hold(self->context, HOLDER, 0, LONG_ENOUGH_MS));
        }
        assert_ok(ofishim_flush_all(self->context));
        rank_barrier(self);
        assert_status(ofishim_hold(self->context, 0),
                      self->rank == HOLDER ? OFISHIM_AGAIN : OFISHIM_OK);
    }
    assert_int_equal(get_word(window, HOLDER, 0), 2 * RANKS);
    assert_ok(ofishim_window_free(window));
}
