// Ranks that wait only in poll(), on the context's descriptor, with a progress thread and without.
#include "support/data.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static void use_no_thread(struct rank *self, ofishim_options *options)
{
    (void)self;
    options->progress = OFISHIM_PROGRESS_MANUAL;
}

static bool is_readable(const struct rank *self, int timeout_ms)
{
    struct pollfd wanted = {-1, POLLIN, 0};
    assert_ok(ofishim_get_descriptor(self->context, &wanted.fd));
    return poll(&wanted, 1, timeout_ms) == 1;
}

static void turn(const struct rank *self)
{
    assert_true(is_readable(self, SLACK_MS));
    assert_ok(ofishim_progress(self->context));
}

static ofishim_status await(const struct rank *self, ofishim_request *request)
{
    for (;; turn(self)) {
        const ofishim_status status = ofishim_request_test(request, NULL);
        if (status != OFISHIM_AGAIN) return status;
    }
}

struct outcome {
    atomic_int calls;
    ofishim_status status;
};

static void note(void *user, ofishim_status status, const ofishim_envelope *envelope)
{
    (void)envelope;
    struct outcome *outcome = user;
    outcome->status = status;
    outcome->calls++;
}

static void await_calls(const struct rank *self, struct outcome *outcome, int calls)
{
    while (outcome->calls < calls) turn(self);
    assert_int_equal(outcome->calls, calls);
}

// Only a timer would bring the rounds this far if arrivals did not wake the loop.
static void messages_of_any_length_wake_the_loop(struct rank *self)
{
    enum { ROUNDS = 600 };
    static unsigned char in[MIB];
    static unsigned char out[MIB];
    struct outcome received = {0};
    struct outcome sent = {0};
    const int peer = next_rank(self);
    for (int round = 0; round < ROUNDS; round++) {
        const size_t length = round % 100 == 0 ? MIB : (size_t)round;
        const struct iovec piece = {out, length};
        assert_ok(ofishim_receive_start(self->context, peer, 1, OFISHIM_EXACT_TAG, in, length, note,
                                        &received, NULL));
        if (self->rank == 1) await_calls(self, &received, round + 1);
        fill_pattern(out, length, (uint64_t)round);
        assert_ok(ofishim_send_start(self->context, peer, 1, &piece, 1, note, &sent, NULL));
        await_calls(self, &sent, round + 1);
        await_calls(self, &received, round + 1);
        assert_true(received.status == OFISHIM_OK && has_pattern(in, length, (uint64_t)round));
    }
    rank_barrier(self);
}

static void an_idle_loop_sleeps(struct rank *self)
{
    int turns = 0;
    ofishim_request *request = NULL;
    assert_ok(ofishim_receive_start(self->context, OFISHIM_ANY_PEER, 8, OFISHIM_EXACT_TAG, NULL, 0,
                                    NULL, NULL, &request));
    for (const double end = now_seconds() + 0.2; now_seconds() < end; turns++) {
        if (is_readable(self, 50)) assert_ok(ofishim_progress(self->context));
        assert_status(ofishim_request_test(request, NULL), OFISHIM_AGAIN);
    }
    assert_ok(ofishim_progress(self->context));
    assert_ok(ofishim_request_cancel(request));
    assert_true(is_readable(self, 0));
    assert_status(ofishim_request_wait(request, NULL), OFISHIM_ERR_CANCELED);
    // A provider without a sure descriptor is polled once a millisecond.
    assert_in_range(turns, 1, 1000);
    rank_barrier(self);
}

// The target serves the gets from its loop, and learns of the end by a message.
static void one_sided_operations_complete_as_messages_do(struct rank *self)
{
    enum { GETS = 40, EACH = 50000 };
    static unsigned char found[GETS][EACH];
    ofishim_window *window = new_window(self, EACH);
    fill_pattern(ofishim_window_base(window), EACH, 3);
    assert_ok(ofishim_window_barrier(window));
    ofishim_request *request = NULL;
    if (self->rank == 0) {
        struct outcome outcome = {0};
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        for (int get = 0; get < GETS; get++) {
            assert_ok(ofishim_get(window, 1, 0, found[get], EACH, &ticket));
            assert_ok(ofishim_request_from_ticket(self->context, ticket, note, &outcome,
                                                  get == 0 ? &request : NULL));
        }
        await_calls(self, &outcome, GETS);
        assert_ok(await(self, request));
        for (int get = 0; get < GETS; get++) assert_true(has_pattern(found[get], EACH, 3));
        assert_error(ofishim_request_from_ticket(self->context, ticket, NULL, NULL, NULL),
                     OFISHIM_ERR_ARGUMENT, "callback or a request");
        assert_ok(ofishim_send(self->context, 1, 2, NULL, 0));
    } else {
        assert_ok(ofishim_receive_start(self->context, 0, 2, OFISHIM_EXACT_TAG, NULL, 0, NULL, NULL,
                                        &request));
        assert_ok(await(self, request));
    }
    assert_ok(ofishim_window_free(window));
}

