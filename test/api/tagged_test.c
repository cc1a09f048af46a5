// Tagged messages between three processes.
#include "support/data.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// Either side of the length at which a message stays with its sender. Over TCP, one in between
// leaves at once, from where it lies.
enum { SHORT = 100, MIDDLING = 70000, LONG = 200000 };
static const size_t both_lengths[] = {SHORT, LONG};

static unsigned char byte_at(size_t seed, size_t at)
{
    return (unsigned char)(seed + at + at / 251 + at / 65521);
}

static unsigned char *make_text(size_t seed, size_t length)
{
    unsigned char *text = malloc(length + 1);
    assert_non_null(text);
    for (size_t at = 0; at <= length; ++at) text[at] = byte_at(seed, at);
    return text;
}

static void assert_text(const unsigned char *text, size_t seed, size_t length)
{
    size_t at = 0;
    while (at < length && text[at] == byte_at(seed, at)) ++at;
    assert_int_equal(at, length);
}

static void send_text(struct rank *self, int peer, uint64_t tag, size_t length)
{
    unsigned char *text = make_text(tag, length);
    assert_ok(ofishim_send(self->context, peer, tag, text, length));
    free(text);
}

// The byte after the buffer shows an overrun.
static ofishim_envelope receive_text(struct rank *self, int peer, uint64_t tag, uint64_t mask,
                                     size_t capacity, ofishim_status expected)
{
    unsigned char *buffer = calloc(capacity + 1, 1);
    ofishim_envelope envelope = {.struct_size = sizeof envelope};
    assert_status(ofishim_receive(self->context, peer, tag, mask, buffer, capacity, &envelope),
                  expected);
    const size_t stored = envelope.length < capacity ? envelope.length : capacity;
    assert_text(buffer, envelope.tag, stored);
    assert_int_equal(buffer[stored], 0);
    free(buffer);
    return envelope;
}

static ofishim_request *start_send(struct rank *self, int peer, uint64_t tag,
                                   const struct iovec *pieces, size_t count)
{
    ofishim_request *request = NULL;
    ofishim_status status = OFISHIM_OK;
    while ((status = ofishim_send_start(self->context, peer, tag, pieces, count, NULL, NULL,
                                        &request)) == OFISHIM_AGAIN)
        sleep_ms(1);
    assert_ok(status);
    return request;
}

static ofishim_request *start_receive(struct rank *self, int peer, uint64_t tag, void *buffer,
                                      size_t capacity)
{
    ofishim_request *request = NULL;
    assert_ok(ofishim_receive_start(self->context, peer, tag, OFISHIM_EXACT_TAG, buffer, capacity,
                                    NULL, NULL, &request));
    return request;
}

static ofishim_envelope await_probe(struct rank *self, int peer, uint64_t tag)
{
    ofishim_envelope envelope = {.struct_size = sizeof envelope};
    ofishim_status status = OFISHIM_OK;
    while ((status = ofishim_probe(self->context, peer, tag, OFISHIM_EXACT_TAG, &envelope)) ==
           OFISHIM_AGAIN)
        sleep_ms(1);
    assert_ok(status);
    return envelope;
}

static void every_size_arrives(struct rank *self)
{
    for (size_t power = 1; power <= (size_t)1 << 24 && self->rank < 2;
         power *= power < 1 << 17 ? 2 : 128) {
        for (size_t length = power - 1; length <= power + 1; length += power < 1 << 24 ? 1 : 2) {
            if (self->rank == 0) {
                send_text(self, 1, length, length);
                continue;
            }
            const ofishim_envelope got =
                receive_text(self, 0, length, OFISHIM_EXACT_TAG, length + 9, OFISHIM_OK);
            assert_int_equal(got.length, length);
        }
    }
}

