// Listening, connecting and being refused.
#include "cases.h"

#include <stdlib.h>
#include <string.h>

void ends_know_each_other(struct rank *self)
{
    if (skipped(self)) return;
    const size_t mine = self->rank == 0 ? 1000 : 3000;
    ofishim_channel *channel =
        pair_with(self, (ofishim_channel_options){.user = &self, .max_message = mine});
    ofishim_channel_info *ends = self->shared;
    ends[self->rank].struct_size = sizeof ends[0];
    assert_ok(ofishim_channel_get_info(channel, &ends[self->rank]));
    rank_barrier(self);
    assert_memory_equal(&ends[self->rank].local, &ends[1 - self->rank].peer, OFISHIM_ADDRESS_SIZE);
    assert_int_not_equal(ofishim_address_compare(&ends[0].local, &ends[0].peer), 0);
    assert_int_equal(ends[self->rank].max_message, 1000);
    const struct iovec too_long = {text_of(0), 1001};
    assert_error(ofishim_channel_send(channel, &too_long, 1, 0), OFISHIM_ERR_ARGUMENT, "1000");
    part(self, channel);
}

// The fake's verbs carries 1 MiB, and Soft-RoCE 8 MiB.
void the_providers_limit_narrows_a_channel(struct rank *self)
{
    enum { ASKED = 9 << 20 };
    if (skipped(self)) return;
    ofishim_channel *channel =
        pair_with(self, (ofishim_channel_options){.max_message = ASKED, .depth = 1});
    ofishim_channel_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_channel_get_info(channel, &info));
    assert_in_range(info.max_message, on_verbs(self) ? LONGEST : ASKED, ASKED - on_verbs(self));
    const struct iovec too_long = {malloc(ASKED + 1), info.max_message + 1};
    assert_error(ofishim_channel_send(channel, &too_long, 1, 0), OFISHIM_ERR_ARGUMENT,
                 on_verbs(self) ? "the most that its provider carries" : "at both ends");
    free(too_long.iov_base);
    part(self, channel);
}

void connections_are_refused(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_address address;
    char text[OFISHIM_ADDRESS_TEXT_SIZE];
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    assert_ok(ofishim_address_print(&address, text, sizeof text));
    ofishim_channel *channel = NULL;
    if (self->rank == 0) {
        ofishim_channel_close(expect(self, OFISHIM_EVENT_INCOMING, OFISHIM_OK).channel);
        channel = expect(self, OFISHIM_EVENT_INCOMING, OFISHIM_OK).channel;
        ofishim_listener_close(listener);
        const ofishim_channel_options options = {.struct_size = sizeof options, .user = text};
        assert_ok(ofishim_channel_accept(channel, &options));
        assert_ptr_equal(expect(self, OFISHIM_EVENT_REFUSED, OFISHIM_ERR_REFUSED).user, text);
        ofishim_channel_close(channel);
        rank_barrier(self);
        return;
    }
    // By the listener's owner, by its closing, and because nobody listens.
    for (int attempt = 0; attempt < 3; ++attempt) {
        if (attempt == 2) rank_barrier(self);
        assert_ok(ofishim_channel_connect(self->context, &address, NULL, &channel));
        assert_non_null(
            strstr(expect(self, OFISHIM_EVENT_REFUSED, OFISHIM_ERR_REFUSED).reason, text));
        assert_error(ofishim_channel_send(channel, NULL, 0, 0), OFISHIM_ERR_CLOSED, text);
        ofishim_channel_close(channel);
    }
}

void a_listener_that_never_polled_refuses_as_it_closes(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    ofishim_channel *channels[3] = {NULL};
    ofishim_event event = {.struct_size = sizeof event};
    for (size_t index = 0; self->rank == 1 && index < COUNT_OF(channels); ++index) {
        assert_ok(ofishim_channel_connect(self->context, &address, NULL, &channels[index]));
        assert_status(ofishim_channel_poll(self->context, 50, &event), OFISHIM_AGAIN);
    }
    rank_barrier(self);
    ofishim_listener_close(listener);
    for (size_t index = 0; self->rank == 1 && index < COUNT_OF(channels); ++index)
        ofishim_channel_close(expect(self, OFISHIM_EVENT_REFUSED, OFISHIM_ERR_REFUSED).channel);
    assert_status(ofishim_channel_poll(self->context, 10, &event), OFISHIM_AGAIN);
}

void one_listener_serves_many_and_its_port_is_free_again(struct rank *self)
{
    if (skipped(self)) return;
    enum { CHANNELS = 20 };
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    ofishim_channel *channels[CHANNELS];
    for (size_t index = 0; index < CHANNELS; ++index) {
        channels[index] = join(self, &address, (ofishim_channel_options){.user = text_of(index)});
        rank_barrier(self);
    }
    for (size_t index = 0; index < CHANNELS; ++index) {
        if (self->rank == 1) {
            send_text(self, channels[index], index, 100, 0);
        } else {
            const ofishim_event event = expect(self, OFISHIM_EVENT_MESSAGE, OFISHIM_OK);
            assert_memory_equal(event.data, event.user, 100);
        }
    }
    rank_barrier(self);
    for (size_t index = 0; index < CHANNELS; ++index) ofishim_channel_close(channels[index]);
    if (self->rank == 1) return;
    ofishim_listener *second = NULL;
    assert_error(ofishim_listener_open(self->context, &address, NULL, &second),
                 OFISHIM_ERR_PROVIDER, "in use");
    ofishim_listener_close(listener);
    assert_ok(ofishim_listener_open(self->context, &address, NULL, &second));
    ofishim_listener_close(second);
}

