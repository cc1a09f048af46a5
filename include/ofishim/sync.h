/**
 * @file
 * Finer ways to complete and order one-sided operations, and to tell their target. They have the
 * errors of rma.h. With ofishim_address_space(), a rank is a peer and the window is all its memory.
 *
 * @since 1.1
 */
#ifndef OFISHIM_SYNC_H
#define OFISHIM_SYNC_H

#include <ofishim/rma.h>

OFISHIM_BEGIN_DECLS

/** As the rank of a flush or fence: every rank of the window. */
#define OFISHIM_ALL_RANKS (-1)

/** Like ofishim_flush_window(), for the operations on @p rank alone: MPI_Win_flush. */
OFISHIM_API ofishim_status ofishim_flush_rank(ofishim_window *window, int rank) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_wait() on every operation started so far on @p rank of @p window, by any thread:
 * MPI_Win_flush_local. Their buffers are then the caller's, but writes may not be visible yet.
 */
OFISHIM_API ofishim_status ofishim_flush_local(ofishim_window *window, int rank) OFISHIM_NOEXCEPT;

/**
 * Make the operations started so far on @p rank take effect before any that is started on it
 * afterwards, as shmem_fence does. It does not wait, and completes nothing. A later operation that
 * could overtake the earlier ones waits for them in its own call.
 */
OFISHIM_API ofishim_status ofishim_fence(ofishim_window *window, int rank) OFISHIM_NOEXCEPT;

/**
 * Hold back, under @p name, the operations that peers fence on that name with ofishim_fence_hold().
 * It ends this rank's earlier hold, whose operations then take effect, and a name of 0 does only
 * that. Nothing else is held back but what a peer sends after such operations, messages included.
 *
 * A rank that starts a hold before it enters a barrier can thus work on its own memory afterwards,
 * before anything that the others issue after the barrier arrives.
 *
 * @retval OFISHIM_AGAIN Done, but a fence on the earlier hold ran out of time.
 * @since 1.2
 */
OFISHIM_API ofishim_status ofishim_hold(ofishim_context *context, uint64_t name) OFISHIM_NOEXCEPT;

/**
 * Make the operations started on @p peer from now on take effect only once that peer does not hold
 * under @p name. It does not wait, and it replaces a fence that no operation has followed. On the
 * caller itself it does nothing.
 *
 * During the hold, puts and accumulates are queued at the peer; the first with rows of more than
 * 64 KiB waits up to 10 ms before that. Other operations, native atomics and flushes wait for as
 * long as the peer lives. If 64 MiB of one rank's writes are queued, its fence ends a second later.
 *
 * With manual progress, all later operations on @p peer travel as messages, even within a host, and
 * so take effect only while the peer makes progress.
 *
 * @param context    The caller's.
 * @param peer       Whose hold to wait for.
 * @param name       Of the hold. With 0 it only shortens the timeout of the fence in force.
 * @param timeout_ms How long operations wait for the hold, from the first, or ::OFISHIM_FOREVER.
 * @since 1.2
 */
OFISHIM_API ofishim_status ofishim_fence_hold(ofishim_context *context, int peer, uint64_t name,
                                              int64_t timeout_ms) OFISHIM_NOEXCEPT;

/**
 * An ofishim_put(), and then an atomic update of the aligned ::OFISHIM_UINT64 at @p signal_offset
 * of the same rank with @p value by @p op. Whoever sees the update sees the data. Both are sent at
 * once, and need no flush to arrive. @p length may be 0.
 */
OFISHIM_API ofishim_status ofishim_put_signal(ofishim_window *window, int rank, uint64_t offset,
                                              const void *source, size_t length,
                                              uint64_t signal_offset, uint64_t value, ofishim_op op,
                                              ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** How a word is compared with a value: the word is on the left, and both are unsigned. */
typedef enum ofishim_comparison {
    OFISHIM_EQUAL = 0,
    OFISHIM_NOT_EQUAL = 1,
    OFISHIM_AT_LEAST = 2,
    OFISHIM_AT_MOST = 3
} ofishim_comparison;

/**
 * Make progress until @p word, an aligned word of this process that peers update, compares as asked
 * with @p value. What was ordered before that update is then visible.
 *
 * @param context    Whose peers are answered meanwhile.
 * @param word       Usually in a window or region.
 * @param comparison What to wait for.
 * @param value      What to compare with.
 * @param peer       Whose death ends the wait, or ::OFISHIM_ANY_PEER for nobody's.
 * @param timeout_ms How long to wait: 0 only looks, and ::OFISHIM_FOREVER has no limit.
 * @param seen       Receives the word's last value. It may be null.
 * @retval OFISHIM_AGAIN The time ran out.
 */
OFISHIM_API ofishim_status ofishim_wait_word(ofishim_context *context, const uint64_t *word,
                                             ofishim_comparison comparison, uint64_t value,
                                             int peer, int64_t timeout_ms,
                                             uint64_t *seen) OFISHIM_NOEXCEPT;

/**
 * ofishim_progress_until() for at most @p timeout_ms, which may be 0 or ::OFISHIM_FOREVER.
 *
 * @retval OFISHIM_AGAIN The time ran out.
 */
OFISHIM_API ofishim_status ofishim_progress_for(ofishim_context *context,
                                                ofishim_condition condition, void *user,
                                                int64_t timeout_ms) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