static void pieces_are_gathered(struct rank *self)
{
    static const size_t counts[] = {0, 1, 2, 4, 5, 300};
    static const size_t lengths[] = {3 * (size_t)SHORT, MIDDLING, 3 * (size_t)LONG};
    for (size_t round = 0; round < 3 * COUNT_OF(counts) && self->rank < 2; ++round) {
        const size_t count = counts[round / 3];
        const size_t length = count == 0 ? 0 : lengths[round % 3];
        if (self->rank == 1) {
            assert_int_equal(
                receive_text(self, 0, round, OFISHIM_EXACT_TAG, length, OFISHIM_OK).length, length);
            continue;
        }
        unsigned char *text = make_text(round, length);
        struct iovec pieces[300];
        // They grow, so that of many the first are empty.
        for (size_t index = 0, start = 0; index < count; ++index) {
            const size_t end = length * (index + 1) * (index + 1) / (count * count);
            pieces[index] = (struct iovec){text + start, end - start};
            start = end;
        }
        ofishim_request *request = start_send(self, 1, round, pieces, count);
        memset(pieces, 0, sizeof pieces);
        ofishim_envelope sent = {.struct_size = sizeof sent};
        assert_ok(ofishim_request_wait(request, &sent));
        assert_true(sent.peer == 1 && sent.tag == round && sent.length == length);
        free(text);
    }
}

static void masks_choose_and_order_holds(struct rank *self)
{
    static const uint64_t tags[] = {0x1a, UINT64_MAX, 0x2a, 0, 0x1b, UINT64_C(1) << 63, 0x1c};
    if (self->rank == 0) {
        ofishim_request *requests[COUNT_OF(tags)];
        struct iovec pieces[COUNT_OF(tags)];
        for (size_t index = 0; index < COUNT_OF(tags); ++index) {
            const size_t length = index % 4 == 0 ? LONG : SHORT;
            pieces[index] = (struct iovec){make_text(tags[index], length), length};
            requests[index] = start_send(self, 1, tags[index], &pieces[index], 1);
        }
        for (size_t index = 0; index < COUNT_OF(tags); ++index) {
            assert_ok(ofishim_request_wait(requests[index], NULL));
            free(pieces[index].iov_base);
        }
    } else if (self->rank == 1) {
        assert_int_equal(await_probe(self, 0, 0x1c).length, SHORT);
        assert_int_equal(await_probe(self, OFISHIM_ANY_PEER, 0x1b).length, LONG);
        assert_status(ofishim_probe(self->context, 2, 0, OFISHIM_ANY_TAG, NULL), OFISHIM_AGAIN);
        static const uint64_t steps[][3] = {{0, OFISHIM_EXACT_TAG, 0},
                                            {0x11, 0xf0, 0x1a},
                                            {0x11, 0xf0, 0x1b},
                                            {7, OFISHIM_ANY_TAG, UINT64_MAX},
                                            {UINT64_MAX, UINT64_C(1) << 63, UINT64_C(1) << 63},
                                            {7, OFISHIM_ANY_TAG, 0x2a},
                                            {7, OFISHIM_ANY_TAG, 0x1c}};
        for (size_t step = 0; step < COUNT_OF(steps); ++step)
            assert_int_equal(
                receive_text(self, 0, steps[step][0], steps[step][1], LONG, OFISHIM_OK).tag,
                steps[step][2]);
        assert_status(ofishim_probe(self->context, 0, 0, OFISHIM_ANY_TAG, NULL), OFISHIM_AGAIN);
    }
}

static void any_source_names_the_sender(struct rank *self)
{
    unsigned char *text = make_text((size_t)self->rank, LONG);
    const struct iovec pieces[] = {{text, SHORT}, {text, LONG}};
    ofishim_request *first = start_send(self, 0, (uint64_t)self->rank, &pieces[0], 1);
    ofishim_request *second = start_send(self, 0, (uint64_t)self->rank, &pieces[1], 1);
    size_t seen[3] = {0};
    for (int count = 0; count < 6 && self->rank == 0; ++count) {
        const ofishim_envelope got =
            receive_text(self, OFISHIM_ANY_PEER, 0, OFISHIM_ANY_TAG, LONG, OFISHIM_OK);
        assert_int_equal(got.peer, got.tag);
        assert_int_equal(got.length, both_lengths[seen[got.peer]++]);
    }
    assert_ok(ofishim_request_wait(first, NULL));
    assert_ok(ofishim_request_wait(second, NULL));
    free(text);
}

static void truncation_gives_the_true_length(struct rank *self)
{
    for (size_t round = 0; round < 6 && self->rank < 2; ++round) {
        const size_t length = both_lengths[round % 2];
        if (self->rank == 0) {
            send_text(self, 1, round, length);
            continue;
        }
        const size_t capacities[] = {0, 10, length - 1};
        assert_int_equal(receive_text(self, 0, round, OFISHIM_EXACT_TAG, capacities[round / 2],
                                      OFISHIM_ERR_TRUNCATED)
                             .length,
                         length);
        assert_non_null(strstr(ofishim_last_error(), round % 2 ? "200000 bytes" : "100 bytes"));
    }
}

