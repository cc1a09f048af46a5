// The calls of sync.h.
#include "cases.h"

#include <stdatomic.h>

#include <stdlib.h>
#include <time.h>

static const size_t lengths[] = {8, 3000, 100 * KIB, 300 * KIB};

static void await(struct rank *self, const uint64_t *word, uint64_t value, int peer)
{
    uint64_t seen = 0;
    assert_ok(ofishim_wait_word(self->context, word, OFISHIM_AT_LEAST, value, peer, OFISHIM_FOREVER,
                                &seen));
    assert_int_equal(seen, value);
}

// Each length goes round the ring, by a put with a signal and then by two puts and a fence.
void a_signal_or_a_fenced_flag_follows_its_data(struct rank *self)
{
    enum { ARRIVED = 0, CHECKED = 1, DATA = 64 };
    ofishim_window *window = new_window(self, DATA + 300 * KIB);
    const uint64_t *words = ofishim_window_base(window);
    unsigned char *source = malloc(300 * KIB);
    const int next = next_rank(self);
    for (uint64_t round = 1; round <= 4 * COUNT_OF(lengths); round++) {
        const size_t length = lengths[round % COUNT_OF(lengths)];
        const size_t way = (round - 1) / COUNT_OF(lengths);
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        fill_pattern(source, length, round);
        if (way < 2) {
            assert_ok(ofishim_put_signal(window, next, DATA, source, length, ARRIVED, round,
                                         OFISHIM_OP_REPLACE, way == 0 ? &ticket : NULL));
        } else {
            assert_ok(ofishim_put(window, next, DATA, source, length, &ticket));
            assert_ok(ofishim_fence(window, way == 2 ? next : OFISHIM_ALL_RANKS));
            assert_ok(ofishim_accumulate_op(window, next, ARRIVED, &round, 8, OFISHIM_UINT64,
                                            OFISHIM_OP_MAX, NULL));
        }
        await(self, &words[ARRIVED], round, previous_rank(self));
        assert_true(has_pattern(&words[DATA / 8], length, round));
        assert_ok(ofishim_put_signal(window, previous_rank(self), 0, NULL, 0, (uint64_t)8 * CHECKED,
                                     1, OFISHIM_OP_SUM, NULL));
        await(self, &words[CHECKED], round, OFISHIM_ANY_PEER);
        assert_ok(ofishim_wait(self->context, ticket));
    }
    free(source);
    assert_ok(ofishim_window_free(window));
}

void a_flush_of_one_rank_makes_its_writes_visible(struct rank *self)
{
    ofishim_window *window = new_window(self, 300 * KIB);
    unsigned char *source = malloc(300 * KIB);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        ofishim_ticket ticket = 0;
        fill_pattern(source, lengths[i], i);
        assert_ok(ofishim_put(window, next_rank(self), 0, source, lengths[i], &ticket));
        assert_ok(ofishim_flush_local(window, next_rank(self)));
        fill_pattern(source, lengths[i], 99);
        assert_ok(ofishim_flush_rank(window, next_rank(self)));
        rank_barrier(self);
        assert_true(own_part_has_pattern(window, lengths[i], i));
        rank_barrier(self);
    }
    free(source);
    assert_error(ofishim_flush_rank(window, RANKS), OFISHIM_ERR_ARGUMENT, "no rank 4");
    assert_error(ofishim_flush_local(window, -2), OFISHIM_ERR_ARGUMENT, "no rank -2");
    assert_error(ofishim_fence(ofishim_address_space(self->context), 99), OFISHIM_ERR_ARGUMENT,
                 "99");
    assert_ok(ofishim_window_free(window));
}

static int counts_down(void *user)
{
    return --*(int *)user == 0;
}

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

void waits_on_words_and_conditions_time_out(struct rank *self)
{
    ofishim_context *context = self->context;
    const uint64_t words[2] = {5, 0};
    for (uint64_t value = 4; value <= 6; value++) {
        const bool expected[] = {value == 5, value != 5, value <= 5, value >= 5};
        for (unsigned how = 0; how < COUNT_OF(expected); how++) {
            assert_status(ofishim_wait_word(context, words, (ofishim_comparison)how, value,
                                            OFISHIM_ANY_PEER, 0, NULL),
                          expected[how] ? OFISHIM_OK : OFISHIM_AGAIN);
        }
    }
    int calls = 3;
    assert_ok(ofishim_progress_for(context, counts_down, &calls, INT64_MAX));
    const double start = now_ms();
    assert_status(ofishim_progress_for(context, counts_down, &calls, 5), OFISHIM_AGAIN);
    assert_status(ofishim_wait_word(context, words, OFISHIM_EQUAL, 0, next_rank(self), 5, NULL),
                  OFISHIM_AGAIN);
    assert_true(now_ms() - start >= 10);

    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    assert_error(ofishim_progress_for(context, counts_down, &calls, -2), bad, "negative");
    assert_error(ofishim_wait_word(context, NULL, OFISHIM_EQUAL, 0, 0, 0, NULL), bad, "`word`");
    assert_error(ofishim_wait_word(context, words, (ofishim_comparison)4, 0, 0, 0, NULL), bad,
                 "not a comparison");
    assert_error(ofishim_wait_word(context, words, OFISHIM_EQUAL, 0, 99, 0, NULL), bad, "99");
    rank_barrier(self);
}

static void count_call(void *counter)
{
    ++*(atomic_int *)counter;
}

// Rank 1 goes on only once rank 0's hook has run often, as a blocked MPI_Send would.
void every_wait_calls_the_idle_hook(struct rank *self)
{
    enum { WAYS = 5, CALLS = 20 };
    atomic_int *calls = self->shared;
    ofishim_window *window = new_window(self, 8);
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, 1, &mutexes));
    if (self->rank == 0) assert_ok(ofishim_while_waiting(self->context, count_call, calls));
    for (int way = 0; way < WAYS; way++) {
        if (self->rank == 1 && way == 0) assert_ok(ofishim_mutex_lock(mutexes, 2, 0));
        rank_barrier(self);
        for (const int before = *calls; self->rank == 1 && *calls < before + CALLS;) {
            assert_ok(ofishim_progress(self->context));
            sleep_ms(1);
        }
        if (way == 0 && self->rank <= 1) {
            if (self->rank == 0) assert_ok(ofishim_mutex_lock(mutexes, 2, 0));
            assert_ok(ofishim_mutex_unlock(mutexes, 2, 0));
        } else if (way == 1 && self->rank == 0) {
            assert_ok(ofishim_wait_word(self->context, ofishim_window_base(window), OFISHIM_EQUAL,
                                        1, 1, OFISHIM_FOREVER, NULL));
        } else if (way == 1 && self->rank == 1) {
            assert_ok(ofishim_put_signal(window, 0, 0, NULL, 0, 0, 1, OFISHIM_OP_SUM, NULL));
        } else if (way == 2 && self->rank == 0) {
            assert_ok(ofishim_receive(self->context, 1, 9, OFISHIM_EXACT_TAG, NULL, 0, NULL));
        } else if (way == 2 && self->rank == 1) {
            assert_ok(ofishim_send(self->context, 0, 9, NULL, 0));
        } else if (way == 3) {
            assert_ok(ofishim_window_barrier(window));
        } else if (way == 4) {
            ofishim_team *team = NULL;
            assert_ok(ofishim_team_create(self->context, NULL, &team));
            ofishim_team_free(team);
        }
    }
    assert_ok(ofishim_while_waiting(self->context, NULL, NULL));
    assert_ok(ofishim_mutexes_free(mutexes));
    assert_ok(ofishim_window_free(window));
}
