// Device memory, on the driver that TEST_CUDA_DRIVER names and the provider that the environment
// chooses. TEST_OPERATIONS is the model's count for each rank.
#include "device/cases.h"

#include "support/long_doubles.h"
#include "support/model.h"
#include "support/pairs.h"

#include <stdlib.h>

static void random_operations_match_the_model(struct rank *self)
{
    const char *asked = getenv("TEST_OPERATIONS");
    run_model_on_devices(self, asked != NULL ? strtol(asked, NULL, 10) : 600);
}

static void pairs_are_combined_on_the_device(struct rank *self)
{
    ofishim_window *window = new_device_window(self, PAIRS_WINDOW_BYTES);
    check_pairs(self, window);
    assert_ok(ofishim_window_free(window));
}

static void long_doubles_are_combined_for_the_device(struct rank *self)
{
    ofishim_window *window = new_device_window(self, 8 * KIB);
    check_long_doubles(self, window);
    assert_ok(ofishim_window_free(window));
}

// As most programs do, so that providers are asked for FI_HMEM.
static void start_cuda_first(struct rank *self, ofishim_options *options)
{
    gpu_count();
    if (self->size == 2) options->open_membership = OFISHIM_SWITCH_ON;
}

// clang-format off
#define PROVIDER_CASE(name, ...)                                                                   \
    {name, a_provider_with_hmem_moves_the_data_itself, &(const struct provider_case){__VA_ARGS__}}
// clang-format on

static const struct rank_case providers[] = {
    PROVIDER_CASE("hmem_by_address", "hmem", "auto", "device_addresses"),
    PROVIDER_CASE("hmem_by_dmabuf", "hmem,1.20,dmabuf", "on", "dmabufs"),
    PROVIDER_CASE("hmem_by_address_if_dmabuf_is_refused", "hmem,1.20", "auto", "device_addresses"),
    PROVIDER_CASE("staged_if_registration_fails", "hmem,no-peer-memory", "auto", NULL),
    PROVIDER_CASE("staged_without_hmem", "", "auto", NULL),
    PROVIDER_CASE("staged_on_request", "hmem", "staged", NULL),
    {"managed_memory_never_meets_verbs", managed_memory_never_meets_the_nic, "verbs"},
    {"managed_memory_never_meets_cxi", managed_memory_never_meets_the_nic, "cxi"},
};

int main(void)
{
    static const struct rank_case everywhere[] = {
        CASE(random_operations_match_the_model),
        CASE(pairs_are_combined_on_the_device),
        CASE(long_doubles_are_combined_for_the_device),
        CASE(long_transfers_cross_many_slots),
        CASE(rows_may_overlap_their_source_and_each_other),
        CASE(pieces_may_lie_in_any_memory),
        CASE(updates_from_all_ranks_and_threads_are_atomic),
        CASE(a_signal_follows_its_data),
        CASE(the_current_context_stays),
        CASE(a_strided_transfer_is_one_kernel),
        CASE(regions_serve_until_released),
        CASE(managed_memory_is_either_kind),
        CASE(managed_memory_serves_large_transfers),
        CASE(pieces_of_a_reservation_serve_as_one),
        CASE(gaps_in_a_reservation_are_refused),
        CASE(attachments_may_be_on_a_device),
        CASE(windows_share_one_allocation),
        CASE(tagged_messages_use_device_buffers),
        CASE(collectives_use_device_buffers),
        CASE(bad_requests_are_named_and_lose_nothing),
        CASE(memory_freed_too_soon_is_reported),
    };
    static const struct rank_case channels[] = {CASE(channels_send_from_a_device)};
    static const struct rank_case alone[] = {
        CASE(a_missing_driver_is_named),
        CASE(a_missing_device_is_named),
        CASE(settings_can_rule_devices_out),
        CASE(each_failed_driver_call_is_an_error_without_a_leak),
        CASE(a_faulting_kernel_loses_only_the_device),
        CASE(neighbours_map_each_other_unless_the_driver_refuses),
    };
    static const struct rank_case late[] = {
        CASE(a_driver_that_comes_late_is_noticed),
        CASE(a_driver_is_noticed_after_other_libraries_come_and_go),
        CASE(an_idle_driver_is_asked_about_no_buffer), CASE(a_capture_survives_requests)};
    const struct suite suites[] = {
        {.ranks = RANKS,
         .placements = EVERYWHERE,
         .configure = start_cuda_first,
         CASES(everywhere)},
        {.ranks = 2, .placements = ONE_HOST, .configure = start_cuda_first, CASES(channels)},
        {.ranks = 2, .placements = ONE_HOST, .no_context = true, .fresh = true, CASES(alone)},
        {.ranks = 2,
         .placements = ONE_HOST | NO_SHARED,
         .no_context = true,
         .fresh = true,
         CASES(late)},
        {.ranks = 2, .placements = NO_SHARED, .no_context = true, .fresh = true, CASES(providers)},
    };
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
