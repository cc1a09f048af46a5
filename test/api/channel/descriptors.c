// The descriptor that an event loop sleeps on, and the provider's sockets.
#include "cases.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

static bool readable(int descriptor, int milliseconds)
{
    struct pollfd wanted = {.fd = descriptor, .events = POLLIN};
    return poll(&wanted, 1, milliseconds) == 1;
}

// Takes an event as an event loop does: asleep on the descriptor whenever there is none.
static ofishim_event event_by_epoll(struct rank *self, int loop)
{
    ofishim_event event = {.struct_size = sizeof event};
    ofishim_status status = OFISHIM_OK;
    while ((status = ofishim_channel_poll(self->context, 0, &event)) == OFISHIM_AGAIN) {
        struct epoll_event ready;
        assert_int_equal(epoll_wait(loop, &ready, 1, PATIENCE_MS), 1);
    }
    assert_ok(status);
    return event;
}

static int edge_triggered_loop(struct rank *self, int *descriptor)
{
    assert_ok(ofishim_channel_descriptor(self->context, descriptor));
    const int loop = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    assert_int_equal(epoll_ctl(loop, EPOLL_CTL_ADD, *descriptor, &wanted), 0);
    return loop;
}

void connecting_times_out(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    if (self->rank == 1) {
        int descriptor = -1;
        const int loop = edge_triggered_loop(self, &descriptor);
        const ofishim_channel_options options = {.struct_size = sizeof options, .timeout_ms = 200};
        ofishim_channel *channel = NULL;
        const double start = now_seconds();
        assert_ok(ofishim_channel_connect(self->context, &address, &options, &channel));
        assert_status(ofishim_channel_send(channel, NULL, 0, 0), OFISHIM_AGAIN);
        assert_status(ofishim_channel_shutdown(channel), OFISHIM_ERR_ARGUMENT);
        const ofishim_event event = event_by_epoll(self, loop);
        assert_int_equal(event.kind, OFISHIM_EVENT_REFUSED);
        assert_int_equal(event.status, OFISHIM_ERR_TIMEOUT);
        assert_true(now_seconds() - start >= 0.2);
        ofishim_channel_close(channel);
        close(loop);
    }
    rank_barrier(self);
    ofishim_listener_close(listener);
}

void the_descriptor_loses_no_wake_up_and_then_rests(struct rank *self)
{
    if (skipped(self)) return;
    int descriptor = -1;
    const int loop = edge_triggered_loop(self, &descriptor);
    ofishim_channel *channel = pair(self);
    for (size_t number = 0; number < 1000; ++number) {
        if (number % 2 == (size_t)self->rank) {
            send_text(self, channel, number, length_of(number),
                      number % 3 ? 0 : OFISHIM_CHANNEL_MORE);
            assert_true(readable(descriptor, 0));
        } else {
            const ofishim_event event = event_by_epoll(self, loop);
            assert_int_equal(event.kind, OFISHIM_EVENT_MESSAGE);
            assert_int_equal(event.length, length_of(number));
        }
    }
    ofishim_event event = {.struct_size = sizeof event};
    int wake_ups = 0;
    do {
        assert_status(ofishim_channel_poll(self->context, 0, &event), OFISHIM_AGAIN);
        assert_in_range(++wake_ups, 1, 5);
    } while (readable(descriptor, 150));
    rank_barrier(self);
    part(self, channel);
    close(loop);
}

static int count_descriptors(int flags)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; ++descriptor)
        count += fcntl(descriptor, F_GETFD) == flags;
    return count;
}

void descriptors_are_neither_inherited_nor_leaked(struct rank *self)
{
    if (skipped(self) || skipped_in_emulator()) return;
    const int inherited = count_descriptors(0);
    part(self, pair(self));
    const int sealed = count_descriptors(FD_CLOEXEC);
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    ofishim_channel *channel = join(self, &address, (ofishim_channel_options){0});
    assert_int_equal(count_descriptors(0), inherited);
    ofishim_listener_close(listener);
    part(self, channel);
    assert_int_equal(count_descriptors(FD_CLOEXEC), sealed);
}