static void a_canceled_receive_takes_nothing(struct rank *self)
{
    unsigned char buffers[3][SHORT] = {{0}};
    ofishim_request *requests[3] = {NULL};
    if (self->rank == 1) {
        for (size_t index = 0; index < 3; ++index)
            requests[index] = start_receive(self, 0, 5, buffers[index], SHORT);
        assert_status(ofishim_request_test(requests[0], NULL), OFISHIM_AGAIN);
        assert_ok(ofishim_request_cancel(requests[0]));
        assert_status(ofishim_request_test(requests[0], NULL), OFISHIM_ERR_CANCELED);
    }
    rank_barrier(self);
    if (self->rank == 0) {
        send_text(self, 1, 5, SHORT - 1);
        send_text(self, 1, 5, SHORT);
    } else if (self->rank == 1) {
        assert_ok(ofishim_request_wait(requests[2], NULL));
        assert_ok(ofishim_request_cancel(requests[1])); // Too late.
        assert_ok(ofishim_request_wait(requests[1], NULL));
        assert_int_equal(buffers[0][0], 0);
        assert_int_equal(buffers[1][SHORT - 1], 0);
        assert_text(buffers[2], 5, SHORT);
    }
}

static void a_receiver_keeps_only_so_much(struct rank *self)
{
    enum { LENGTH = 1500 };
    size_t *sent = self->shared;
    unsigned char *text = make_text(9, LENGTH);
    const struct iovec piece = {text, LENGTH};
    for (int refusals = 0; self->rank == 0 && refusals < 100;) {
        ofishim_request *request = NULL;
        if (ofishim_send_start(self->context, 1, 9, &piece, 1, NULL, NULL, &request) ==
            OFISHIM_AGAIN) {
            assert_null(request);
            ++refusals;
            sleep_ms(1);
            continue;
        }
        assert_ok(ofishim_request_test(request, NULL));
        assert_in_range(++*sent * LENGTH, 0, 1 << 20);
        refusals = 0;
    }
    free(text);
    rank_barrier(self);
    for (size_t count = 0; count < *sent + 2000; ++count) {
        if (self->rank == 0 && count < 2000) send_text(self, 1, 9, LENGTH);
        if (self->rank == 1) receive_text(self, 0, 9, OFISHIM_EXACT_TAG, LENGTH, OFISHIM_OK);
    }
}

// Together they are just over what a peer keeps, and the receiver takes only a few before the last.
static void a_little_room_lets_the_sender_go_on(struct rank *self)
{
    enum { COUNT = 700, FEW = 100, LENGTH = 1500 };
    for (int count = 0; count <= COUNT; ++count) {
        if (self->rank == 0) send_text(self, 1, count == COUNT ? 2 : 1, LENGTH);
        if (self->rank == 1)
            receive_text(self, 0, count == FEW ? 2 : 1, OFISHIM_EXACT_TAG, LENGTH, OFISHIM_OK);
    }
}

// The sender spoils each buffer as soon as it is told that it may.
static void a_finished_send_no_longer_reads_its_bytes(struct rank *self)
{
    for (uint64_t tag = 0; tag < 200 && self->rank < 2; ++tag) {
        if (self->rank == 1) {
            receive_text(self, 0, tag, OFISHIM_EXACT_TAG, MIDDLING, OFISHIM_OK);
            continue;
        }
        static unsigned char text[MIDDLING];
        for (size_t at = 0; at < MIDDLING; ++at) text[at] = byte_at(tag, at);
        assert_ok(ofishim_send(self->context, 1, tag, text, MIDDLING));
        memset(text, 0, sizeof text);
    }
}

static void the_dump_counts_what_waits(struct rank *self)
{
    ofishim_request *request = start_receive(self, self->rank, 1, NULL, 0);
    send_text(self, self->rank, 2, SHORT);
    send_text(self, self->rank, 3, SHORT);
    await_probe(self, self->rank, 3);
    char dump[8192];
    size_t length = 0;
    assert_ok(ofishim_dump(self->context, OFISHIM_FORMAT_JSON, dump, sizeof dump, &length));
    assert_non_null(strstr(dump, "\"waiting_receives\": 1, \"waiting_messages\": 2"));
    send_text(self, self->rank, 1, 0);
    assert_ok(ofishim_request_wait(request, NULL));
    for (uint64_t tag = 2; tag <= 3; ++tag)
        receive_text(self, self->rank, tag, OFISHIM_EXACT_TAG, SHORT, OFISHIM_OK);
}

