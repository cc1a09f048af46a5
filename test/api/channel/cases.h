// The cases of channel_test, by the files that hold them.
#pragma once

#include "ends.h"

// connecting.c
void ends_know_each_other(struct rank *self);
void the_providers_limit_narrows_a_channel(struct rank *self);
void connections_are_refused(struct rank *self);
void a_listener_that_never_polled_refuses_as_it_closes(struct rank *self);
void one_listener_serves_many_and_its_port_is_free_again(struct rank *self);
void a_listener_may_name_another_family(struct rank *self);
void only_hardware_limits_the_buffers_in_all(struct rank *self);
void the_dump_lists_channels(struct rank *self);
void bad_arguments_are_named(struct rank *self);

// messages.c
void messages_keep_their_order_and_bounds(struct rank *self);
void pieces_are_gathered(struct rank *self);
void a_slow_receiver_holds_the_sender_back(struct rank *self);
void threads_send_while_one_polls(struct rank *self);

// closing.c
void both_ends_may_shut_down_at_once(struct rank *self);
void a_stalled_shutdown_times_out(struct rank *self);
void a_late_poll_does_not_time_a_shutdown_out(struct rank *self);
void closing_early_is_a_failure_to_the_other_side(struct rank *self);
void a_killed_peer_closes_the_channel_and_completes_its_sends(struct rank *self);

// memory.c
void memory_is_flat_as_clients_come_and_go(struct rank *self);
void a_burst_of_clients_leaves_no_buffers_behind(struct rank *self);

// descriptors.c
void connecting_times_out(struct rank *self);
void the_descriptor_loses_no_wake_up_and_then_rests(struct rank *self);
void descriptors_are_neither_inherited_nor_leaked(struct rank *self);