void a_listener_may_name_another_family(struct rank *self)
{
    if (skipped(self)) return;
    if (on_verbs(self)) {
        rank_skip("only TCP has a loopback");
        return;
    }
    ofishim_listener *listener = NULL;
    if (self->rank == 0) {
        assert_ok(ofishim_address_parse("[::1]:0", self->shared));
        assert_ok(ofishim_listener_open(self->context, self->shared, self, &listener));
        assert_ok(ofishim_listener_get_address(listener, self->shared));
    }
    rank_barrier(self);
    ofishim_channel *channel = join(self, self->shared, (ofishim_channel_options){0});
    ofishim_channel_info ends = {.struct_size = sizeof ends};
    char text[OFISHIM_ADDRESS_TEXT_SIZE];
    assert_ok(ofishim_channel_get_info(channel, &ends));
    assert_ok(ofishim_address_print(&ends.peer, text, sizeof text));
    assert_memory_equal(text, "[::1]:", 6);
    ofishim_listener_close(listener);
    part(self, channel);
}

void only_hardware_limits_the_buffers_in_all(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    const ofishim_channel_options options = {
        .struct_size = sizeof options, .max_message = 8, .depth = 256};
    ofishim_channel *channels[129] = {NULL};
    // The queues of Soft-RoCE and of the fake have 32,767 entries, and a channel takes 512.
    const size_t fitting = on_verbs(self) ? 63 : 128;
    for (size_t index = 0; self->rank == 1 && index < fitting; ++index)
        assert_ok(ofishim_channel_connect(self->context, &address, &options, &channels[index]));
    if (self->rank == 1) {
        assert_status(ofishim_channel_connect(self->context, &address, &options, &channels[128]),
                      on_verbs(self) ? OFISHIM_ERR_MEMORY : OFISHIM_OK);
        ofishim_channel_close(channels[0]);
        assert_ok(ofishim_channel_connect(self->context, &address, &options, &channels[0]));
    }
    for (size_t index = 0; index < COUNT_OF(channels); ++index)
        ofishim_channel_close(channels[index]);
    rank_barrier(self);
    ofishim_listener_close(listener);
}

void the_dump_lists_channels(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair(self);
    char dump[8192];
    size_t length = 0;
    assert_ok(ofishim_dump(self->context, OFISHIM_FORMAT_JSON, dump, sizeof dump, &length));
    assert_non_null(strstr(dump, "\"state\": \"open\", \"buffers_sending\": 0"));
    part(self, channel);
}

void bad_arguments_are_named(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_context *context = self->context;
    ofishim_channel *channel = pair(self);
    ofishim_channel *other = NULL;
    ofishim_address address;
    assert_ok(ofishim_get_address(context, &address));
    assert_error(ofishim_channel_connect(context, &address, NULL, &other), OFISHIM_ERR_ARGUMENT,
                 "a listener's");
    assert_ok(ofishim_address_parse("opaque:0000000c01", &address));
    assert_error(ofishim_channel_connect(context, &address, NULL, &other), OFISHIM_ERR_ARGUMENT,
                 "not an IP");
    assert_ok(ofishim_address_parse("127.0.0.1:9", &address));
    const ofishim_channel_options deep = {.struct_size = sizeof deep, .depth = 257};
    assert_error(ofishim_channel_connect(context, &address, &deep, &other), OFISHIM_ERR_ARGUMENT,
                 "depth");
    assert_status(ofishim_channel_connect(context, NULL, NULL, &other), OFISHIM_ERR_ARGUMENT);
    assert_null(other);

    const struct iovec pieces[OFISHIM_CHANNEL_MAX_PIECES + 1] = {{NULL, 1}};
    assert_error(ofishim_channel_send(channel, pieces, COUNT_OF(pieces), 0), OFISHIM_ERR_ARGUMENT,
                 "32");
    assert_error(ofishim_channel_send(channel, pieces, 1, 0), OFISHIM_ERR_ARGUMENT, "null");
    assert_error(ofishim_channel_send(channel, NULL, 0, 2), OFISHIM_ERR_ARGUMENT, "flags");
    assert_error(ofishim_channel_accept(channel, NULL), OFISHIM_ERR_ARGUMENT, "not waiting");
    assert_status(ofishim_channel_send(NULL, NULL, 0, 0), OFISHIM_ERR_ARGUMENT);
    ofishim_event unsized = {0};
    assert_error(ofishim_channel_poll(context, 0, &unsized), OFISHIM_ERR_ARGUMENT, "struct_size");
    part(self, channel);
}
