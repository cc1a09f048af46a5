// Contexts without a group, which meet by address. Rank 0 offers a word, and the others come to it.
#include "support/data.h"
#include "support/process.h"

#include <stdlib.h>
#include <string.h>

struct offer {
    ofishim_address address;
    ofishim_key key;
};

struct visit {
    ofishim_window *space;
    int peer;
    uint64_t address;
};

static int64_t word;

// As a case's argument: it waits for a timeout to expire.
static const bool impatient = true;

static void open_alone(struct rank *self)
{
    const ofishim_options options = {.struct_size = sizeof options,
                                     .timeout_ms =
                                         self->argument == &impatient ? short_timeout_ms() : 0};
    ofishim_abandon(self->context);
    assert_ok(ofishim_open(&options, &self->context));
}

static void make_offer(struct rank *self, struct offer *offer)
{
    ofishim_region *region = NULL;
    word = 0;
    assert_ok(ofishim_region_register(self->context, &word, sizeof word, NULL, &region));
    assert_ok(ofishim_region_export(region, &offer->key));
    assert_ok(ofishim_get_address(self->context, &offer->address));
}

static const struct offer *begin(struct rank *self)
{
    open_alone(self);
    if (self->rank == 0) make_offer(self, self->shared);
    rank_barrier(self);
    return self->shared;
}

static struct visit take_offer(struct rank *self, const struct offer *offer)
{
    struct visit visit = {ofishim_address_space(self->context), -1, 0};
    ofishim_key_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_peer_add(self->context, &offer->address, &visit.peer));
    assert_ok(ofishim_key_import(self->context, &offer->key, &info));
    assert_int_equal(info.peer, visit.peer);
    visit.address = info.address;
    return visit;
}

static ofishim_status try_adding(struct visit visit)
{
    int64_t previous = 0;
    return ofishim_fetch_add(visit.space, visit.peer, visit.address, OFISHIM_INT64, 1, &previous,
                             NULL);
}

static void assert_unreachable(struct visit visit)
{
    const double start = now_seconds();
    const ofishim_status status = try_adding(visit);
    assert_error(status, status == OFISHIM_ERR_TIMEOUT ? status : OFISHIM_ERR_PEER, "peer 1");
    assert_true(now_seconds() - start < (short_timeout_ms() + timeout_slack_ms()) / 1000.0);
}

static void peers_join_leave_and_return(struct rank *self)
{
    const struct offer *offer = begin(self);
    if (self->rank != 0) {
        assert_status(ofishim_key_import(self->context, &offer->key, NULL), OFISHIM_ERR_PEER);
    }
    const struct visit visit = take_offer(self, offer);
    assert_int_equal(visit.peer, self->rank == 0 ? 0 : 1);
    assert_ok(try_adding(visit));
    for (int round = 0; self->rank != 0 && round < 3; round++) {
        assert_int_equal(take_offer(self, offer).peer, visit.peer);
        const int64_t one = 1;
        assert_ok(ofishim_accumulate(visit.space, visit.peer, visit.address, &one, 8, OFISHIM_INT64,
                                     NULL, NULL));
        assert_ok(ofishim_peer_remove(self->context, visit.peer));
        assert_status(try_adding(visit), OFISHIM_ERR_PEER);
        int again = -1;
        assert_ok(ofishim_peer_add(self->context, &offer->address, &again));
        assert_int_equal(again, visit.peer);
        assert_status(try_adding(visit), OFISHIM_ERR_RANGE);
    }
    rank_barrier(self);
    if (self->rank != 0) return;
    assert_int_equal(get_word(visit.space, 0, visit.address), self->size + 3 * (self->size - 1));
    ofishim_peer_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_peer_get_info(self->context, self->size - 1, &info));
    assert_int_equal(info.host, -1);
}

static ofishim_request *start_receive(struct rank *self, int peer, uint64_t tag)
{
    ofishim_request *request = NULL;
    assert_ok(ofishim_receive_start(self->context, peer, tag, OFISHIM_EXACT_TAG, NULL, 0, NULL,
                                    NULL, &request));
    return request;
}