static void a_failure_reaches_the_request_and_no_flush(struct rank *self)
{
    int64_t word = 0;
    ofishim_region *region = NULL;
    if (self->rank == 1) {
        assert_ok(ofishim_region_register(self->context, &word, sizeof word, NULL, &region));
        assert_ok(ofishim_region_export(region, self->shared));
        assert_ok(ofishim_region_release(region));
    }
    rank_barrier(self);
    if (self->rank == 0) {
        ofishim_key_info place = {.struct_size = sizeof place};
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        ofishim_request *request = NULL;
        ofishim_request *second = NULL;
        assert_ok(ofishim_key_import(self->context, self->shared, &place));
        assert_int_equal(place.get, OFISHIM_SUPPORT_EMULATED);
        assert_int_equal(place.put, OFISHIM_SUPPORT_EMULATED);
        rank_stop(1);
        assert_ok(ofishim_get(ofishim_address_space(self->context), 1, place.address, &word,
                              sizeof word, &ticket));
        assert_ok(ofishim_request_from_ticket(self->context, ticket, NULL, NULL, &request));
        assert_error(ofishim_request_from_ticket(self->context, ticket, NULL, NULL, &second),
                     OFISHIM_ERR_ARGUMENT, "has a request already");
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
        assert_error(await(self, request), OFISHIM_ERR_RANGE, "stale");
        assert_ok(ofishim_key_forget(self->context, self->shared));
    }
    rank_barrier(self);
}

// They were started together, and so may have waited for each other.
static void completed_sends_outlive_their_sender(struct rank *self)
{
    enum { SENDS = 10 };
    exercise(self);
    if (self->rank == 1) {
        struct outcome sent = {0};
        for (int send = 0; send < SENDS; send++)
            assert_ok(ofishim_send_start(self->context, 0, 1, NULL, 0, note, &sent, NULL));
        while (sent.calls < SENDS) {
        }
        rank_kill(1);
    }
    for (int send = 0; send < SENDS; send++)
        assert_ok(ofishim_receive(self->context, 1, 1, OFISHIM_EXACT_TAG, NULL, 0, NULL));
    rank_await_death(1);
}

static void a_death_wakes_the_loop(struct rank *self)
{
    struct outcome outcome = {0};
    assert_ok(ofishim_receive_start(self->context, next_rank(self), 9, OFISHIM_EXACT_TAG, NULL, 0,
                                    note, &outcome, NULL));
    rank_barrier(self);
    if (self->rank == 1) rank_kill(1);
    await_calls(self, &outcome, 1);
    assert_status(outcome.status, OFISHIM_ERR_PEER);
}

int main(void)
{
    static const struct rank_case cases[] = {CASE(messages_of_any_length_wake_the_loop),
                                             CASE(an_idle_loop_sleeps),
                                             CASE(one_sided_operations_complete_as_messages_do),
                                             CASE(a_failure_reaches_the_request_and_no_flush)};
    static const struct rank_case deadly[] = {CASE(a_death_wakes_the_loop)};
    static const struct rank_case last_words[] = {CASE(completed_sends_outlive_their_sender)};
    const struct suite suites[] = {
        {2, ONE_HOST | HOSTS, CASES(cases), .seconds = 60},
        {2, ONE_HOST | HOSTS, CASES(cases), .configure = use_no_thread, .seconds = 60},
        {2, HOSTS, CASES(last_words)},
        {2, ONE_HOST, CASES(deadly)},
        {2, ONE_HOST, CASES(deadly), .configure = use_no_thread}};
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
