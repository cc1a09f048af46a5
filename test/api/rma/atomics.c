// Atomics and mutexes, with the owner, its neighbours and remote ranks all at the same words.
#include "cases.h"

#include <stdlib.h>

void atomics_return_the_earlier_value_and_wrap(struct rank *self)
{
    ofishim_window *window = new_window(self, 16);
    const int target = next_rank(self);
    int32_t narrow[2] = {-1, 77}; // The second shows a result that is stored too wide.
    assert_ok(ofishim_swap(window, target, 4, OFISHIM_INT32, INT32_MAX, narrow, NULL));
    assert_int_equal(narrow[0], 0);
    assert_ok(ofishim_fetch_add(window, target, 4, OFISHIM_INT32, 1, narrow, NULL));
    assert_int_equal(narrow[0], INT32_MAX);
    assert_ok(ofishim_compare_swap(window, target, 4, OFISHIM_INT32, 0, 5, narrow, NULL));
    assert_int_equal(narrow[0], INT32_MIN);
    assert_ok(ofishim_compare_swap(window, target, 4, OFISHIM_INT32, INT32_MIN, -6, narrow, NULL));
    assert_true(narrow[0] == INT32_MIN && narrow[1] == 77);

    int64_t wide = -1;
    ofishim_ticket ticket = 0;
    assert_ok(ofishim_swap(window, target, 8, OFISHIM_INT64, INT64_MIN, &wide, &ticket));
    assert_ok(ofishim_wait(self->context, ticket));
    assert_int_equal(wide, 0);
    assert_int_equal(add_to_word(window, target, 8, -1), INT64_MIN);
    assert_ok(ofishim_compare_swap(window, target, 8, OFISHIM_INT64, INT64_MAX, 9, &wide, NULL));
    assert_int_equal(wide, INT64_MAX);

    assert_ok(ofishim_window_barrier(window));
    const int32_t *base = ofishim_window_base(window);
    assert_true(base[0] == 0 && base[1] == -6 && ((const int64_t *)base)[1] == 9);
    assert_ok(ofishim_window_free(window));
}

void a_shared_counter_gives_each_number_once(struct rank *self)
{
    enum { DRAWS = 100 };
    ofishim_window *window = new_window(self, 16);
    unsigned char(*taken)[RANKS * DRAWS] = self->shared;
    for (int i = 0; i < DRAWS; i++) taken[0][add_to_word(window, 0, 0, 1)]++;
    for (int64_t guess = 0, won = 0; won < DRAWS / 4;) {
        int64_t seen = 0;
        assert_ok(ofishim_compare_swap(window, 0, 8, OFISHIM_INT64, guess, guess + 1, &seen, NULL));
        if (seen == guess) taken[1][seen++]++, won++;
        guess = seen;
    }
    assert_ok(ofishim_window_barrier(window));
    assert_true(is_filled_with(taken[0], (size_t)RANKS * DRAWS, 1));
    assert_true(is_filled_with(taken[1], RANKS * DRAWS / 4, 1));
    assert_ok(ofishim_window_free(window));
}

// Every rank adds 1 to every word four times a round, each time in another shape.
static void contend(struct rank *self, ofishim_window *window, size_t words)
{
    enum { ROUNDS = 6, PROBES = 8 };
    int64_t *ones = malloc(words * sizeof *ones);
    void **local = malloc(words * sizeof *local);
    uint64_t *remote = malloc(words * sizeof *remote);
    for (size_t i = 0; i < words; i++) {
        ones[i] = 1;
        local[i] = ones;
        remote[i] = (words - 1 - i) * 8;
    }
    const ofishim_pieces pieces = {local, remote, words, 8};
    const ofishim_level columns[] = {{words / 4, 0, 32}, {4, 0, 8}};
    const size_t split = 8 * (size_t)(self->rank + 1); // So that ranks start at different words.
    for (int round = 0; round < ROUNDS; round++) {
        assert_ok(ofishim_accumulate(window, 0, split, ones, words * 8 - split, OFISHIM_INT64, NULL,
                                     NULL));
        assert_ok(ofishim_accumulate(window, 0, 0, ones, split, OFISHIM_INT64, NULL, NULL));
        assert_ok(ofishim_accumulate_strided(window, 0, 0, ones, 8, columns, 2, OFISHIM_INT64, NULL,
                                             NULL));
        assert_ok(ofishim_accumulate_vector(window, 0, &pieces, 1, OFISHIM_INT64, NULL, NULL));
        for (size_t i = 0; i < PROBES; i++) add_to_word(window, 0, i * (words / PROBES) * 8, 1);
    }
    assert_ok(ofishim_window_barrier(window));
    const int64_t *base = ofishim_window_base(window);
    for (size_t i = 0; self->rank == 0 && i < words; i++) {
        assert_int_equal(base[i], (3 + (i % (words / PROBES) == 0)) * RANKS * ROUNDS);
    }
    free(ones);
    free(local);
    free(remote);
    assert_ok(ofishim_window_free(window));
}