// More long messages than a provider has receives, both ways at once.
static void floods_cross(struct rank *self)
{
    enum { COUNT = 300, LENGTH = 130000 };
    if (self->rank == 2) return;
    unsigned char *text = make_text(0, LENGTH + COUNT);
    unsigned char *buffers = malloc((size_t)COUNT * LENGTH);
    ofishim_request *requests[2 * COUNT];
    for (size_t index = 0; index < COUNT; ++index)
        requests[index] =
            start_send(self, 1 - self->rank, index, &(struct iovec){text + index, LENGTH}, 1);
    await_probe(self, 1 - self->rank, COUNT - 1);
    for (size_t index = COUNT; index-- > 0;)
        requests[COUNT + index] =
            start_receive(self, 1 - self->rank, index, buffers + index * LENGTH, LENGTH);
    for (size_t index = 0; index < COUNT_OF(requests); ++index)
        assert_ok(ofishim_request_wait(requests[index], NULL));
    for (size_t index = 0; index < COUNT; ++index)
        assert_int_equal(memcmp(buffers + index * LENGTH, text + index, LENGTH), 0);
    free(buffers);
    free(text);
}

// Each echo is started by the callback of the receive before it.
struct echo {
    ofishim_context *context;
    unsigned char buffer[LONG];
    atomic_int done;
};

static void on_received(void *user, ofishim_status status, const ofishim_envelope *envelope);

static void on_echoed(void *user, ofishim_status status, const ofishim_envelope *envelope)
{
    struct echo *echo = user;
    assert_ok(status);
    if (envelope != NULL && envelope->tag == 19) {
        echo->done = 1;
        return;
    }
    assert_ok(ofishim_receive_start(echo->context, 0, 0, OFISHIM_ANY_TAG, echo->buffer, LONG,
                                    on_received, echo, NULL));
}

static void on_received(void *user, ofishim_status status, const ofishim_envelope *envelope)
{
    struct echo *echo = user;
    assert_ok(status);
    assert_error(ofishim_send(echo->context, 0, 0, NULL, 0), OFISHIM_ERR_ARGUMENT, "must not wait");
    const struct iovec piece = {echo->buffer, envelope->length};
    do {
        status = ofishim_send_start(echo->context, envelope->peer, envelope->tag, &piece, 1,
                                    on_echoed, echo, NULL);
    } while (status == OFISHIM_AGAIN);
    assert_ok(status);
}

static int echo_is_done(void *user)
{
    return ((struct echo *)user)->done;
}

static void callbacks_serve_while_the_rank_is_elsewhere(struct rank *self)
{
    static struct echo echo;
    echo.context = self->context;
    if (self->rank == 1) on_echoed(&echo, OFISHIM_OK, NULL);
    for (uint64_t tag = 0; tag < 20 && self->rank == 0; ++tag) {
        send_text(self, 1, tag, both_lengths[tag % 2]);
        assert_int_equal(receive_text(self, 1, tag, OFISHIM_EXACT_TAG, LONG, OFISHIM_OK).length,
                         both_lengths[tag % 2]);
    }
    rank_barrier(self);
    if (self->rank == 1) assert_ok(ofishim_progress_until(self->context, echo_is_done, &echo));
}

static void note_cancel(void *user, ofishim_status status, const ofishim_envelope *envelope)
{
    assert_int_equal(envelope->peer, OFISHIM_ANY_PEER);
    assert_error(status, OFISHIM_ERR_CANCELED, "canceled");
    ++*(int *)user;
}

static void a_request_ends_after_its_callback(struct rank *self)
{
    int calls = 0;
    ofishim_request *request = NULL;
    assert_ok(ofishim_receive_start(self->context, OFISHIM_ANY_PEER, 1, OFISHIM_EXACT_TAG, NULL, 0,
                                    note_cancel, &calls, &request));
    assert_ok(ofishim_request_cancel(request));
    assert_ok(ofishim_request_cancel(request));
    assert_status(ofishim_request_wait(request, NULL), OFISHIM_ERR_CANCELED);
    assert_int_equal(calls, 1);
}

struct talker {
    pthread_t thread;
    struct rank *self;
    uint64_t tag;
};