static void removal_ends_messages_until_the_peer_writes_again(struct rank *self)
{
    const struct offer *offer = begin(self);
    ofishim_context *context = self->context;
    if (self->rank == 1) {
        const int host = take_offer(self, offer).peer;
        assert_ok(ofishim_send(context, host, 1, NULL, 0));
        assert_ok(ofishim_send(context, host, 2, NULL, 0));
    } else if (self->rank == 0) {
        assert_ok(ofishim_request_wait(start_receive(self, OFISHIM_ANY_PEER, 2), NULL));
        ofishim_request *waiting = start_receive(self, 1, 3);
        assert_ok(ofishim_peer_remove(context, 1));
        assert_error(ofishim_request_test(waiting, NULL), OFISHIM_ERR_PEER, "was removed");
        assert_status(ofishim_probe(context, OFISHIM_ANY_PEER, 0, OFISHIM_ANY_TAG, NULL),
                      OFISHIM_AGAIN);
    }
    rank_barrier(self);
    if (self->rank == 1) {
        assert_ok(ofishim_send(context, 1, 4, NULL, 0));
        assert_ok(ofishim_request_wait(start_receive(self, 1, 5), NULL));
        assert_error(ofishim_receive(context, 1, 7, OFISHIM_EXACT_TAG, NULL, 0, NULL),
                     OFISHIM_ERR_PEER, "removed this rank");
    } else if (self->rank == 0) {
        assert_ok(ofishim_request_wait(start_receive(self, OFISHIM_ANY_PEER, 4), NULL));
        assert_ok(ofishim_send(context, 1, 5, NULL, 0));
        static char text[1 << 20];
        ofishim_request *unmatched = NULL;
        assert_ok(ofishim_send_start(context, 1, 6, &(struct iovec){text, sizeof text}, 1, NULL,
                                     NULL, &unmatched));
        assert_ok(ofishim_peer_remove(context, 1));
        assert_error(ofishim_request_test(unmatched, NULL), OFISHIM_ERR_PEER, "long message");
    }
    rank_barrier(self);
}

// A departed client keeps its number, its address and the cause, since those can still be asked
// for. TEST_CLIENTS chooses how many come and go.
static void a_server_keeps_little_of_departed_clients(struct rank *self)
{
    enum { WARM_UP = 20, BYTES_FOR_EACH = 256 };
    const char *wanted = getenv("TEST_CLIENTS");
    const size_t clients = wanted != NULL ? strtoul(wanted, NULL, 10) : 200;
    const struct offer *offer = begin(self);
    size_t before = 0;
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; self->rank == 1 && i < (round == 0 ? WARM_UP : clients); i++) {
            assert_ok(try_adding(take_offer(self, offer)));
            assert_ok(ofishim_send(self->context, 1, 1, NULL, 0));
            rank_close(self);
            open_alone(self);
        }
        for (size_t i = 0; self->rank == 0 && i < (round == 0 ? WARM_UP : clients); i++)
            assert_ok(ofishim_request_wait(start_receive(self, OFISHIM_ANY_PEER, 1), NULL));
        rank_barrier(self);
        if (round == 0 && self->rank == 0) before = heap_in_use();
        rank_barrier(self);
    }
    if (self->rank != 0) return;
    assert_int_equal(word, WARM_UP + clients);
    // The TCP providers of libfabric 1 never free the fi_info of a connection.
    const size_t leaked = info_of(self->context).library_version >> 16 == 1 ? 800 : 0;
    const size_t allowed = before + clients * (BYTES_FOR_EACH + leaked) + 96 * KIB;
    for (int waited = 0; heap_in_use() > allowed && waited < SLACK_MS; waited++) sleep_ms(1);
    print_message("# %zd bytes for %zu clients\n", (ssize_t)(heap_in_use() - before), clients);
    assert_in_range(heap_in_use(), 0, allowed);
    ofishim_peer_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_peer_get_info(self->context, 1, &info));
    assert_int_equal(info.status, OFISHIM_ERR_PEER);
}

static void strangers_make_a_window_together(struct rank *self)
{
    open_alone(self);
    ofishim_window *window = NULL;
    assert_error(ofishim_window_allocate(self->context, &self->group, 8, NULL, &window),
                 OFISHIM_ERR_ARGUMENT, "peer");
    ofishim_address *addresses = self->shared;
    assert_ok(ofishim_get_address(self->context, &addresses[self->rank]));
    rank_barrier(self);
    for (int rank = self->size, peer = 0; rank-- > 0;) {
        assert_ok(ofishim_peer_add(self->context, &addresses[rank], &peer));
    }
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_window_allocate(self->context, &self->group, 8, NULL, &window));
    assert_ok(ofishim_mutexes_create(self->context, &self->group, 1, &mutexes));
    for (int round = 0; round < 10; round++) {
        assert_ok(ofishim_mutex_lock(mutexes, 1, 0));
        put_word(window, 2, 0, get_word(window, 2, 0) + 1);
        assert_ok(ofishim_mutex_unlock(mutexes, 1, 0));
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 2, 0), 10 * self->size);
    assert_ok(ofishim_mutexes_free(mutexes));
    assert_ok(ofishim_window_free(window));
}

