// How a channel ends: in order, early, or with its peer.
#include "cases.h"

#include <string.h>

// With one buffer, every message of the shutdown has to wait for room.
void both_ends_may_shut_down_at_once(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair_with(self, (ofishim_channel_options){.depth = 1});
    send_text(self, channel, (size_t)self->rank, LONGEST, 0);
    assert_ok(ofishim_channel_shutdown(channel));
    expect_text(self, (size_t)(1 - self->rank), LONGEST);
    part(self, channel);
}

void a_stalled_shutdown_times_out(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair_with(
        self, (ofishim_channel_options){.depth = 2, .timeout_ms = self->rank == 0 ? 300 : 0});
    if (self->rank == 0) {
        assert_ok(ofishim_channel_shutdown(channel));
        assert_error(ofishim_channel_send(channel, NULL, 0, 0), OFISHIM_ERR_CLOSED, "shut down");
        assert_non_null(
            strstr(expect(self, OFISHIM_EVENT_CLOSED, OFISHIM_ERR_TIMEOUT).reason, "0.3 s"));
    }
    rank_barrier(self);
    ofishim_channel_close(channel);
}

void a_late_poll_does_not_time_a_shutdown_out(struct rank *self)
{
    if (skipped(self)) return;
    const int timeout = short_timeout_ms() / 2;
    ofishim_channel *channel =
        pair_with(self, (ofishim_channel_options){.timeout_ms = self->rank == 0 ? timeout : 0});
    if (self->rank == 1) send_text(self, channel, 0, 100, 0);
    rank_barrier(self);
    if (self->rank == 0) {
        assert_ok(ofishim_channel_shutdown(channel));
        sleep_ms(timeout + 100);
        expect_text(self, 0, 100);
    }
    expect(self, OFISHIM_EVENT_CLOSED, OFISHIM_OK);
    ofishim_channel_close(channel);
}

void closing_early_is_a_failure_to_the_other_side(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair(self);
    if (self->rank == 0) expect(self, OFISHIM_EVENT_CLOSED, OFISHIM_ERR_PEER);
    ofishim_channel_close(channel);
    ofishim_event event = {.struct_size = sizeof event};
    assert_status(ofishim_channel_poll(self->context, 10, &event), OFISHIM_AGAIN);
}

void a_killed_peer_closes_the_channel_and_completes_its_sends(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair(self);
    if (self->rank == 1) {
        rank_barrier(self);
        rank_kill(1);
    }
    size_t returned = 0;
    const size_t sent = send_until_stuck(self, channel, &returned);
    rank_barrier(self);
    ofishim_event event;
    ofishim_status last = OFISHIM_OK;
    while ((event = next_event(self)).kind != OFISHIM_EVENT_CLOSED) {
        if (event.kind != OFISHIM_EVENT_SENT) continue;
        assert_ptr_equal(event.cookie, text_of(returned++));
        last = event.status;
    }
    assert_int_equal(returned, sent);
    assert_int_equal(last, OFISHIM_ERR_CLOSED);
    assert_int_equal(event.status, OFISHIM_ERR_PEER);
    // The channel is left for the context to free.
}