static void *talk(void *argument)
{
    const struct talker *talker = argument;
    struct rank *self = talker->self;
    for (size_t round = 0; round < 40; ++round) {
        const size_t length = round % 5 == 0 ? LONG : round;
        if (round % 2 == (size_t)self->rank) {
            send_text(self, 1 - self->rank, talker->tag, length);
        } else {
            assert_int_equal(
                receive_text(self, 1 - self->rank, talker->tag, OFISHIM_EXACT_TAG, LONG, OFISHIM_OK)
                    .length,
                length);
        }
    }
    return NULL;
}

static void threads_keep_their_own_conversations(struct rank *self)
{
    struct talker talkers[6];
    if (self->rank == 2) return;
    for (size_t index = 0; index < COUNT_OF(talkers); ++index) {
        talkers[index] = (struct talker){.self = self, .tag = index};
        pthread_create(&talkers[index].thread, NULL, talk, &talkers[index]);
    }
    for (size_t index = 0; index < COUNT_OF(talkers); ++index)
        pthread_join(talkers[index].thread, NULL);
}

static void bad_arguments_are_named(struct rank *self)
{
    ofishim_context *context = self->context;
    ofishim_envelope unsized = {0};
    char byte = 0;
    assert_error(ofishim_send(context, 3, 0, NULL, 0), OFISHIM_ERR_ARGUMENT, "3");
    assert_error(ofishim_send(context, OFISHIM_ANY_PEER, 0, NULL, 0), OFISHIM_ERR_ARGUMENT, "-1");
    assert_error(ofishim_send(context, 0, 0, NULL, 1), OFISHIM_ERR_ARGUMENT, "null");
    assert_error(ofishim_send(context, 0, 0, &byte, SIZE_MAX), OFISHIM_ERR_ARGUMENT, "negative");
    assert_error(ofishim_receive(context, -2, 0, 0, NULL, 0, NULL), OFISHIM_ERR_ARGUMENT, "-2");
    assert_error(ofishim_receive(context, 0, 0, 0, NULL, 1, NULL), OFISHIM_ERR_ARGUMENT, "null");
    assert_error(ofishim_receive(context, 0, 0, 0, NULL, 0, &unsized), OFISHIM_ERR_ARGUMENT,
                 "struct_size");
    assert_error(ofishim_send_start(context, 0, 0, NULL, 0, NULL, NULL, NULL), OFISHIM_ERR_ARGUMENT,
                 "callback");
    assert_status(ofishim_request_wait(NULL, NULL), OFISHIM_ERR_ARGUMENT);
    assert_status(ofishim_send(NULL, 0, 0, NULL, 0), OFISHIM_ERR_ARGUMENT);
}

static void assert_lost_rank_1(ofishim_status status)
{
    assert_true(status == OFISHIM_ERR_PEER || status == OFISHIM_ERR_TIMEOUT);
    assert_non_null(strstr(ofishim_last_error(), "peer 1"));
}

static void a_death_ends_what_waits_on_it_and_nothing_else(struct rank *self)
{
    static unsigned char buffer[LONG];
    const struct iovec piece = {buffer, LONG};
    if (self->rank == 1) {
        send_text(self, 0, 1, SHORT);
        start_send(self, 0, 2, &piece, 1);
        send_text(self, 0, 2, SHORT);
        send_text(self, 0, 5, 0);
        rank_barrier(self);
        rank_kill(1);
    } else if (self->rank == 2) {
        rank_barrier(self);
        rank_barrier(self);
        send_text(self, 0, 3, 0);
        return;
    }
    await_probe(self, 1, 5);
    ofishim_request *named = start_receive(self, 1, 3, NULL, 0);
    ofishim_request *anyone = start_receive(self, OFISHIM_ANY_PEER, 3, NULL, 0);
    ofishim_request *unmatched = start_send(self, 1, 4, &piece, 1);
    rank_barrier(self);
    assert_lost_rank_1(ofishim_request_wait(named, NULL));
    assert_lost_rank_1(ofishim_request_wait(unmatched, NULL));
    assert_lost_rank_1(ofishim_send(self->context, 1, 0, NULL, 0));
    receive_text(self, 1, 1, OFISHIM_EXACT_TAG, SHORT, OFISHIM_OK);
    assert_int_equal(await_probe(self, OFISHIM_ANY_PEER, 2).length, SHORT);
    assert_lost_rank_1(ofishim_receive(self->context, 1, 2, OFISHIM_EXACT_TAG, buffer, LONG, NULL));
    receive_text(self, 1, 2, OFISHIM_EXACT_TAG, SHORT, OFISHIM_OK);
    receive_text(self, 1, 5, OFISHIM_EXACT_TAG, 0, OFISHIM_OK);
    assert_lost_rank_1(ofishim_probe(self->context, 1, 0, OFISHIM_ANY_TAG, NULL));
    rank_barrier(self);
    assert_ok(ofishim_request_wait(anyone, NULL));
}

