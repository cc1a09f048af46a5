/**
 * @file
 * One-sided operations: put, get, accumulate and atomics.
 *
 * **Target.** `window`, `rank` and `offset` name the remote bytes; with ofishim_address_space()
 * they are a peer and an address. Local buffers may be host or device memory (see device.h), and
 * need not be registered. A row or piece of a put or get may overlap its own source, unless it is
 * reached through an imported key; an accumulate's must not.
 *
 * **Completion.** With a null `ticket` a call blocks: a put or accumulate until its source may be
 * reused, a get or atomic until its result is there. Otherwise it may return sooner, and
 * ofishim_wait() on the ticket marks that moment. Shapes, lists and scalars are read before the
 * call returns. Full queues make a call wait, never fail. A flush makes writes visible.
 *
 * **Order.** An operation that has completed takes effect before any that is started on the same
 * peer afterwards. Rows and pieces whose destinations overlap are written in order.
 *
 * **Atomicity.** Accumulates and atomics on a word are atomic with each other, from any host. A
 * complex number is two words. Puts, gets and plain stores are not atomic with them. Native atomics
 * on hardware refuse an accumulate whose remote words are not aligned.
 *
 * **Errors.** Any call here can return ::OFISHIM_ERR_ARGUMENT or ::OFISHIM_ERR_RANGE, having
 * transferred nothing, and ::OFISHIM_ERR_PEER or ::OFISHIM_ERR_TIMEOUT, perhaps having transferred
 * a part. After either of the last two the provider may still use the local buffer until the
 * context is closed. A write that its target refuses is reported once: by the next flush of that
 * peer, or sooner by an ofishim_wait_all() that finds the refusal has arrived, whichever thread
 * makes it. The next flush of the window that it was on reports it too, and no other window's does.
 * A rank that has lost a lock gets ::OFISHIM_ERR_LOCK_LOST from then on: see rwlock.h.
 */
#ifndef OFISHIM_RMA_H
#define OFISHIM_RMA_H

#include <ofishim/window.h>

OFISHIM_BEGIN_DECLS

/**
 * Names a non-blocking operation. It is a plain value below 2^31 that holds no resource: wait on it
 * any number of times, or never. Its number is reused after about 2^31 operations.
 */
typedef uint32_t ofishim_ticket;
/** The ticket of an operation that was complete when its call returned. */
#define OFISHIM_TICKET_DONE 0U

/**
 * The element of an accumulate or atomic. Integers wrap.
 *
 * A pair is a value and then its index, with no padding: the last two have 12 bytes, so an array of
 * C structs needs a stride or a layout. Pairs take the minimum, the maximum, ::OFISHIM_OP_REPLACE
 * and ::OFISHIM_OP_NONE. Of two equal values the lower index stays, as with `MPI_MAXLOC`. They are
 * not for reductions, and with native atomics they are atomic only among themselves.
 */
typedef enum ofishim_type {
    OFISHIM_INT32 = 0,
    OFISHIM_INT64 = 1,
    OFISHIM_FLOAT = 2,
    OFISHIM_DOUBLE = 3,
    OFISHIM_COMPLEX_FLOAT = 4,
    OFISHIM_COMPLEX_DOUBLE = 5,
    OFISHIM_INT8 = 6,
    OFISHIM_INT16 = 7,
    OFISHIM_UINT8 = 8,
    OFISHIM_UINT16 = 9,
    OFISHIM_UINT32 = 10,
    OFISHIM_UINT64 = 11,
    OFISHIM_PAIR_INT32_INT32 = 12,
    OFISHIM_PAIR_FLOAT_INT32 = 13,
    OFISHIM_PAIR_FLOAT_FLOAT = 14,
    OFISHIM_PAIR_DOUBLE_DOUBLE = 15,
    OFISHIM_PAIR_DOUBLE_INT32 = 16,
    OFISHIM_PAIR_INT64_INT32 = 17,
    /** It has 16 bytes. The CPU computes with it, also for device memory. Like the pairs, it has no
     * compare-and-swap, and with native atomics it is atomic only with its own type. */
    OFISHIM_LONG_DOUBLE = 18
} ofishim_type;

/**
 * How an operand is combined with the element that is there. The minimum and maximum are not for
 * complex numbers, and keep the element if either is a NaN. The logical operators, which give 0 or
 * 1, and the bitwise ones are for integers.
 */
typedef enum ofishim_op {
    OFISHIM_OP_SUM = 0,
    OFISHIM_OP_PRODUCT = 1,
    OFISHIM_OP_MIN = 2,
    OFISHIM_OP_MAX = 3,
    OFISHIM_OP_LOGICAL_AND = 4,
    OFISHIM_OP_LOGICAL_OR = 5,
    OFISHIM_OP_LOGICAL_XOR = 6,
    OFISHIM_OP_BIT_AND = 7,
    OFISHIM_OP_BIT_OR = 8,
    OFISHIM_OP_BIT_XOR = 9,
    OFISHIM_OP_REPLACE = 10, /**< The operand takes the element's place. */
    OFISHIM_OP_NONE = 11     /**< The element stays, so a fetch is an atomic read. */
} ofishim_op;

/** 1 if @p op is defined for @p type, and 0 if not, or if either is unknown. */
OFISHIM_API int ofishim_op_applies(ofishim_op op, ofishim_type type) OFISHIM_NOEXCEPT;

/** The most levels of a strided shape. */
#define OFISHIM_MAX_LEVELS 8

/** One level of a strided shape: a repetition of the level below, or of the row. */
typedef struct ofishim_level {
    size_t count;         /**< How many repeats. */
    size_t local_stride;  /**< Bytes from one to the next in the caller's memory. */
    size_t remote_stride; /**< Bytes from one to the next at the target. */
} ofishim_level;

