/**
 * @file
 * One-sided operations whose two ends have different shapes, as MPI's datatypes allow. All that
 * rma.h and atomic.h say of targets, completion, order, atomicity and errors holds here.
 *
 * A layout lists bytes in an order. The first byte of the source goes to the first of the
 * destination, and so on. A destination may list more bytes than its source, and the rest are left
 * alone; fewer is ::OFISHIM_ERR_ARGUMENT. A destination must not list a byte twice, or overlap its
 * source. All that the remote layout lists must lie in one part of a window, or in one region.
 *
 * A local base address may be null if its layout's offsets are addresses. For an accumulate, the
 * length of every block is a whole number of elements.
 *
 * @since 1.1
 */
#ifndef OFISHIM_LAYOUT_H
#define OFISHIM_LAYOUT_H

#include <ofishim/rma.h>

OFISHIM_BEGIN_DECLS

/** Evenly spaced blocks of one length. A run with no blocks, or empty ones, is skipped. */
typedef struct ofishim_run {
    int64_t offset; /**< Of the first block, from the layout's base. It may be negative. */
    size_t length;  /**< Bytes in each block. */
    size_t count;   /**< How many blocks. */
    int64_t stride; /**< Bytes from one block to the next. It may be negative. */
} ofishim_run;

/** A list of runs, repeated: a flattened MPI datatype with its count. */
typedef struct ofishim_layout {
    const ofishim_run *runs; /**< In the order of their bytes. */
    size_t run_count;        /**< How many runs. */
    size_t repeats;          /**< How often the whole list occurs; 0 makes the layout empty. */
    int64_t extent;          /**< Bytes from one repeat to the next. It may be negative. */
} ofishim_layout;

/** Copy the bytes of @p local, based at @p source, to those of @p remote, based at @p offset. */
OFISHIM_API ofishim_status ofishim_put_layout(ofishim_window *window, int rank, uint64_t offset,
                                              const ofishim_layout *remote, const void *source,
                                              const ofishim_layout *local,
                                              ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** Copy the bytes of @p remote to those of @p local, based at @p destination. */
OFISHIM_API ofishim_status ofishim_get_layout(ofishim_window *window, int rank, uint64_t offset,
                                              const ofishim_layout *remote, void *destination,
                                              const ofishim_layout *local,
                                              ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/** ofishim_accumulate_op() of the elements of @p local to those of @p remote. */
OFISHIM_API ofishim_status ofishim_accumulate_layout(ofishim_window *window, int rank,
                                                     uint64_t offset, const ofishim_layout *remote,
                                                     const void *source,
                                                     const ofishim_layout *local, ofishim_type type,
                                                     ofishim_op op,
                                                     ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/**
 * ofishim_get_accumulate() of the elements of @p remote. @p source_layout lists just as many bytes,
 * and @p previous_layout at least as many. With ::OFISHIM_OP_NONE, @p source and its layout are
 * ignored and may be null.
 */
OFISHIM_API ofishim_status ofishim_get_accumulate_layout(
    ofishim_window *window, int rank, uint64_t offset, const ofishim_layout *remote,
    const void *source, const ofishim_layout *source_layout, void *previous,
    const ofishim_layout *previous_layout, ofishim_type type, ofishim_op op,
    ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
