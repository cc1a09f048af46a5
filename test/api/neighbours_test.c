// Contexts without a group, on one host, which become neighbours by their addresses. Each adds the
// others in the order of their ranks.
#include "support/data.h"
#include "support/process.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { RANKS = 3, GUEST_PLACES = 256 };

static ofishim_address *address_of(const struct rank *self, int rank)
{
    return (ofishim_address *)self->shared + rank;
}

static void open_alone(struct rank *self, ofishim_switch shared_memory)
{
    const ofishim_options options = {.struct_size = sizeof options, .shared_memory = shared_memory};
    ofishim_abandon(self->context);
    assert_ok(ofishim_open(&options, &self->context));
    assert_ok(ofishim_get_address(self->context, address_of(self, self->rank)));
    rank_barrier(self);
}

static int add(const struct rank *self, int rank)
{
    int peer = -1;
    assert_ok(ofishim_peer_add(self->context, address_of(self, rank), &peer));
    return peer;
}

static ofishim_team *team_of_all(const struct rank *self)
{
    int peers[RANKS];
    for (int rank = 0; rank < RANKS; rank++) peers[rank] = add(self, rank);
    const ofishim_team_options options = {
        .struct_size = sizeof options, .peers = peers, .peer_count = RANKS};
    ofishim_team *team = NULL;
    assert_ok(ofishim_team_create(self->context, &options, &team));
    return team;
}

// Only the sender adds the other, and a connection would take a descriptor at each end.
static void messages_need_no_connection(struct rank *self)
{
    static unsigned char bytes[MIB];
    open_alone(self, OFISHIM_SWITCH_DEFAULT);
    const int before = count_descriptors();
    for (size_t length = 0; length <= MIB; length = 5 * length + 1) {
        ofishim_envelope envelope = {.struct_size = sizeof envelope};
        if (self->rank == 1) {
            fill_pattern(bytes, length, length);
            assert_ok(ofishim_send(self->context, add(self, 0), 1, bytes, length));
            memset(bytes, 0, length);
        }
        if (self->rank > 1) continue;
        assert_ok(ofishim_receive(self->context, OFISHIM_ANY_PEER, 1, OFISHIM_EXACT_TAG, bytes,
                                  sizeof bytes, &envelope));
        assert_true(envelope.length == length && has_pattern(bytes, length, length));
        if (self->rank == 0)
            assert_ok(ofishim_send(self->context, envelope.peer, 1, bytes, length));
    }
    // A tick takes one for a moment.
    for (int waited = 0; count_descriptors() != before && waited < SLACK_MS; waited++) sleep_ms(1);
    assert_int_equal(count_descriptors(), before);
    rank_barrier(self);
}