// Rank 1 has met the old context; rank 2 comes when nobody listens there any more.
static void an_address_where_nobody_listens_is_an_error(struct rank *self)
{
    const struct offer *offer = begin(self);
    struct offer *successor = (struct offer *)self->shared + 1;
    const struct visit visit = take_offer(self, offer);
    if (self->rank == 1) assert_ok(try_adding(visit));
    rank_barrier(self);
    if (self->rank == 0) {
        open_alone(self);
        make_offer(self, successor);
    }
    rank_barrier(self);
    if (self->rank == 0) return;
    assert_unreachable(visit);
    ofishim_peer_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_peer_get_info(self->context, visit.peer, &info));
    assert_int_not_equal(info.status, OFISHIM_OK);
    assert_ok(try_adding(take_offer(self, successor)));
}

static void a_closed_group_admits_nobody(struct rank *self)
{
    const struct offer *offer = begin(self);
    const ofishim_options options = rank_options(self);
    ofishim_context *closed = NULL;
    int peer = -1;
    assert_ok(ofishim_open(&options, &closed));
    assert_status(ofishim_peer_add(closed, &offer->address, &peer), OFISHIM_ERR_UNSUPPORTED);
    assert_status(ofishim_key_import(closed, &offer->key, NULL), OFISHIM_ERR_PEER);
    assert_ok(ofishim_close(closed));
}

static ofishim_peer_event next_event(struct rank *self, ofishim_peer_change expected)
{
    ofishim_peer_event event = {.struct_size = sizeof event};
    assert_ok(ofishim_peer_next_event(self->context, SLACK_MS, &event));
    assert_int_equal(event.change, expected);
    return event;
}

static void joins_and_a_silent_loss_are_events(struct rank *self)
{
    const struct offer *offer = begin(self);
    if (self->rank != 0) {
        const struct visit visit = take_offer(self, offer);
        add_to_word(visit.space, visit.peer, visit.address, 1);
    }
    rank_barrier(self);
    if (self->rank == 0) {
        for (int peer = 1; peer <= 2; peer++) {
            assert_int_equal(next_event(self, OFISHIM_PEER_JOINED).peer, peer);
            assert_ok(ofishim_peer_monitor(self->context, peer));
        }
        ofishim_peer_event event = {.struct_size = sizeof event};
        assert_status(ofishim_peer_next_event(self->context, 1, &event), OFISHIM_AGAIN);
        rank_stop(2);
        assert_non_null(strstr(next_event(self, OFISHIM_PEER_LOST).cause, "has not answered"));
        assert_status(ofishim_peer_next_event(self->context, 0, &event), OFISHIM_AGAIN);
        rank_kill(2);
    }
    rank_await_death(2);
}

static void bad_addresses_are_refused(struct rank *self)
{
    open_alone(self);
    ofishim_address addresses[3] = {{{0}}};
    fill_pattern(&addresses[1], sizeof addresses[1], 1);
    assert_ok(ofishim_address_parse("127.0.0.1:7000", &addresses[2])); // It has no token.
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        int peer = -1;
        assert_error(ofishim_peer_add(self->context, &addresses[i], &peer), OFISHIM_ERR_ARGUMENT,
                     "address");
    }
    assert_status(ofishim_peer_remove(self->context, 1), OFISHIM_ERR_ARGUMENT);
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(peers_join_leave_and_return),
        CASE(removal_ends_messages_until_the_peer_writes_again),
        CASE(a_server_keeps_little_of_departed_clients),
        CASE(strangers_make_a_window_together),
        {"an_address_where_nobody_listens_is_an_error", an_address_where_nobody_listens_is_an_error,
         &impatient},
        CASE(a_closed_group_admits_nobody),
        CASE(bad_addresses_are_refused),
        {"joins_and_a_silent_loss_are_events", joins_and_a_silent_loss_are_events, &impatient},
    };
    const struct suite suite = {.ranks = 3, .placements = MIXED, CASES(cases), .no_context = true};
    preload_libfabric();
    return run_suites(&suite, 1);
}
