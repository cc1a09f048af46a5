// Channels between two processes: rank 0 listens, and rank 1 connects.
#include "support/suite.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { PATIENCE_MS = 20000, LONGEST = 65536 };

static void open_membership(struct rank *self, ofishim_options *options)
{
    (void)self;
    options->open_membership = OFISHIM_SWITCH_ON;
}

static bool skipped(struct rank *self)
{
    ofishim_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_get_info(self->context, &info));
    if (info.channels == OFISHIM_SUPPORT_NATIVE) return false;
    int descriptor = 0;
    assert_status(ofishim_channel_descriptor(self->context, &descriptor), OFISHIM_ERR_UNSUPPORTED);
    rank_skip("the provider has no channels");
    return true;
}

static bool on_verbs(struct rank *self)
{
    ofishim_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_get_info(self->context, &info));
    return strncmp(info.provider, "verbs", 5) == 0;
}

static ofishim_event next_event(struct rank *self)
{
    ofishim_event event = {.struct_size = sizeof event};
    assert_ok(ofishim_channel_poll(self->context, PATIENCE_MS, &event));
    return event;
}

static ofishim_event expect(struct rank *self, ofishim_event_kind kind, ofishim_status status)
{
    const ofishim_event event = next_event(self);
    if (event.kind != kind || event.status != status)
        fail_msg("event %d with status %d (%s), not %d with %d", event.kind, event.status,
                 event.reason, kind, status);
    return event;
}

// Rank 0 gets a listener. Both get its address.
static ofishim_listener *listen_on_rank_0(struct rank *self, ofishim_address *address)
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

