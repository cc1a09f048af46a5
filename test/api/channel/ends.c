#include "ends.h"

#include <stdlib.h>
#include <string.h>

bool skipped(struct rank *self)
{
    ofishim_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_get_info(self->context, &info));
    if (info.channels == OFISHIM_SUPPORT_NATIVE) return false;
    int descriptor = 0;
    assert_status(ofishim_channel_descriptor(self->context, &descriptor), OFISHIM_ERR_UNSUPPORTED);
    rank_skip("the provider has no channels");
    return true;
}

bool skipped_in_emulator(void)
{
    const bool emulated = getenv("TEST_EMULATOR") != NULL;
    if (emulated) rank_skip("the emulator's own descriptors and memory would be counted");
    return emulated;
}

bool on_verbs(struct rank *self)
{
    ofishim_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_get_info(self->context, &info));
    return strncmp(info.provider, "verbs", 5) == 0;
}

ofishim_event next_event(struct rank *self)
{
    ofishim_event event = {.struct_size = sizeof event};
    assert_ok(ofishim_channel_poll(self->context, PATIENCE_MS, &event));
    return event;
}

ofishim_event expect(struct rank *self, ofishim_event_kind kind, ofishim_status status)
{
    const ofishim_event event = next_event(self);
    if (event.kind != kind || event.status != status)
        fail_msg("event %d with status %d (%s), not %d with %d", event.kind, event.status,
                 event.reason, kind, status);
    return event;
}

ofishim_listener *listen_on_rank_0(struct rank *self, ofishim_address *address)
{
    ofishim_listener *listener = NULL;
    if (self->rank == 0) {
        assert_ok(ofishim_listener_open(self->context, NULL, self, &listener));
        assert_ok(ofishim_listener_get_address(listener, self->shared));
    }
    rank_barrier(self);
    memcpy(address, self->shared, sizeof *address);
    rank_barrier(self);
    return listener;
}

ofishim_channel *join(struct rank *self, const ofishim_address *address,
                      ofishim_channel_options options)
{
    options.struct_size = sizeof options;
    ofishim_channel *channel = NULL;
    if (self->rank == 0) {
        const ofishim_event event = expect(self, OFISHIM_EVENT_INCOMING, OFISHIM_OK);
        assert_ptr_equal(event.user, self);
        channel = event.channel;
        assert_ok(ofishim_channel_accept(channel, &options));
    } else {
        assert_ok(ofishim_channel_connect(self->context, address, &options, &channel));
    }
    const ofishim_event event = expect(self, OFISHIM_EVENT_CONNECTED, OFISHIM_OK);
    assert_ptr_equal(event.channel, channel);
    assert_ptr_equal(event.user, options.user);
    return channel;
}

ofishim_channel *pair_with(struct rank *self, ofishim_channel_options options)
{
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    ofishim_channel *channel = join(self, &address, options);
    ofishim_listener_close(listener);
    rank_barrier(self);
    return channel;
}

ofishim_channel *pair(struct rank *self)
{
    return pair_with(self, (ofishim_channel_options){0});
}

void part(struct rank *self, ofishim_channel *channel)
{
    if (self->rank == 1) assert_ok(ofishim_channel_shutdown(channel));
    expect(self, OFISHIM_EVENT_CLOSED, OFISHIM_OK);
    assert_error(ofishim_channel_send(channel, NULL, 0, 0), OFISHIM_ERR_CLOSED, "shut down");
    ofishim_channel_close(channel);
}

unsigned char *text_of(size_t number)
{
    static unsigned char text[LONGEST + 251];
    for (size_t at = 0; text[sizeof text - 1] == 0; ++at)
        text[at] = (unsigned char)(at * at / 7 % 255 + 1);
    return text + number % 251;
}

size_t length_of(size_t number)
{
    return number % 50 == 1 ? LONGEST - number / 50 % 9 : number * 7 % 300;
}

void expect_text(struct rank *self, size_t number, size_t length)
{
    const ofishim_event event = expect(self, OFISHIM_EVENT_MESSAGE, OFISHIM_OK);
    assert_int_equal(event.length, length);
    assert_int_equal((uintptr_t)event.data % 8, 0);
    assert_int_equal(memcmp(event.data, text_of(number), length), 0);
}

void send_text(struct rank *self, ofishim_channel *channel, size_t number, size_t length,
               unsigned flags)
{
    const struct iovec piece = {text_of(number), length};
    ofishim_status status = OFISHIM_OK;
    while ((status = ofishim_channel_send(channel, &piece, 1, flags)) == OFISHIM_AGAIN)
        expect(self, OFISHIM_EVENT_WRITABLE, OFISHIM_OK);
    assert_ok(status);
}

size_t send_until_stuck(struct rank *self, ofishim_channel *channel, size_t *returned)
{
    for (size_t sent = 0;;) {
        const struct iovec piece = {text_of(sent), LONGEST};
        const ofishim_status status =
            ofishim_channel_send_zero_copy(channel, &piece, 1, 0, text_of(sent));
        if (status == OFISHIM_OK) {
            assert_in_range(++sent, 1, 2000);
            continue;
        }
        assert_status(status, OFISHIM_AGAIN);
        ofishim_event event = {.struct_size = sizeof event};
        if (ofishim_channel_poll(self->context, 200, &event) == OFISHIM_AGAIN) return sent;
        if (event.kind == OFISHIM_EVENT_SENT)
            assert_ptr_equal(event.cookie, text_of((*returned)++));
    }
}
