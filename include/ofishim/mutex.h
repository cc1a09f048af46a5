/**
 * @file
 * Mutexes between ranks. A mutex is held by a rank, not a thread, and is neither recursive nor
 * fair. A rank or index that names no mutex is ::OFISHIM_ERR_ARGUMENT.
 *
 * A mutex is a lock of rwlock.h that is only ever exclusive, and a silent holder is evicted in the
 * same way. It takes 8 bytes whatever the group's size, and its unlock flushes. Use it for
 * plain critical sections, and rwlock.h for shared holders or to choose what is flushed.
 */
#ifndef OFISHIM_MUTEX_H
#define OFISHIM_MUTEX_H

#include <ofishim/context.h>

OFISHIM_BEGIN_DECLS

/** A set of mutexes. Each lives on one rank of a group, and is named by rank and index. */
typedef struct ofishim_mutexes ofishim_mutexes;

/**
 * Create @p count mutexes on this rank. Collective, with the errors of ofishim_window_allocate().
 * Counts may differ and may be 0.
 */
OFISHIM_API ofishim_status ofishim_mutexes_create(ofishim_context *context,
                                                  const ofishim_group *group, size_t count,
                                                  ofishim_mutexes **mutexes) OFISHIM_NOEXCEPT;

/** Free @p mutexes, which no thread may be using. Collective. Null is ignored. */
OFISHIM_API ofishim_status ofishim_mutexes_free(ofishim_mutexes *mutexes) OFISHIM_NOEXCEPT;

/**
 * Take a mutex, waiting for as long as its holder lives.
 *
 * @retval OFISHIM_ERR_PEER, OFISHIM_ERR_TIMEOUT The rank that it lives on or its holder failed, and
 * the mutex was not taken. A dead holder's mutex is released, with what it guarded perhaps half
 * changed.
 */
OFISHIM_API ofishim_status ofishim_mutex_lock(ofishim_mutexes *mutexes, int rank,
                                              size_t index) OFISHIM_NOEXCEPT;

/**
 * Take a mutex if it is free; otherwise return ::OFISHIM_AGAIN. Only ofishim_mutex_lock() notices
 * that a holder has died.
 */
OFISHIM_API ofishim_status ofishim_mutex_try_lock(ofishim_mutexes *mutexes, int rank,
                                                  size_t index) OFISHIM_NOEXCEPT;

/**
 * Flush all of this rank's operations, then release a mutex, even if the flush failed.
 *
 * @retval OFISHIM_ERR_ARGUMENT This rank does not hold it.
 */
OFISHIM_API ofishim_status ofishim_mutex_unlock(ofishim_mutexes *mutexes, int rank,
                                                size_t index) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_mutex_unlock(), but after the flush it does not wait for the rank that the mutex
 * lives on, which saves a round trip. Until this rank's next flush, ofishim_mutex_try_lock() on
 * another rank may therefore still find the mutex taken. Prefer it unless that matters.
 *
 * @since 1.1
 */
OFISHIM_API ofishim_status ofishim_mutex_release(ofishim_mutexes *mutexes, int rank,
                                                 size_t index) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