// The last rank has shared memory or not, as the argument says.
static void windows_are_mapped_and_sums_are_atomic(struct rank *self)
{
    enum { ADDITIONS = 2000, WORDS = 512 };
    const bool all_share = self->argument == NULL;
    const bool shares = all_share || self->rank != RANKS - 1;
    open_alone(self, shares ? OFISHIM_SWITCH_ON : OFISHIM_SWITCH_OFF);
    ofishim_team *team = team_of_all(self);
    const ofishim_group group = ofishim_team_group(team);
    ofishim_window *window = NULL;
    int64_t words[WORDS];
    assert_ok(ofishim_window_allocate(self->context, &group, sizeof words, NULL, &window));
    assert_int_equal(part_of(window, 0).local != NULL, shares);
    for (size_t i = 0; i < WORDS; i++) words[i] = 1;
    for (int i = 0; i < ADDITIONS; i++)
        assert_ok(ofishim_accumulate(window, 0, 0, words, sizeof words, OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_team_sync(team));
    assert_ok(ofishim_get(window, 0, 0, words, sizeof words, NULL));
    for (size_t i = 0; i < WORDS; i++) assert_int_equal(words[i], RANKS * ADDITIONS);
    assert_ok(ofishim_window_free(window));
    ofishim_team_free(team);
    rank_barrier(self);
}

static void a_dead_neighbour_is_named_and_its_last_message_is_kept(struct rank *self)
{
    open_alone(self, OFISHIM_SWITCH_DEFAULT);
    ofishim_team *team = team_of_all(self);
    const ofishim_group group = ofishim_team_group(team);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, &group, 8, NULL, &window));
    rank_barrier(self);
    if (self->rank == 1) {
        assert_ok(ofishim_send(self->context, add(self, 0), 1, "last", 5));
        rank_kill(1);
    }
    rank_await_death(1);
    if (self->rank != 0) return;
    ofishim_peer_event event = {.struct_size = sizeof event};
    while (event.change != OFISHIM_PEER_LOST)
        assert_ok(ofishim_peer_next_event(self->context, SLACK_MS, &event));
    assert_int_equal(event.peer, add(self, 1));
    char text[5];
    assert_ok(ofishim_receive(self->context, event.peer, 1, OFISHIM_EXACT_TAG, text, 5, NULL));
    assert_string_equal(text, "last");
    sleep_ms(600); // Its memory would be unmapped by now, but for the window.
    assert_error(ofishim_put(window, 1, 0, text, 5, NULL), OFISHIM_ERR_PEER, "has died");
    // A process without a group has no rank to name.
    assert_null(strstr(ofishim_last_error(), "on rank"));
    assert_error(ofishim_team_barrier(team), OFISHIM_ERR_PEER, "ofishim_team_barrier: ");
    assert_error(ofishim_send(self->context, event.peer, 1, "", 1), OFISHIM_ERR_PEER,
                 "ofishim_send: ");
}

// More clients come and go than there are places for, and none needs a connection.
static void the_places_of_departed_neighbours_are_used_again(struct rank *self)
{
    enum { AT_ONCE = GUEST_PLACES / 2 + 10 };
    open_alone(self, OFISHIM_SWITCH_DEFAULT);
    const int mappings = count_mappings();
    const int shared = count_shared_mappings();
    assert_int_not_equal(shared, 0);
    for (int round = 0; round < 2; round++) {
        for (int client = 0; self->rank == 1 && client < AT_ONCE; client++) {
            ofishim_context *context = NULL;
            int server = -1;
            assert_ok(ofishim_open(NULL, &context));
            assert_ok(ofishim_peer_add(context, address_of(self, 0), &server));
            assert_ok(ofishim_send(context, server, 1, NULL, 0));
            assert_int_equal(counter_of(context, "neighbours"), 1);
            assert_ok(ofishim_close(context));
        }
        for (int client = 0; self->rank == 0 && client < AT_ONCE; client++)
            assert_ok(ofishim_receive(self->context, OFISHIM_ANY_PEER, 1, OFISHIM_EXACT_TAG, NULL,
                                      0, NULL));
        rank_barrier(self);
        for (int waited = 0; self->rank == 0 && counter_of(self->context, "neighbours") != 0;
             waited++) {
            assert_true(waited < SLACK_MS);
            sleep_ms(1);
        }
        rank_barrier(self);
    }
    if (self->rank != 0) return;
    assert_in_range(count_shared_mappings(), 0, shared + 4);
    if (!is_sanitized()) assert_in_range(count_mappings(), 0, mappings + 20);
}

// The removal needs no word from the stopped peer, whose replies have acknowledged everything.
static void a_reply_acknowledges_its_request(struct rank *self)
{
    open_alone(self, OFISHIM_SWITCH_DEFAULT);
    for (int round = 0; self->rank < 2 && round < 3; round++) {
        const int other = add(self, 1 - self->rank);
        if (self->rank == 1) assert_ok(ofishim_send(self->context, other, 1, NULL, 0));
        assert_ok(ofishim_receive(self->context, other, 1, OFISHIM_EXACT_TAG, NULL, 0, NULL));
        if (self->rank == 0) assert_ok(ofishim_send(self->context, other, 1, NULL, 0));
    }
    if (self->rank == 1) {
        rank_stop(0);
        assert_ok(ofishim_peer_remove(self->context, add(self, 0)));
        assert_int_equal(kill(rank_pid(0), SIGCONT), 0);
    }
    rank_barrier(self);
}

