// Sending and receiving on an open channel.
#include "cases.h"

#include <pthread.h>
#include <string.h>

// The shutdown follows the last send at once, so it must carry what is still queued.
void messages_keep_their_order_and_bounds(struct rank *self)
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

void pieces_are_gathered(struct rank *self)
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

void a_slow_receiver_holds_the_sender_back(struct rank *self)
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
void threads_send_while_one_polls(struct rank *self)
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
