// The cases of rdma_test.c, and what they share.
#pragma once

#include "support/choice.h"
#include "support/data.h"
#include "support/network.h"
#include "support/process.h"

static inline long batches_sent(const struct rank *self)
{
    return counter_of(self->context, "batches_sent");
}

enum { REGION_BYTES = 2 * MIB };
// Rank 0 registers the memory, and rank 1 gets its place.
ofishim_region *offer_region(struct rank *self, unsigned char *memory, ofishim_key_info *place);
ofishim_status read_region(struct rank *self, ofishim_key_info place, void *to, size_t length);

void gets_and_puts_of_any_size_need_no_message(struct rank *self);
void wide_vectors_need_no_message(struct rank *self);
void wide_layouts_need_no_message(struct rank *self);
void a_refused_wide_vector_changes_nothing(struct rank *self);
void wide_vectors_keep_their_order(struct rank *self);
void a_vector_never_waits_for_a_fence_on_itself(struct rank *self);

void a_released_key_never_writes(struct rank *self);
void an_abandoned_window_is_never_written(struct rank *self);
void emulated_rma_counts_as_software(struct rank *self);
void a_bad_key_does_not_abort_an_emulating_target(struct rank *self);

void a_region_is_read_without_its_owner(struct rank *self);
void a_release_during_a_get_keeps_the_connection(struct rank *self);
void a_get_from_a_region_follows_earlier_puts(struct rank *self);
void a_broken_connection_fails_only_its_get(struct rank *self);
void regions_are_read_by_messages_without_a_second_endpoint(struct rank *self);

void a_job_runs_under_the_usual_limit_on_locked_memory(struct rank *self);
void memory_that_comes_by_touch_is_not_pinned_on_one_host(struct rank *self);
void a_job_that_cannot_fit_is_told_what_it_needs(struct rank *self);
