// A rank that is stopped while it holds a lock, is evicted by a waiter, and then resumes.
#include "support/data.h"

#include <signal.h>
#include <stdatomic.h>

// Where ranks share hosts in pairs, the evicted rank's neighbour is the bystander.
enum { HOME, WAITER, EVICTED, BYSTANDER, RANKS };
enum { LONG = 512 * 1024 };

struct scene {
    bool mutex;
    ofishim_lock_mode mode; // The evicted rank's.
};

struct locks {
    ofishim_mutexes *mutexes;
    ofishim_rwlocks *rwlocks;
};

static ofishim_status lock(struct locks locks, size_t index, ofishim_lock_mode mode)
{
    return locks.mutexes ? ofishim_mutex_lock(locks.mutexes, HOME, index)
                         : ofishim_rwlock_lock(locks.rwlocks, HOME, index, mode);
}

static ofishim_status try_lock(struct locks locks, size_t index)
{
    return locks.mutexes ? ofishim_mutex_try_lock(locks.mutexes, HOME, index)
                         : ofishim_rwlock_try_lock(locks.rwlocks, HOME, index, OFISHIM_LOCK_SHARED);
}

static ofishim_status unlock(struct locks locks, size_t index)
{
    return locks.mutexes ? ofishim_mutex_release(locks.mutexes, HOME, index)
                         : ofishim_rwlock_unlock(locks.rwlocks, HOME, index);
}

static void assert_every_operation_fails(ofishim_window *window, int rank)
{
    static unsigned char buffer[LONG] = {1};
    const ofishim_status lost = OFISHIM_ERR_LOCK_LOST;
    int64_t word = 1;
    void *const from[] = {&word};
    const uint64_t to[] = {0};
    const ofishim_pieces pieces = {from, to, 1, sizeof word};
    assert_error(ofishim_put(window, rank, 0, &word, sizeof word, NULL), lost, "lost its locks");
    assert_status(ofishim_put(window, rank, 0, buffer, LONG, NULL), lost);
    assert_status(ofishim_put_vector(window, rank, &pieces, 1, NULL), lost);
    assert_status(ofishim_accumulate(window, rank, 0, &word, 8, OFISHIM_INT64, NULL, NULL), lost);
    assert_status(ofishim_fetch_add(window, rank, 0, OFISHIM_INT64, 1, &word, NULL), lost);
    assert_status(ofishim_get(window, rank, 0, &word, sizeof word, NULL), lost);
}

static void an_evicted_holder_changes_nothing(struct rank *self)
{
    const struct scene *scene = self->argument;
    atomic_bool *resumed = self->shared;
    ofishim_window *window = new_window(self, LONG);
    struct locks locks = {NULL, NULL};
    assert_ok(scene->mutex ? ofishim_mutexes_create(self->context, NULL, 2, &locks.mutexes)
                           : ofishim_rwlocks_create(self->context, NULL, 2, &locks.rwlocks));
    if (self->rank == EVICTED) {
        assert_ok(lock(locks, 0, scene->mode));
        assert_ok(lock(locks, 1, OFISHIM_LOCK_EXCLUSIVE));
    }
    rank_barrier(self);
    if (self->rank == WAITER) {
        rank_stop(EVICTED);
        assert_error(lock(locks, 0, OFISHIM_LOCK_EXCLUSIVE), OFISHIM_ERR_TIMEOUT, "peer 2");
        assert_ok(lock(locks, 0, OFISHIM_LOCK_EXCLUSIVE));
        *resumed = true;
        assert_int_equal(kill(rank_pid(EVICTED), SIGCONT), 0);
    } else if (self->rank == EVICTED) {
        // It spins, so that its first operation races with its progress thread.
        while (!*resumed) {
        }
        assert_every_operation_fails(window, BYSTANDER);
        assert_every_operation_fails(window, HOME);
        assert_error(unlock(locks, 0), OFISHIM_ERR_LOCK_LOST, "took it for dead");
        assert_error(unlock(locks, 0), OFISHIM_ERR_ARGUMENT, "not held");
        // The lock that nobody wanted is released, and the waiter could take no new one from it.
        assert_status(unlock(locks, 1), OFISHIM_ERR_LOCK_LOST);
        assert_status(lock(locks, 1, OFISHIM_LOCK_EXCLUSIVE), OFISHIM_ERR_LOCK_LOST);
        assert_every_operation_fails(window, HOME);
        assert_ok(ofishim_flush_all(self->context));
    }
    rank_barrier(self);
    if (self->rank == BYSTANDER) {
        assert_status(try_lock(locks, 0), OFISHIM_AGAIN);
        assert_ok(try_lock(locks, 1));
    }
    assert_true(is_filled_with(ofishim_window_base(window), LONG, 0));
    rank_barrier(self);
    if (self->rank == EVICTED) rank_kill(EVICTED);
    rank_await_death(EVICTED);
}