// The receiver gives back credit, which the sender never takes.
static void one_that_only_received_closes_cleanly(struct rank *self)
{
    enum { MESSAGES = 300 };
    static char bytes[2000];
    open_alone(self, OFISHIM_SWITCH_DEFAULT);
    const int other = self->rank < 2 ? add(self, 1 - self->rank) : -1;
    for (int i = 0; i < MESSAGES && self->rank == 1; i++)
        assert_ok(ofishim_send(self->context, other, 1, bytes, sizeof bytes));
    if (self->rank == 1) assert_ok(ofishim_peer_remove(self->context, other));
    rank_barrier(self);
    if (self->rank != 0) return;
    rank_stop(1);
    for (int i = 0; i < MESSAGES; i++)
        assert_ok(
            ofishim_receive(self->context, other, 1, OFISHIM_EXACT_TAG, bytes, sizeof bytes, NULL));
    assert_ok(ofishim_progress(self->context));
    rank_kill(1);
    assert_ok(ofishim_close(self->context));
    self->context = NULL;
}

// The sends of a run take no lock, and their requests outlive the peer.
static void a_run_of_sends_ends_at_a_removal(struct rank *self)
{
    enum { RUN = 5 };
    open_alone(self, OFISHIM_SWITCH_DEFAULT);
    const int other = self->rank < 2 ? add(self, 1 - self->rank) : -1;
    for (int round = 0; round < 3 && self->rank == 0; round++) {
        ofishim_request *requests[RUN];
        for (int i = 0; i < RUN; i++)
            assert_ok(
                ofishim_send_start(self->context, other, 1, NULL, 0, NULL, NULL, &requests[i]));
        assert_ok(ofishim_peer_remove(self->context, other));
        assert_error(ofishim_send(self->context, other, 1, NULL, 0), OFISHIM_ERR_PEER, "removed");
        for (int i = 0; i < RUN; i++) assert_ok(ofishim_request_wait(requests[i], NULL));
        assert_int_equal(add(self, 1), other);
    }
    for (int i = 0; i < 3 * RUN && self->rank == 1; i++)
        assert_ok(ofishim_receive(self->context, other, 1, OFISHIM_EXACT_TAG, NULL, 0, NULL));
    rank_barrier(self);
}

static void a_stopped_process_is_reached_through_the_provider(struct rank *self)
{
    open_alone(self, OFISHIM_SWITCH_DEFAULT);
    if (self->rank == 1) {
        rank_stop(0);
        const int peer = add(self, 0);
        assert_int_equal(kill(rank_pid(0), SIGCONT), 0);
        assert_int_equal(counter_of(self->context, "neighbours"), 0);
        assert_ok(ofishim_send(self->context, peer, 1, NULL, 0));
        assert_ok(ofishim_receive(self->context, peer, 2, OFISHIM_EXACT_TAG, NULL, 0, NULL));
    } else if (self->rank == 0) {
        ofishim_envelope from = {.struct_size = sizeof from};
        assert_ok(
            ofishim_receive(self->context, OFISHIM_ANY_PEER, 1, OFISHIM_EXACT_TAG, NULL, 0, &from));
        assert_ok(ofishim_send(self->context, from.peer, 2, NULL, 0));
    }
    rank_barrier(self);
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(messages_need_no_connection),
        CASE(windows_are_mapped_and_sums_are_atomic),
        {"one_that_shares_nothing_still_adds_atomically", windows_are_mapped_and_sums_are_atomic,
         ""},
        CASE(the_places_of_departed_neighbours_are_used_again),
        CASE(a_reply_acknowledges_its_request),
        CASE(a_run_of_sends_ends_at_a_removal),
        CASE(one_that_only_received_closes_cleanly),
        CASE(a_stopped_process_is_reached_through_the_provider),
        CASE(a_dead_neighbour_is_named_and_its_last_message_is_kept)};
    const struct suite suite = {RANKS, ONE_HOST, CASES(cases), .no_context = true};
    preload_libfabric();
    return run_suites(&suite, 1);
}
