// The cases of rma_test, by the files that hold them.
#pragma once

#include "support/data.h"

enum { RANKS = 4 };

#define ONESIDED_CASES(X)                                                                          \
    /* transfers.c */                                                                              \
    X(puts_and_gets_of_any_length_move_only_their_bytes)                                           \
    X(accumulates_scale_each_type_at_any_alignment)                                                \
    X(strided_shapes_have_eight_levels)                                                            \
    X(overlapping_rows_and_pieces_are_written_in_order)                                            \
    X(pieces_by_address_may_lie_in_different_windows)                                              \
    X(empty_transfers_succeed_and_move_nothing)                                                    \
    X(tickets_may_be_waited_on_twice_or_never)                                                     \
    X(a_buffer_may_be_remapped_at_the_same_address)                                                \
    X(local_buffers_may_be_read_only_or_part_of_a_window)                                          \
    /* atomics.c */                                                                                \
    X(atomics_return_the_earlier_value_and_wrap)                                                   \
    X(a_shared_counter_gives_each_number_once)                                                     \
    X(mixed_accumulates_and_fetch_adds_lose_nothing)                                               \
    X(a_mutex_guards_a_read_and_a_write)                                                           \
    X(any_number_of_mutexes_are_released_once)                                                     \
    X(only_its_holder_has_a_mutex)                                                                 \
    /* operators.c */                                                                              \
    X(operators_from_every_rank_lose_nothing)                                                      \
    X(long_doubles_keep_their_precision)                                                           \
    X(pairs_keep_the_best_value_with_its_lowest_index)                                             \
    X(operators_that_do_not_apply_are_refused)                                                     \
    X(an_accumulate_with_no_operator_reads_no_source)                                              \
    /* layouts.c */                                                                                \
    X(blocks_of_any_length_are_packed_and_unpacked)                                                \
    X(long_layouts_keep_their_places)                                                              \
    X(only_the_runs_of_a_layout_need_be_attached)                                                  \
    X(many_short_runs_keep_their_places)                                                           \
    X(a_layout_may_list_addresses_and_spare_bytes)                                                 \
    X(bad_layouts_are_refused)                                                                     \
    /* signals.c */                                                                                \
    X(a_signal_or_a_fenced_flag_follows_its_data)                                                  \
    X(a_flush_of_one_rank_makes_its_writes_visible)                                                \
    X(waits_on_words_and_conditions_time_out)                                                      \
    X(every_wait_calls_the_idle_hook)                                                              \
    /* rwlocks.c */                                                                                \
    X(readers_never_see_a_writer_half_done)                                                        \
    X(a_lock_is_shared_by_all_or_held_by_one)                                                      \
    X(a_waiting_writer_does_not_deadlock_readers)                                                  \
    /* holds.c */                                                                                  \
    X(a_hold_queues_writes_on_every_route)                                                         \
    X(a_hold_makes_reads_locks_and_flushes_wait)                                                   \
    X(a_hold_stops_only_what_is_fenced_on_its_name)                                                \
    X(a_fence_on_a_hold_can_run_out_of_time)                                                       \
    /* order.c */                                                                                  \
    X(blocking_operations_keep_their_order_across_routes)                                          \
    X(a_flushed_write_is_never_stale_for_a_third_rank)                                             \
    X(a_target_outside_the_library_is_served)                                                      \
    X(a_batched_write_leaves_without_another_call)                                                 \
    /* windows.c */                                                                                \
    X(parts_differ_in_length_and_may_be_empty)                                                     \
    X(reused_memory_is_zeroed_and_reachable)                                                       \
    X(disjoint_groups_allocate_at_the_same_time)                                                   \
    X(ranks_outside_a_group_take_no_part)                                                          \
    X(windows_cover_fixed_addresses_and_files)                                                     \
    X(freeing_a_window_completes_what_was_written)                                                 \
    X(windows_may_share_memory_and_be_freed_in_any_order)                                          \
    X(a_dynamic_window_serves_only_what_is_attached)                                               \
    X(memory_on_demand_is_taken_by_touch_and_wiped)                                                \
    X(a_window_flush_reports_a_refused_get_once)                                                   \
    X(a_refused_write_fails_only_its_own_windows_flush)                                            \
    X(an_attachment_that_is_read_only_takes_only_gets)                                             \
    X(recycled_memory_holds_zeros)                                                                 \
    /* regions.c */                                                                                \
    X(an_imported_region_is_reached_by_address)                                                    \
    X(a_stale_key_is_an_error_and_never_a_write)                                                   \
    X(the_newest_region_that_holds_the_bytes_serves_them)                                          \
    X(a_read_only_region_takes_only_gets)                                                          \
    X(a_call_that_is_refused_in_part_moves_nothing)                                                \
    X(a_damaged_key_is_refused)                                                                    \
    X(a_region_released_under_fire_stops_changing)                                                 \
    /* bad_input.c */                                                                              \
    X(bad_ranks_are_named)                                                                         \
    X(bytes_outside_every_region_are_refused)                                                      \
    X(negative_counts_and_overflowing_shapes_are_refused)                                          \
    X(malformed_operations_are_refused)                                                            \
    X(null_pointers_are_refused_or_ignored)                                                        \
    X(an_allocation_that_one_rank_cannot_meet_fails_on_all)                                        \
    X(a_bad_argument_on_one_rank_fails_on_all)                                                     \
    /* threads.c */                                                                                \
    X(threads_transfer_and_count_at_once)                                                          \
    X(threads_make_and_free_windows_at_once)

#define DECLARE_CASE(body) void body(struct rank *self);
ONESIDED_CASES(DECLARE_CASE)
