// Threads that send at once. To a neighbour most of their sends take no lock, and must still keep
// their order and their credit among all else that goes to that peer.
#include "support/data.h"

#include <pthread.h>
#include <stdlib.h>

enum { SENDERS = 3, MESSAGES = 3000, HELD = 300, LONGEST = 200000 };

struct sender {
    struct rank *self;
    ofishim_window *window;
    int index;
    pthread_t thread;
};

// The first two senders share a peer.
static int target_of(int sender)
{
    return sender < 2 ? 1 : 2;
}

static size_t next_length(uint64_t *seed)
{
    const uint64_t draw = next_random(seed);
    return draw % 401 == 0 ? LONGEST : draw % 37 == 0 ? 20000 : draw % 24;
}

static void conclude(const struct sender *sender, ofishim_request *request, size_t length)
{
    ofishim_envelope envelope = {.struct_size = sizeof envelope};
    assert_ok(ofishim_request_cancel(request)); // It does nothing to a send.
    assert_ok(ofishim_request_wait(request, &envelope));
    assert_true(envelope.peer == target_of(sender->index) && envelope.length == length &&
                envelope.tag == (uint64_t)sender->index);
}

static void *send_all(void *argument)
{
    const struct sender *sender = argument;
    ofishim_context *context = sender->self->context;
    const int peer = target_of(sender->index);
    const uint64_t tag = (uint64_t)sender->index;
    struct {
        ofishim_request *request;
        struct iovec piece;
    } held[HELD] = {0};
    uint64_t seed = tag + 1;
    for (int number = 0; number < MESSAGES + HELD; number++) {
        ofishim_request **request = &held[number % HELD].request;
        struct iovec *piece = &held[number % HELD].piece;
        if (*request != NULL) conclude(sender, *request, piece->iov_len);
        free(piece->iov_base);
        *request = NULL;
        if (number >= MESSAGES) continue;

        piece->iov_len = next_length(&seed);
        piece->iov_base = malloc(piece->iov_len + 1);
        fill_pattern(piece->iov_base, piece->iov_len, (uint64_t)number);
        if (number % 97 == 0) add_to_word(sender->window, peer, 0, 1);
        ofishim_status status = OFISHIM_AGAIN;
        if (number % 5 == 0)
            status = ofishim_send(context, peer, tag, piece->iov_base, piece->iov_len);
        while (status == OFISHIM_AGAIN)
            status = ofishim_send_start(context, peer, tag, piece, 1, NULL, NULL, request);
        assert_ok(status);
    }
    return NULL;
}

static void *receive_all(void *argument)
{
    const struct sender *sender = argument;
    unsigned char *buffer = malloc(LONGEST);
    uint64_t seed = (uint64_t)sender->index + 1;
    for (int number = 0; number < MESSAGES; number++) {
        ofishim_envelope envelope = {.struct_size = sizeof envelope};
        assert_ok(ofishim_receive(sender->self->context, 0, (uint64_t)sender->index,
                                  OFISHIM_EXACT_TAG, buffer, LONGEST, &envelope));
        assert_int_equal(envelope.length, next_length(&seed));
        assert_true(has_pattern(buffer, envelope.length, (uint64_t)number));
    }
    free(buffer);
    return NULL;
}

static void each_thread_keeps_its_order(struct rank *self)
{
    static int64_t word;
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, &word, sizeof word, NULL, &window));
    struct sender senders[SENDERS];
    int count = 0;
    for (int index = 0; index < SENDERS; index++) {
        if (self->rank != 0 && self->rank != target_of(index)) continue;
        struct sender *sender = &senders[count++];
        *sender = (struct sender){.self = self, .window = window, .index = index};
        assert_int_equal(
            pthread_create(&sender->thread, NULL, self->rank == 0 ? send_all : receive_all, sender),
            0);
    }
    for (int index = 0; index < count; index++) pthread_join(senders[index].thread, NULL);
    assert_ok(ofishim_window_free(window));
}

static void a_run_of_sends_ends_with_its_peer(struct rank *self)
{
    ofishim_request *sent = NULL;
    const struct iovec piece = {&sent, 1};
    for (int round = 0; round < 3 && self->rank == 0; round++) {
        if (sent != NULL) assert_ok(ofishim_request_wait(sent, NULL));
        assert_ok(ofishim_send_start(self->context, 1, 0, &piece, 1, NULL, NULL, &sent));
    }
    rank_barrier(self);
    if (self->rank == 1) rank_kill(1);
    if (self->rank != 0) return;
    assert_int_not_equal(ofishim_receive(self->context, 1, 0, 0, NULL, 0, NULL), OFISHIM_OK);
    assert_int_not_equal(ofishim_send(self->context, 1, 0, NULL, 0), OFISHIM_OK);
    assert_ok(ofishim_request_test(sent, NULL));
}

static void be_impatient(struct rank *self, ofishim_options *options)
{
    (void)self;
    options->timeout_ms = short_timeout_ms();
}

int main(void)
{
    static const struct rank_case cases[] = {CASE(each_thread_keeps_its_order)};
    static const struct rank_case deaths[] = {CASE(a_run_of_sends_ends_with_its_peer)};
    const struct suite suites[] = {{3, ONE_HOST | MIXED, CASES(cases)},
                                   {2, ONE_HOST, CASES(deaths), .configure = be_impatient}};
    return run_suites(suites, COUNT_OF(suites));
}