/** Pieces of equal length at arbitrary addresses. */
typedef struct ofishim_pieces {
    void *const *local;     /**< Each piece's address in the caller's memory. */
    const uint64_t *remote; /**< Each piece's offset at the target. */
    size_t count;           /**< How many pieces. */
    size_t length;          /**< Bytes in each. */
} ofishim_pieces;

/** Copy @p length bytes from @p source to the target. */
OFISHIM_API ofishim_status ofishim_put(ofishim_window *window, int rank, uint64_t offset,
                                       const void *source, size_t length,
                                       ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** Copy @p length bytes from the target to @p destination. */
OFISHIM_API ofishim_status ofishim_get(ofishim_window *window, int rank, uint64_t offset,
                                       void *destination, size_t length,
                                       ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/**
 * Add `*scale` times each element of @p source to the target. @p scale points to one @p type; null
 * means 1. @p length is in bytes, and a whole number of elements.
 */
OFISHIM_API ofishim_status ofishim_accumulate(ofishim_window *window, int rank, uint64_t offset,
                                              const void *source, size_t length, ofishim_type type,
                                              const void *scale,
                                              ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** ofishim_put() of rows of @p width bytes, repeated by @p levels, innermost first. */
OFISHIM_API ofishim_status ofishim_put_strided(ofishim_window *window, int rank, uint64_t offset,
                                               const void *source, size_t width,
                                               const ofishim_level *levels, size_t level_count,
                                               ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** ofishim_get() of rows of @p width bytes, repeated by @p levels, innermost first. */
OFISHIM_API ofishim_status ofishim_get_strided(ofishim_window *window, int rank, uint64_t offset,
                                               void *destination, size_t width,
                                               const ofishim_level *levels, size_t level_count,
                                               ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** ofishim_accumulate() of rows of @p width bytes, repeated by @p levels, innermost first. */
OFISHIM_API ofishim_status ofishim_accumulate_strided(ofishim_window *window, int rank,
                                                      uint64_t offset, const void *source,
                                                      size_t width, const ofishim_level *levels,
                                                      size_t level_count, ofishim_type type,
                                                      const void *scale,
                                                      ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** ofishim_put() of every piece in @p lists. By address, pieces may lie in different windows. */
OFISHIM_API ofishim_status ofishim_put_vector(ofishim_window *window, int rank,
                                              const ofishim_pieces *lists, size_t list_count,
                                              ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** ofishim_get() of every piece in @p lists. */
OFISHIM_API ofishim_status ofishim_get_vector(ofishim_window *window, int rank,
                                              const ofishim_pieces *lists, size_t list_count,
                                              ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** ofishim_accumulate() of every piece in @p lists. */
OFISHIM_API ofishim_status ofishim_accumulate_vector(ofishim_window *window, int rank,
                                                     const ofishim_pieces *lists, size_t list_count,
                                                     ofishim_type type, const void *scale,
                                                     ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/**
 * Add @p operand to a remote ::OFISHIM_INT32 or ::OFISHIM_INT64, which must be aligned to its size,
 * and store its earlier value, as that type, in @p previous.
 */
OFISHIM_API ofishim_status ofishim_fetch_add(ofishim_window *window, int rank, uint64_t offset,
                                             ofishim_type type, int64_t operand, void *previous,
                                             ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** Like ofishim_fetch_add(), but replaces the word with @p operand. */
OFISHIM_API ofishim_status ofishim_swap(ofishim_window *window, int rank, uint64_t offset,
                                        ofishim_type type, int64_t operand, void *previous,
                                        ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** Like ofishim_swap(), but only if the word equals @p expected. */
OFISHIM_API ofishim_status ofishim_compare_swap(ofishim_window *window, int rank, uint64_t offset,
                                                ofishim_type type, int64_t expected,
                                                int64_t operand, void *previous,
                                                ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** Wait until the operation is complete, and return its status. */
OFISHIM_API ofishim_status ofishim_wait(ofishim_context *context,
                                        ofishim_ticket ticket) OFISHIM_NOEXCEPT;

/** Like ofishim_wait(), but returns ::OFISHIM_AGAIN in place of waiting. */
OFISHIM_API ofishim_status ofishim_test(ofishim_context *context,
                                        ofishim_ticket ticket) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_wait() on every one-sided operation started so far, by any thread. For one window or
 * rank, use ofishim_flush_local().
 */
OFISHIM_API ofishim_status ofishim_wait_all(ofishim_context *context) OFISHIM_NOEXCEPT;

/**
 * Complete every one-sided operation started so far on @p peer, by any thread, and wait until what
 * they wrote is visible there.
 *
 * Use the narrowest flush that covers the operations, since it waits for no others and reports no
 * others' failures:
 *
 * | Operations on | One target           | All targets            |
 * |---------------|----------------------|------------------------|
 * | One window    | ofishim_flush_rank() | ofishim_flush_window() |
 * | Any memory    | ofishim_flush_peer() | ofishim_flush_all()    |
 *
 * To reuse a buffer, ofishim_wait() or ofishim_flush_local() is enough. Before a barrier,
 * ofishim_team_sync() can save a round trip.
 */
OFISHIM_API ofishim_status ofishim_flush_peer(ofishim_context *context, int peer) OFISHIM_NOEXCEPT;

/** Like ofishim_flush_peer(), for the operations on @p window's memory, and no others. */
OFISHIM_API ofishim_status ofishim_flush_window(ofishim_window *window) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_flush_peer(), for all peers. Its cost depends on the peers in use, not on the job's
 * size. If one fails, the others are still flushed.
 */
OFISHIM_API ofishim_status ofishim_flush_all(ofishim_context *context) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
