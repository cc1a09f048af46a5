// Shared and exclusive locks.
#include "cases.h"

static ofishim_rwlocks *new_locks(struct rank *self, size_t count)
{
    ofishim_rwlocks *locks = NULL;
    assert_ok(ofishim_rwlocks_create(self->context, NULL, count, &locks));
    return locks;
}

void readers_never_see_a_writer_half_done(struct rank *self)
{
    enum { ROUNDS = 12, HOST = 2 };
    ofishim_window *window = new_window(self, 16);
    ofishim_rwlocks *locks = new_locks(self, 2);
    for (int round = 0; round < ROUNDS; round++) {
        assert_ok(ofishim_rwlock_lock(locks, HOST, 1, OFISHIM_LOCK_EXCLUSIVE));
        put_word(window, 1, 0, get_word(window, 1, 0) + 1);
        put_word(window, 3, 8, get_word(window, 3, 8) + 1);
        assert_ok(ofishim_flush_window(window));
        assert_ok(ofishim_rwlock_unlock(locks, HOST, 1));

        const bool all = round % 3 == 0;
        assert_ok(all ? ofishim_rwlock_lock_all(locks, 1)
                      : ofishim_rwlock_lock(locks, HOST, 1, OFISHIM_LOCK_SHARED));
        assert_int_equal(get_word(window, 1, 0), get_word(window, 3, 8));
        assert_ok(all ? ofishim_rwlock_unlock_all(locks, 1)
                      : ofishim_rwlock_unlock(locks, HOST, 1));
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 1, 0), RANKS * ROUNDS);
    assert_ok(ofishim_rwlocks_free(locks));
    assert_ok(ofishim_window_free(window));
}

void a_lock_is_shared_by_all_or_held_by_one(struct rank *self)
{
    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    ofishim_rwlocks *locks = new_locks(self, self->rank == 1 ? 2 : 1);
    assert_ok(ofishim_rwlock_try_lock(locks, 1, 1, OFISHIM_LOCK_SHARED));
    assert_ok(ofishim_rwlock_try_lock(locks, next_rank(self), 0, OFISHIM_LOCK_EXCLUSIVE));
    rank_barrier(self);
    assert_status(ofishim_rwlock_try_lock(locks, self->rank, 0, OFISHIM_LOCK_SHARED),
                  OFISHIM_AGAIN);
    assert_status(ofishim_rwlock_try_lock(locks, self->rank, 0, OFISHIM_LOCK_EXCLUSIVE),
                  OFISHIM_AGAIN);
    assert_error(ofishim_rwlock_lock(locks, 1, 1, OFISHIM_LOCK_SHARED), bad, "already holds");
    assert_error(ofishim_rwlock_lock_all(locks, 0), bad, "already holds");
    assert_error(ofishim_rwlock_unlock(locks, self->rank, 0), bad, "not held");
    assert_error(ofishim_rwlock_unlock_all(locks, 0), bad, "not held");
    assert_error(ofishim_rwlock_lock(locks, 0, 1, OFISHIM_LOCK_SHARED), bad, "no lock 1 on rank 0");
    assert_error(ofishim_rwlock_lock(locks, -1, 0, OFISHIM_LOCK_SHARED), bad, "no rank -1");
    assert_error(ofishim_rwlock_lock(locks, 0, 0, (ofishim_lock_mode)2), bad, "lock mode");
    if (self->rank != 0) {
        assert_ok(ofishim_rwlock_unlock(locks, 1, 1));
        assert_status(ofishim_rwlock_try_lock(locks, 1, 1, OFISHIM_LOCK_EXCLUSIVE), OFISHIM_AGAIN);
    }
    rank_barrier(self);
    assert_ok(ofishim_rwlock_unlock(locks, next_rank(self), 0));
    if (self->rank == 0) assert_ok(ofishim_rwlock_unlock(locks, 1, 1));
    // The attempts that failed have left no mark.
    assert_ok(ofishim_rwlock_lock(locks, 1, 1, OFISHIM_LOCK_EXCLUSIVE));
    assert_ok(ofishim_rwlock_unlock(locks, 1, 1));
    assert_ok(ofishim_rwlocks_free(locks));
}

static int never(void *user)
{
    (void)user;
    return 0;
}

// Rank 0 reads until rank 2 has read too, and rank 1 has begun to wait for it in between.
void a_waiting_writer_does_not_deadlock_readers(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    ofishim_rwlocks *locks = new_locks(self, 1);
    if (self->rank == 0) assert_ok(ofishim_rwlock_lock(locks, 3, 0, OFISHIM_LOCK_SHARED));
    rank_barrier(self);
    if (self->rank == 0) {
        assert_ok(ofishim_wait_word(self->context, ofishim_window_base(window), OFISHIM_EQUAL, 1, 2,
                                    OFISHIM_FOREVER, NULL));
    } else if (self->rank == 1) {
        assert_ok(ofishim_rwlock_lock(locks, 3, 0, OFISHIM_LOCK_EXCLUSIVE));
        assert_int_equal(get_word(window, 0, 0), 1);
    } else if (self->rank == 2) {
        assert_status(ofishim_progress_for(self->context, never, NULL, 10), OFISHIM_AGAIN);
        assert_ok(ofishim_rwlock_lock(locks, 3, 0, OFISHIM_LOCK_SHARED));
        assert_ok(ofishim_put_signal(window, 0, 0, NULL, 0, 0, 1, OFISHIM_OP_SUM, NULL));
    }
    if (self->rank != 3) assert_ok(ofishim_rwlock_unlock(locks, 3, 0));
    rank_barrier(self);
    assert_ok(ofishim_rwlocks_free(locks));
    assert_ok(ofishim_window_free(window));
}
