// How RDMA providers are used. The first suite runs on the fake's profiles, and with
// TEST_RDMA_DEVICE on the real device that OFISHIM_PROVIDER names.
#include "rdma/cases.h"

int main(void)
{
    static const struct rank_case on_verbs[] = {
        ON("verbs", gets_and_puts_of_any_size_need_no_message),
        ON("verbs", wide_vectors_need_no_message),
        ON("verbs", wide_layouts_need_no_message),
        ON("verbs", a_refused_wide_vector_changes_nothing),
        ON("verbs", a_released_key_never_writes),
        ON("verbs", a_region_is_read_without_its_owner),
        ON("verbs", a_release_during_a_get_keeps_the_connection),
        ON("verbs", a_get_from_a_region_follows_earlier_puts),
        ON("verbs", a_broken_connection_fails_only_its_get),
        ON("verbs", an_abandoned_window_is_never_written),
        ON("verbs", a_job_runs_under_the_usual_limit_on_locked_memory),
        ON("verbs", memory_that_comes_by_touch_is_not_pinned_on_one_host),
        ON("verbs", a_job_that_cannot_fit_is_told_what_it_needs)};
    static const struct rank_case on_the_fake[] = {
        ON("cxi", gets_and_puts_of_any_size_need_no_message),
        ON("efa", gets_and_puts_of_any_size_need_no_message),
        ON("efa-direct", gets_and_puts_of_any_size_need_no_message),
        ON("cxi", wide_vectors_need_no_message),
        ON("efa", wide_vectors_need_no_message),
        ON("cxi", wide_layouts_need_no_message),
        ON("efa", wide_layouts_need_no_message),
        ON("verbs", wide_vectors_keep_their_order),
        ON("cxi", wide_vectors_keep_their_order),
        ON("efa", wide_vectors_keep_their_order),
        ON("cxi", a_vector_never_waits_for_a_fence_on_itself),
        ON("verbs", regions_are_read_by_messages_without_a_second_endpoint),
        ON("cxi", a_released_key_never_writes),
        ON("emulated-reads", emulated_rma_counts_as_software),
        ON("emulated-writes", emulated_rma_counts_as_software),
        ON("efa", a_bad_key_does_not_abort_an_emulating_target),
        ON("cxi", an_abandoned_window_is_never_written)};
    const struct suite suites[] = {
        {2, ONE_HOST, CASES(on_verbs), .no_context = true, .fresh = true},
        {2, ONE_HOST, CASES(on_the_fake), .no_context = true, .fresh = true}};
    return run_suites(suites, has_rdma_device() ? 1 : COUNT_OF(suites));
}