// The writes are on their way when the holder is stopped.
static void writes_from_before_the_eviction_are_refused(struct rank *self)
{
    atomic_bool *written = self->shared;
    ofishim_window *window = new_window(self, 8);
    struct locks locks = {NULL, NULL};
    assert_ok(ofishim_rwlocks_create(self->context, NULL, 1, &locks.rwlocks));
    if (self->rank == EVICTED) assert_ok(lock(locks, 0, OFISHIM_LOCK_EXCLUSIVE));
    // Whatever the timing, their targets keep them aside until after the eviction.
    const bool is_target = self->rank == HOME || self->rank == BYSTANDER;
    if (is_target) assert_ok(ofishim_hold(self->context, 1));
    rank_barrier(self);
    if (self->rank == EVICTED) {
        for (int target = HOME; target <= BYSTANDER; target += BYSTANDER - HOME) {
            assert_ok(ofishim_fence_hold(self->context, target, 1, OFISHIM_FOREVER));
            put_word(window, target, 0, 1);
        }
        *written = true;
    } else if (self->rank == WAITER) {
        while (!*written) sleep_ms(1);
        rank_stop(EVICTED);
        assert_error(lock(locks, 0, OFISHIM_LOCK_EXCLUSIVE), OFISHIM_ERR_TIMEOUT, "peer 2");
        (void)get_word(window, BYSTANDER, 0); // The news has reached it, however busy the machine.
        assert_int_equal(kill(rank_pid(EVICTED), SIGCONT), 0);
    }
    rank_barrier(self);
    if (is_target) assert_ok(ofishim_hold(self->context, 0));
    if (self->rank == EVICTED) {
        assert_error(ofishim_flush_window(window), OFISHIM_ERR_LOCK_LOST, "lost it");
        assert_status(unlock(locks, 0), OFISHIM_ERR_LOCK_LOST);
    }
    rank_barrier(self);
    assert_true(is_filled_with(ofishim_window_base(window), 8, 0));
    if (self->rank == EVICTED) rank_kill(EVICTED);
    rank_await_death(EVICTED);
}

// To the waiter it is a failed peer already, from a time when it held nothing.
static void a_holder_that_runs_is_told_of_its_eviction(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    struct locks locks = {NULL, NULL};
    assert_ok(ofishim_rwlocks_create(self->context, NULL, 1, &locks.rwlocks));
    rank_barrier(self);
    int64_t word = 0;
    if (self->rank == WAITER) {
        rank_stop(EVICTED);
        assert_status(ofishim_fetch_add(window, EVICTED, 0, OFISHIM_INT64, 0, &word, NULL),
                      OFISHIM_ERR_TIMEOUT);
        assert_int_equal(kill(rank_pid(EVICTED), SIGCONT), 0);
    }
    rank_barrier(self);
    if (self->rank == EVICTED) assert_ok(lock(locks, 0, OFISHIM_LOCK_EXCLUSIVE));
    rank_barrier(self);
    if (self->rank == WAITER)
        assert_error(lock(locks, 0, OFISHIM_LOCK_EXCLUSIVE), OFISHIM_ERR_TIMEOUT, "peer 2");
    rank_barrier(self);
    // Its own memory, about which no other rank could tell it.
    while (self->rank == EVICTED && ofishim_get(window, EVICTED, 0, &word, 8, NULL) == OFISHIM_OK)
        sleep_ms(1);
    if (self->rank == EVICTED) {
        assert_status(unlock(locks, 0), OFISHIM_ERR_LOCK_LOST);
        rank_kill(EVICTED);
    }
    rank_await_death(EVICTED);
}

static void a_holder_that_was_stopped_but_not_evicted_goes_on(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    ofishim_window *other = new_window(self, 8);
    ofishim_rwlocks *locks = NULL;
    assert_ok(ofishim_rwlocks_create(self->context, NULL, 1, &locks));
    if (self->rank == EVICTED) assert_ok(ofishim_rwlock_lock_all(locks, 0));
    assert_ok(ofishim_flush_all(self->context));
    rank_barrier(self);
    if (self->rank == WAITER) {
        rank_stop(EVICTED);
        sleep_ms(short_timeout_ms());
        assert_int_equal(kill(rank_pid(EVICTED), SIGCONT), 0);
    }
    rank_barrier(self);
    if (self->rank == EVICTED) {
        // Pieces in two windows are looked up one by one.
        int64_t one = 1;
        void *const from[] = {&one, &one};
        const uint64_t to[] = {part_of(window, HOME).address, part_of(other, HOME).address};
        const ofishim_pieces pieces = {from, to, 2, sizeof one};
        assert_ok(ofishim_put_vector(ofishim_address_space(self->context), HOME, &pieces, 1, NULL));
        assert_ok(ofishim_rwlock_unlock_all(locks, 0));
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, HOME, 0), 1);
    assert_ok(ofishim_rwlocks_free(locks));
    assert_ok(ofishim_window_free(other));
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct scene mutex = {true, OFISHIM_LOCK_EXCLUSIVE};
    static const struct scene writer = {false, OFISHIM_LOCK_EXCLUSIVE};
    static const struct scene reader = {false, OFISHIM_LOCK_SHARED};
    static const struct rank_case anywhere[] = {
        {"an_evicted_mutex_holder_changes_nothing", an_evicted_holder_changes_nothing, &mutex},
        {"an_evicted_writer_changes_nothing", an_evicted_holder_changes_nothing, &writer},
        {"an_evicted_reader_changes_nothing", an_evicted_holder_changes_nothing, &reader},
    };
    static const struct rank_case apart[] = {
        CASE(a_holder_that_was_stopped_but_not_evicted_goes_on),
        CASE(writes_from_before_the_eviction_are_refused),
        CASE(a_holder_that_runs_is_told_of_its_eviction)};
    const struct suite suites[] = {
        {RANKS, ONE_HOST | MIXED, CASES(anywhere), .configure = shorten_timeout},
        {RANKS, HOSTS, CASES(apart), .configure = shorten_timeout},
    };
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
