// Channels between two processes, on whichever library and provider the environment chooses.
#include "channel/cases.h"

static void open_membership(struct rank *self, ofishim_options *options)
{
    (void)self;
    options->open_membership = OFISHIM_SWITCH_ON;
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(descriptors_are_neither_inherited_nor_leaked),
        CASE(ends_know_each_other),
        CASE(messages_keep_their_order_and_bounds),
        CASE(pieces_are_gathered),
        CASE(a_slow_receiver_holds_the_sender_back),
        CASE(both_ends_may_shut_down_at_once),
        CASE(a_stalled_shutdown_times_out),
        CASE(a_late_poll_does_not_time_a_shutdown_out),
        CASE(the_dump_lists_channels),
        CASE(closing_early_is_a_failure_to_the_other_side),
        CASE(connections_are_refused),
        CASE(threads_send_while_one_polls),
        CASE(one_listener_serves_many_and_its_port_is_free_again),
        CASE(bad_arguments_are_named),
        CASE(connecting_times_out),
        CASE(a_listener_that_never_polled_refuses_as_it_closes),
        CASE(the_descriptor_loses_no_wake_up_and_then_rests),
        CASE(a_killed_peer_closes_the_channel_and_completes_its_sends),
    };
    static const struct rank_case on_loopback[] = {CASE(the_providers_limit_narrows_a_channel),
                                                   CASE(a_listener_may_name_another_family),
                                                   CASE(only_hardware_limits_the_buffers_in_all)};
    static const struct rank_case memory[] = {CASE(memory_is_flat_as_clients_come_and_go),
                                              CASE(a_burst_of_clients_leaves_no_buffers_behind)};
    const struct suite suites[] = {
        {.ranks = 2, .placements = ONE_HOST | HOSTS, .configure = open_membership, CASES(cases)},
        {.ranks = 2, .placements = ONE_HOST, .configure = open_membership, CASES(on_loopback)},
        {.ranks = 2,
         .placements = ONE_HOST,
         .configure = open_membership,
         CASES(memory),
         .fresh = true,
         .seconds = 600},
    };
    return run_suites(suites, COUNT_OF(suites));
}