void mixed_accumulates_and_fetch_adds_lose_nothing(struct rank *self)
{
    enum { WORDS = 256 };
    contend(self, new_window(self, WORDS * sizeof(int64_t)), WORDS);

    int64_t own[WORDS] = {0};
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, own, sizeof own, NULL, &window));
    contend(self, window, WORDS);
}

void a_mutex_guards_a_read_and_a_write(struct rank *self)
{
    enum { ROUNDS = 20, HOST = 2 };
    ofishim_window *window = new_window(self, 8);
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, (size_t)self->rank, &mutexes));
    for (int round = 0; round < ROUNDS; round++) {
        assert_ok(ofishim_mutex_lock(mutexes, HOST, 1));
        put_word(window, 1, 0, get_word(window, 1, 0) + 1);
        assert_ok((round % 3 ? ofishim_mutex_release : ofishim_mutex_unlock)(mutexes, HOST, 1));
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 1, 0), RANKS * ROUNDS);
    assert_ok(ofishim_mutexes_free(mutexes));
    assert_ok(ofishim_window_free(window));
}

void any_number_of_mutexes_are_released_once(struct rank *self)
{
    enum { EACH = 20 };
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, (size_t)RANKS * EACH, &mutexes));
    for (int turn = 0; turn < 2; turn++) {
        const size_t first = (size_t)(turn == 0 ? self->rank : next_rank(self)) * EACH;
        for (size_t i = 0; i < EACH; i++) assert_ok(ofishim_mutex_try_lock(mutexes, 1, first + i));
        for (size_t i = 0; i < EACH; i++) {
            assert_ok(
                (i % 3 ? ofishim_mutex_release : ofishim_mutex_unlock)(mutexes, 1, first + i));
            assert_error(ofishim_mutex_release(mutexes, 1, first + i), OFISHIM_ERR_ARGUMENT,
                         "not held");
        }
        assert_ok(ofishim_flush_all(self->context));
        rank_barrier(self);
    }
    assert_ok(ofishim_mutexes_free(mutexes));
}

void only_its_holder_has_a_mutex(struct rank *self)
{
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, self->rank == 1 ? RANKS : 0, &mutexes));
    const size_t mine = (size_t)self->rank;
    const size_t theirs = (size_t)next_rank(self);
    assert_ok(ofishim_mutex_try_lock(mutexes, 1, mine));
    rank_barrier(self);
    assert_status(ofishim_mutex_try_lock(mutexes, 1, theirs), OFISHIM_AGAIN);
    assert_error(ofishim_mutex_unlock(mutexes, 1, theirs), OFISHIM_ERR_ARGUMENT, "mutex");
    assert_error(ofishim_mutex_lock(mutexes, 1, RANKS), OFISHIM_ERR_ARGUMENT, "mutex");
    assert_error(ofishim_mutex_lock(mutexes, 0, 0), OFISHIM_ERR_ARGUMENT, "mutex");
    assert_error(ofishim_mutex_try_lock(mutexes, RANKS, 0), OFISHIM_ERR_ARGUMENT, "rank");
    rank_barrier(self);
    assert_ok(ofishim_mutex_unlock(mutexes, 1, mine));
    rank_barrier(self);
    assert_ok(ofishim_mutex_try_lock(mutexes, 1, theirs));
    assert_ok(ofishim_mutex_unlock(mutexes, 1, theirs));
    assert_ok(ofishim_mutexes_free(mutexes));
}
