/**
 * @file
 * Locks between ranks that are held shared or exclusively, as MPI_Win_lock needs. For a lock that
 * is only ever exclusive, mutex.h is smaller and flushes at each unlock.
 *
 * A lock is held by a rank, not a thread. Taking one that the rank holds or is taking, releasing
 * one that it does not hold, and naming one that does not exist are ::OFISHIM_ERR_ARGUMENT. Locks
 * are not fair, but a rank that wants a shared lock gives way to an exclusive waiter for 0.1 s.
 *
 * A holder that does not answer for the timeout is evicted by a waiter. That is final. If it was
 * only stopped, each one-sided operation and lock that it starts afterwards gives
 * ::OFISHIM_ERR_LOCK_LOST and changes nothing. Its unlocks give that too, and release only what is
 * still its own.
 *
 * @since 1.1
 */
#ifndef OFISHIM_RWLOCK_H
#define OFISHIM_RWLOCK_H

#include <ofishim/context.h>

OFISHIM_BEGIN_DECLS

/** A set of locks. Each lives on one rank of a group, and is named by rank and index. */
typedef struct ofishim_rwlocks ofishim_rwlocks;

/** How a lock is held. */
typedef enum ofishim_lock_mode {
    OFISHIM_LOCK_EXCLUSIVE = 0, /**< By one rank alone. */
    OFISHIM_LOCK_SHARED = 1     /**< By any number of ranks. */
} ofishim_lock_mode;

/**
 * Create @p count locks on this rank, each of 8 bytes and one bit for each member. Collective, with
 * the errors of ofishim_window_allocate(). Counts may differ and may be 0.
 */
OFISHIM_API ofishim_status ofishim_rwlocks_create(ofishim_context *context,
                                                  const ofishim_group *group, size_t count,
                                                  ofishim_rwlocks **locks) OFISHIM_NOEXCEPT;

/** Free @p locks, which no thread may be using. Collective. Null is ignored. */
OFISHIM_API ofishim_status ofishim_rwlocks_free(ofishim_rwlocks *locks) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_while_waiting(), but only for the waits for one of @p locks; prefer that one, which
 * every wait calls. No other thread may be using @p locks.
 */
OFISHIM_API ofishim_status ofishim_rwlocks_while_waiting(ofishim_rwlocks *locks,
                                                         void (*function)(void *user),
                                                         void *user) OFISHIM_NOEXCEPT;

/**
 * Take a lock, waiting for as long as its holders live. A free one costs one round trip.
 *
 * @retval OFISHIM_ERR_PEER, OFISHIM_ERR_TIMEOUT The rank that it lives on or a holder failed, and
 * the lock was not taken. The dead holder's share is released, with what it guarded perhaps half
 * changed.
 */
OFISHIM_API ofishim_status ofishim_rwlock_lock(ofishim_rwlocks *locks, int rank, size_t index,
                                               ofishim_lock_mode mode) OFISHIM_NOEXCEPT;

/** Like ofishim_rwlock_lock(), but returns ::OFISHIM_AGAIN in place of waiting. */
OFISHIM_API ofishim_status ofishim_rwlock_try_lock(ofishim_rwlocks *locks, int rank, size_t index,
                                                   ofishim_lock_mode mode) OFISHIM_NOEXCEPT;

/**
 * Release a lock, without waiting for an answer. Unlike ofishim_mutex_unlock() it flushes nothing,
 * so first flush what the lock guards. For memory on the lock's own rank an ofishim_fence() is
 * enough, and a flush after the release then completes both in one round trip.
 */
OFISHIM_API ofishim_status ofishim_rwlock_unlock(ofishim_rwlocks *locks, int rank,
                                                 size_t index) OFISHIM_NOEXCEPT;

/**
 * Take lock @p index of every rank, shared: MPI_Win_lock_all. It asks all ranks at once. If it
 * must wait, it lets go of the others now and then, so that it causes no deadlock.
 */
OFISHIM_API ofishim_status ofishim_rwlock_lock_all(ofishim_rwlocks *locks,
                                                   size_t index) OFISHIM_NOEXCEPT;

/** Undo ofishim_rwlock_lock_all(). Like ofishim_rwlock_unlock(), it flushes nothing. */
OFISHIM_API ofishim_status ofishim_rwlock_unlock_all(ofishim_rwlocks *locks,
                                                     size_t index) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
