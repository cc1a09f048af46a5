/**
 * @file
 * Accumulates and atomics with any operator and type. All that rma.h says of targets, completion,
 * order, atomicity and errors holds here.
 *
 * **Order.** Accumulates and atomics through one window take effect on a rank in the order of their
 * calls, whether or not the earlier ones are complete. Native atomics are the exception: there,
 * call ofishim_fence() after one that was given a ticket.
 *
 * **Errors.** An operator that does not apply to the type is ::OFISHIM_ERR_ARGUMENT. With native
 * atomics, a pair that the provider lacks is ::OFISHIM_ERR_UNSUPPORTED, as is a complex product.
 *
 * @since 1.1
 */
#ifndef OFISHIM_ATOMIC_H
#define OFISHIM_ATOMIC_H

#include <ofishim/rma.h>

OFISHIM_BEGIN_DECLS

/**
 * Combine each element of @p source with the target's by @p op, as MPI_Accumulate does. @p length
 * is in bytes, and a whole number of elements.
 */
OFISHIM_API ofishim_status ofishim_accumulate_op(ofishim_window *window, int rank, uint64_t offset,
                                                 const void *source, size_t length,
                                                 ofishim_type type, ofishim_op op,
                                                 ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_accumulate_op(), and stores the elements' earlier values in @p previous, which must
 * not overlap @p source. It is complete when they are there, and has then taken effect. With
 * ::OFISHIM_OP_NONE, @p source is ignored and may be null.
 */
OFISHIM_API ofishim_status ofishim_get_accumulate(ofishim_window *window, int rank, uint64_t offset,
                                                  const void *source, void *previous, size_t length,
                                                  ofishim_type type, ofishim_op op,
                                                  ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/**
 * ofishim_get_accumulate() of one element. @p operand is read before the call returns, and may be
 * the same variable as @p previous.
 */
OFISHIM_API ofishim_status ofishim_fetch_op(ofishim_window *window, int rank, uint64_t offset,
                                            const void *operand, void *previous, ofishim_type type,
                                            ofishim_op op, ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

/**
 * ofishim_compare_swap() for any type that is not complex: replace the element with `*operand` if
 * it has the bits of `*expected`. The element must be aligned to its size. Both values are read
 * before the call returns.
 */
OFISHIM_API ofishim_status ofishim_compare_swap_typed(ofishim_window *window, int rank,
                                                      uint64_t offset, const void *expected,
                                                      const void *operand, void *previous,
                                                      ofishim_type type,
                                                      ofishim_ticket *ticket) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