static void probing_alone_notices_a_death(struct rank *self)
{
    rank_barrier(self);
    if (self->rank == 1) rank_kill(1);
    if (self->rank != 0) return;
    ofishim_status status = OFISHIM_OK;
    while ((status = ofishim_probe(self->context, 1, 0, OFISHIM_ANY_TAG, NULL)) == OFISHIM_AGAIN)
        sleep_ms(1);
    assert_lost_rank_1(status);
}

static void a_receive_outlasts_the_timeout(struct rank *self)
{
    if (self->rank == 0) receive_text(self, 1, 8, OFISHIM_EXACT_TAG, SHORT, OFISHIM_OK);
    if (self->rank != 1) return;
    for (const double end = now_seconds() + short_timeout_ms() / 750.0; now_seconds() < end;
         sleep_ms(10))
        assert_ok(ofishim_progress(self->context));
    send_text(self, 0, 8, SHORT);
}

static void a_claimed_message_is_nobody_elses(struct rank *self)
{
    const size_t lengths[] = {8, MIB};
    unsigned char *bytes = malloc(MIB);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        ofishim_request *request = NULL;
        if (self->rank == 1) {
            fill_pattern(bytes, lengths[i], i);
            const struct iovec piece = {bytes, lengths[i]};
            assert_ok(ofishim_send_start(self->context, 0, 5, &piece, 1, NULL, NULL, &request));
            assert_ok(ofishim_send(self->context, 0, 5, "next", 4));
            assert_ok(ofishim_request_wait(request, NULL));
        }
        if (self->rank != 0) continue;
        ofishim_envelope envelope = {.struct_size = sizeof envelope};
        ofishim_message *message = NULL;
        while (ofishim_claim(self->context, 1, 5, OFISHIM_EXACT_TAG, &envelope, &message) ==
               OFISHIM_AGAIN) {
        }
        assert_int_equal(envelope.length, lengths[i]);
        assert_ok(
            ofishim_receive(self->context, OFISHIM_ANY_PEER, 5, OFISHIM_EXACT_TAG, bytes, 4, NULL));
        assert_memory_equal(bytes, "next", 4);
        assert_ok(
            ofishim_receive_claimed(self->context, message, bytes, MIB, NULL, NULL, &request));
        assert_ok(ofishim_request_wait(request, NULL));
        assert_true(has_pattern(bytes, lengths[i], i));
    }
    free(bytes);
}

static void be_impatient(struct rank *self, ofishim_options *options)
{
    (void)self;
    options->timeout_ms = short_timeout_ms();
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(every_size_arrives),
        CASE(pieces_are_gathered),
        CASE(masks_choose_and_order_holds),
        CASE(any_source_names_the_sender),
        CASE(truncation_gives_the_true_length),
        CASE(a_canceled_receive_takes_nothing),
        CASE(a_receiver_keeps_only_so_much),
        CASE(a_little_room_lets_the_sender_go_on),
        CASE(a_finished_send_no_longer_reads_its_bytes),
        CASE(the_dump_counts_what_waits),
        CASE(floods_cross),
        CASE(a_claimed_message_is_nobody_elses),
        CASE(callbacks_serve_while_the_rank_is_elsewhere),
        CASE(a_request_ends_after_its_callback),
        CASE(threads_keep_their_own_conversations),
        CASE(bad_arguments_are_named),
    };
    static const struct rank_case faults[] = {
        CASE(a_receive_outlasts_the_timeout),
        CASE(a_death_ends_what_waits_on_it_and_nothing_else),
        CASE(probing_alone_notices_a_death),
    };
    const struct suite suites[] = {
        {.ranks = 3, .placements = ONE_HOST | HOSTS | mixed_if_railed(), CASES(cases)},
        {.ranks = 3,
         .placements = ONE_HOST | HOSTS | mixed_if_railed(),
         .configure = be_impatient,
         CASES(faults)},
    };
    return run_suites(suites, COUNT_OF(suites));
}
