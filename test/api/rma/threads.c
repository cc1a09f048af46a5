// One context used by several threads of each rank.
#include "cases.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 20, LANE_BYTES = 40000 };

struct worker {
    struct rank *self;
    ofishim_window *window;
    int index;
};

static void run_workers(struct rank *self, ofishim_window *window, void *(*work)(void *))
{
    pthread_t threads[THREADS];
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){self, window, i};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void *use_own_lane(void *argument)
{
    const struct worker *worker = argument;
    struct rank *self = worker->self;
    ofishim_window *window = worker->window;
    const size_t lane = (size_t)self->rank * THREADS + (size_t)worker->index;
    const uint64_t offset = 64 + lane * LANE_BYTES;
    unsigned char *buffer = malloc(LANE_BYTES);
    const int64_t one = 1;
    for (size_t round = 0; round < ROUNDS; round++) {
        const int rank = (int)((lane + round) % RANKS);
        const size_t length = round % 3 == 0 ? LANE_BYTES : 24;
        ofishim_ticket ticket = 0;
        fill_pattern(buffer, length, lane + round);
        assert_ok(ofishim_put(window, rank, offset, buffer, length, &ticket));
        assert_ok(ofishim_accumulate(window, 0, 0, &one, 8, OFISHIM_INT64, NULL, NULL));
        assert_ok(round % 5 ? ofishim_wait(self->context, ticket)
                            : ofishim_flush_all(self->context));
        memset(buffer, 0, length);
        assert_ok(ofishim_get(window, rank, offset, buffer, length, NULL));
        assert_true(has_pattern(buffer, length, lane + round));
        add_to_word(window, 0, 0, 1);
    }
    free(buffer);
    return NULL;
}

void threads_transfer_and_count_at_once(struct rank *self)
{
    ofishim_window *window = new_window(self, 64 + (size_t)RANKS * THREADS * LANE_BYTES);
    run_workers(self, window, use_own_lane);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, 0), 2 * RANKS * THREADS * ROUNDS);
    assert_ok(ofishim_window_free(window));
}

static void *come_and_go(void *argument)
{
    const struct worker *worker = argument;
    struct rank *self = worker->self;
    ofishim_window *space = ofishim_address_space(self->context);
    const int everyone[RANKS] = {0, 1, 2, 3};
    const ofishim_group group = rank_subgroup(self, everyone, RANKS, worker->index);
    const int rank = next_rank(self);
    for (int64_t round = 1; round <= 4; round++) {
        ofishim_window *window = NULL;
        ofishim_region *region = NULL;
        int64_t word = 0;
        assert_ok(ofishim_window_allocate(self->context, &group, 8, NULL, &window));
        assert_ok(ofishim_region_register(self->context, &word, sizeof word, NULL, &region));
        put_word(space, rank, part_of(window, rank).address, round * THREADS + worker->index);
        add_to_word(space, 0, part_of(worker->window, 0).address, 1);
        assert_ok(ofishim_window_barrier(window));
        assert_int_equal(get_word(window, self->rank, 0), round * THREADS + worker->index);
        assert_ok(ofishim_region_release(region));
        assert_ok(ofishim_window_free(window));
    }
    return NULL;
}

void threads_make_and_free_windows_at_once(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    run_workers(self, window, come_and_go);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, 0), 4 * RANKS * THREADS);
    assert_ok(ofishim_window_free(window));
}