static ofishim_channel *join(struct rank *self, const ofishim_address *address,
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

static ofishim_channel *pair_with(struct rank *self, ofishim_channel_options options)
{
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    ofishim_channel *channel = join(self, &address, options);
    ofishim_listener_close(listener);
    rank_barrier(self);
    return channel;
}

static ofishim_channel *pair(struct rank *self)
{
    return pair_with(self, (ofishim_channel_options){0});
}

// Rank 1 shuts down, and both see that.
static void part(struct rank *self, ofishim_channel *channel)
{
    if (self->rank == 1) assert_ok(ofishim_channel_shutdown(channel));
    expect(self, OFISHIM_EVENT_CLOSED, OFISHIM_OK);
    assert_error(ofishim_channel_send(channel, NULL, 0, 0), OFISHIM_ERR_CLOSED, "shut down");
    ofishim_channel_close(channel);
}

// Message `number` is a stretch of this.
static unsigned char *text_of(size_t number)
{
    static unsigned char text[LONGEST + 251];
    for (size_t at = 0; text[sizeof text - 1] == 0; ++at)
        text[at] = (unsigned char)(at * at / 7 % 255 + 1);
    return text + number % 251;
}

static void expect_text(struct rank *self, size_t number, size_t length)
{
    const ofishim_event event = expect(self, OFISHIM_EVENT_MESSAGE, OFISHIM_OK);
    assert_int_equal(event.length, length);
    assert_int_equal((uintptr_t)event.data % 8, 0);
    assert_int_equal(memcmp(event.data, text_of(number), length), 0);
}

static void send_text(struct rank *self, ofishim_channel *channel, size_t number, size_t length,
                      unsigned flags)
{
    const struct iovec piece = {text_of(number), length};
    ofishim_status status = OFISHIM_OK;
    while ((status = ofishim_channel_send(channel, &piece, 1, flags)) == OFISHIM_AGAIN)
        expect(self, OFISHIM_EVENT_WRITABLE, OFISHIM_OK);
    assert_ok(status);
}

static void ends_know_each_other(struct rank *self)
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

static size_t length_of(size_t number)
{
    return number % 50 == 1 ? LONGEST - number / 50 % 9 : number * 7 % 300;
}

// The shutdown follows the last send at once, so it must carry what is still queued.
static void messages_keep_their_order_and_bounds(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair(self);
    for (size_t number = 0; number < 3000; ++number) {
        if (self->rank == 0) {
            expect_text(self, number, length_of(number));
        } else {
            send_text(self, channel, number, length_of(number),
                      number % 11 ? OFISHIM_CHANNEL_MORE : 0);
        }
    }
    part(self, channel);
}

static void pieces_are_gathered(struct rank *self)
{
    if (skipped(self)) return;
    // Half of the text is outside `source`.
    ofishim_channel *channel = pair_with(
        self, (ofishim_channel_options){.source = text_of(0), .source_length = LONGEST / 2});
    for (size_t number = 0; number / 4 <= OFISHIM_CHANNEL_MAX_PIECES; ++number) {
        struct iovec pieces[OFISHIM_CHANNEL_MAX_PIECES];
        size_t length = 0;
        for (size_t index = 0; index < number / 4; ++index) {
            const bool small = number % 4 == 3 || (number % 4 == 2 && index % 3 != 1);
            pieces[index] = (struct iovec){text_of(number) + length, small ? index % 5 : 2048};
            length += pieces[index].iov_len;
        }
        if (self->rank == 0) {
            expect_text(self, number, length);
            expect_text(self, number, length);
            continue;
        }
        assert_ok(ofishim_channel_send(channel, pieces, number / 4, OFISHIM_CHANNEL_MORE));
        assert_ok(ofishim_channel_send_zero_copy(channel, pieces, number / 4, 0, text_of(number)));
        memset(pieces, 0, sizeof pieces);
        assert_ptr_equal(expect(self, OFISHIM_EVENT_SENT, OFISHIM_OK).cookie, text_of(number));
    }
    part(self, channel);
}

// Sends until the receiver, which is not polling, holds the sender back. Returns how many.
static size_t send_until_stuck(struct rank *self, ofishim_channel *channel, size_t *returned)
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

static void a_slow_receiver_holds_the_sender_back(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair_with(self, (ofishim_channel_options){.depth = 3});
    size_t *sent = self->shared;
    size_t returned = 0;
    if (self->rank == 1) *sent = send_until_stuck(self, channel, &returned);
    rank_barrier(self);
    if (self->rank == 0) {
        for (size_t number = 0; number < *sent; ++number) expect_text(self, number, LONGEST);
    } else {
        assert_int_equal(*sent - returned, 3);
        for (bool writable = false; !writable || returned < *sent;) {
            const ofishim_event event = next_event(self);
            assert_ok(event.status);
            if (event.kind == OFISHIM_EVENT_WRITABLE) {
                writable = true;
            } else {
                assert_ptr_equal(event.cookie, text_of(returned++));
            }
        }
    }
    part(self, channel);
}

// With one buffer, every word of the shutdown has to wait for room.
static void both_ends_may_shut_down_at_once(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair_with(self, (ofishim_channel_options){.depth = 1});
    send_text(self, channel, (size_t)self->rank, LONGEST, 0);
    assert_ok(ofishim_channel_shutdown(channel));
    expect_text(self, (size_t)(1 - self->rank), LONGEST);
    part(self, channel);
}

static void a_stalled_shutdown_times_out(struct rank *self)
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

static void a_late_poll_does_not_time_a_shutdown_out(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel =
        pair_with(self, (ofishim_channel_options){.timeout_ms = self->rank == 0 ? 1000 : 0});
    if (self->rank == 1) send_text(self, channel, 0, 100, 0);
    rank_barrier(self);
    if (self->rank == 0) {
        assert_ok(ofishim_channel_shutdown(channel));
        sleep_ms(1100);
        expect_text(self, 0, 100);
    }
    expect(self, OFISHIM_EVENT_CLOSED, OFISHIM_OK);
    ofishim_channel_close(channel);
}

static void the_dump_lists_channels(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair(self);
    char dump[8192];
    size_t length = 0;
    assert_ok(ofishim_dump(self->context, OFISHIM_FORMAT_JSON, dump, sizeof dump, &length));
    assert_non_null(strstr(dump, "\"state\": \"open\", \"buffers_sending\": 0"));
    part(self, channel);
}

static void only_hardware_limits_the_buffers_in_all(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    const ofishim_channel_options options = {
        .struct_size = sizeof options, .max_message = 8, .depth = 256};
    ofishim_channel *channels[129] = {NULL};
    for (size_t index = 0; self->rank == 1 && index < 128; ++index)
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

static void closing_early_is_a_failure_to_the_other_side(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair(self);
    if (self->rank == 0) expect(self, OFISHIM_EVENT_CLOSED, OFISHIM_ERR_PEER);
    ofishim_channel_close(channel);
    ofishim_event event = {.struct_size = sizeof event};
    assert_status(ofishim_channel_poll(self->context, 10, &event), OFISHIM_AGAIN);
}

static void connections_are_refused(struct rank *self)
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

static void connecting_times_out(struct rank *self)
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

static void a_listener_that_never_polled_refuses_as_it_closes(struct rank *self)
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

static void the_descriptor_loses_no_wake_up_and_then_rests(struct rank *self)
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

enum { THREADS = 4, PER_THREAD = 500 };
struct sender {
    pthread_t thread;
    ofishim_channel *channel;
    uint64_t number;
};

static void *send_numbers(void *argument)
{
    const struct sender *sender = argument;
    for (uint64_t message[2] = {sender->number, 0}; message[1] < PER_THREAD; ++message[1]) {
        const struct iovec piece = {message, sizeof message};
        while (ofishim_channel_send(sender->channel, &piece, 1, OFISHIM_CHANNEL_MORE) ==
               OFISHIM_AGAIN)
            sleep_ms(1);
    }
    return NULL;
}

// The messages wait for a poll, so each thread's last ones leave only if the sleeper is woken.
static void threads_send_while_one_polls(struct rank *self)
{
    if (skipped(self)) return;
    ofishim_channel *channel = pair(self);
    if (self->rank == 1) {
        struct sender senders[THREADS];
        for (size_t index = 0; index < THREADS; ++index) {
            senders[index] = (struct sender){.channel = channel, .number = index};
            pthread_create(&senders[index].thread, NULL, send_numbers, &senders[index]);
        }
        while (next_event(self).kind != OFISHIM_EVENT_MESSAGE) continue;
        for (size_t index = 0; index < THREADS; ++index) pthread_join(senders[index].thread, NULL);
    } else {
        uint64_t next[THREADS] = {0};
        for (int count = 0; count < THREADS * PER_THREAD; ++count) {
            const uint64_t *message = expect(self, OFISHIM_EVENT_MESSAGE, OFISHIM_OK).data;
            assert_in_range(message[0], 0, THREADS - 1);
            assert_int_equal(message[1], next[message[0]]++);
        }
        send_text(self, channel, 0, 0, 0);
    }
    part(self, channel);
}

static void one_listener_serves_many_and_its_port_is_free_again(struct rank *self)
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

static int count_descriptors(int flags)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; ++descriptor)
        count += fcntl(descriptor, F_GETFD) == flags;
    return count;
}

static void descriptors_are_neither_inherited_nor_leaked(struct rank *self)
{
    if (skipped(self)) return;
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

static void a_listener_may_name_another_family(struct rank *self)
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

static void bad_arguments_are_named(struct rank *self)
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

static void a_killed_peer_closes_the_channel_and_returns_the_loans(struct rank *self)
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
        CASE(a_killed_peer_closes_the_channel_and_returns_the_loans),
    };
    static const struct rank_case on_loopback[] = {CASE(a_listener_may_name_another_family),
                                                   CASE(only_hardware_limits_the_buffers_in_all)};
    const struct suite suites[] = {
        {.ranks = 2, .placements = ONE_HOST | HOSTS, .configure = open_membership, CASES(cases)},
        {.ranks = 2, .placements = ONE_HOST, .configure = open_membership, CASES(on_loopback)},
    };
    return run_suites(suites, COUNT_OF(suites));
}
