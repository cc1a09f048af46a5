// The cases of device_test, and what they share.
#pragma once

#include "support/data.h"
#include "support/gpu.h"

enum { RANKS = 3 };

// On this rank's device.
ofishim_memory_options on_device(const struct rank *self);
ofishim_window *new_device_window(struct rank *self, size_t length);
unsigned char *new_device_pattern(const struct rank *self, size_t length, uint64_t seed);
bool device_has_pattern(const void *bytes, size_t length, uint64_t seed);
int64_t device_word(const void *word);
// Collective: each rank registers its bytes, and imports the next rank's key.
ofishim_region *exchange_keys(struct rank *self, void *base, size_t length,
                              const ofishim_memory_options *options, ofishim_key_info *next);
// Collective: each rank writes and reads the next one's `memory` through `window`, which is over
// it, then as a region, and then as an attachment. Its own buffer comes from `allocate`.
void exchange_in_each_way(struct rank *self, ofishim_window *window, unsigned char *memory,
                          size_t length, unsigned char *(*allocate)(size_t));
// True, having marked the case as skipped, unless it can look inside the driver.
bool skipped_without_fake(void);

// transfers.c
void long_transfers_cross_many_slots(struct rank *self);
void rows_may_overlap_their_source_and_each_other(struct rank *self);
void pieces_may_lie_in_any_memory(struct rank *self);
void updates_from_all_ranks_and_threads_are_atomic(struct rank *self);
void a_signal_follows_its_data(struct rank *self);
void the_current_context_stays(struct rank *self);
void a_strided_transfer_is_one_kernel(struct rank *self);
void a_capture_survives_requests(struct rank *self);
// memory.c
void regions_serve_until_released(struct rank *self);
void managed_memory_is_either_kind(struct rank *self);
void attachments_may_be_on_a_device(struct rank *self);
void windows_share_one_allocation(struct rank *self);
void managed_memory_serves_large_transfers(struct rank *self);
// reservations.c
void pieces_of_a_reservation_serve_as_one(struct rank *self);
void gaps_in_a_reservation_are_refused(struct rank *self);
// messages.c
void tagged_messages_use_device_buffers(struct rank *self);
void collectives_use_device_buffers(struct rank *self);
void channels_send_from_a_device(struct rank *self);
// errors.c
void bad_requests_are_named_and_lose_nothing(struct rank *self);
void memory_freed_too_soon_is_reported(struct rank *self);
void each_failed_driver_call_is_an_error_without_a_leak(struct rank *self);
void a_faulting_kernel_loses_only_the_device(struct rank *self);
void a_missing_driver_is_named(struct rank *self);
void a_missing_device_is_named(struct rank *self);
void a_driver_that_comes_late_is_noticed(struct rank *self);
void a_driver_is_noticed_after_other_libraries_come_and_go(struct rank *self);
void an_idle_driver_is_asked_about_no_buffer(struct rank *self);
void settings_can_rule_devices_out(struct rank *self);
// routes.c
void neighbours_map_each_other_unless_the_driver_refuses(struct rank *self);
void a_provider_with_hmem_moves_the_data_itself(struct rank *self);
void managed_memory_never_meets_the_nic(struct rank *self);
struct provider_case {
    const char *options; // Of the fake libfabric.
    const char *setting; // OFISHIM_DEVICE.
    const char *counter; // How the window gets registered; null if it does not.
};
