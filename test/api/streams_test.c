// How operations share or divide the stream between two hosts.
#include "support/data.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

// Each part of it is several pieces, and the last of both is short.
enum { LONG_PUT = 30 * MIB + 12345, AFTER = 32 * MIB };

static ofishim_ticket start_long_put(ofishim_window *window, unsigned char *source)
{
    ofishim_ticket ticket = OFISHIM_TICKET_DONE;
    fill_pattern(source, LONG_PUT, 5);
    assert_ok(ofishim_put(window, 1, 3, source, LONG_PUT, &ticket));
    return ticket;
}

static void a_long_put_waits_for_nobody_and_ends_before_its_fence(struct rank *self)
{
    ofishim_window *window = new_window(self, AFTER + 8);
    unsigned char *source = malloc(LONG_PUT);
    if (self->rank == 0) {
        assert_int_equal(get_word(window, 1, 0), 0);
        rank_stop(1);
        const ofishim_ticket ticket = start_long_put(window, source);
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
        assert_ok(ofishim_fence(window, 1));
        put_word(window, 1, AFTER, 1);
        assert_ok(ofishim_wait(self->context, ticket));
    } else {
        const unsigned char *base = ofishim_window_base(window);
        assert_ok(ofishim_wait_word(self->context, (const uint64_t *)(base + AFTER), OFISHIM_EQUAL,
                                    1, 0, OFISHIM_FOREVER, NULL));
        assert_true(is_filled_with(base, 3, 0) && has_pattern(base + 3, LONG_PUT, 5));
        assert_true(is_filled_with(base + 3 + LONG_PUT, AFTER - 3 - LONG_PUT, 0));
    }
    assert_ok(ofishim_window_free(window));
    free(source);
}

static void a_long_put_goes_on_while_its_caller_is_away(struct rank *self)
{
    ofishim_window *window = new_window(self, AFTER);
    unsigned char *source = malloc(LONG_PUT);
    if (self->rank == 0) start_long_put(window, source);
    for (int tries = 0; self->rank == 1; tries++, sleep_ms(20)) {
        assert_ok(ofishim_get(window, 1, 3, source, LONG_PUT, NULL));
        if (has_pattern(source, LONG_PUT, 5)) break;
        assert_in_range(tries, 0, 500);
    }
    rank_barrier(self);
    assert_ok(ofishim_window_free(window));
    free(source);
}

static void a_long_put_to_a_peer_that_dies_fails(struct rank *self)
{
    static unsigned char source[LONG_PUT]; // The provider may keep it after a timeout.
    ofishim_window *window = new_window(self, AFTER);
    if (self->rank == 1) sleep_ms(60000);
    assert_int_equal(get_word(window, 1, 0), 0);
    rank_stop(1);
    const ofishim_ticket ticket = start_long_put(window, source);
    rank_kill(1);
    const ofishim_status status = ofishim_wait(self->context, ticket);
    assert_error(status, status == OFISHIM_ERR_TIMEOUT ? status : OFISHIM_ERR_PEER, "peer 1");
}

static void a_context_is_abandoned_in_a_long_put(struct rank *self)
{
    ofishim_window *window = new_window(self, AFTER);
    if (self->rank == 0) {
        unsigned char *source = malloc(LONG_PUT);
        start_long_put(window, source);
        ofishim_abandon(self->context);
        self->context = NULL;
        free(source);
    }
    rank_barrier(self);
    if (self->rank == 0) return;
    assert_int_not_equal(ofishim_window_barrier(window), OFISHIM_OK);
    ofishim_abandon(self->context);
    self->context = NULL;
}

// A round in which this rank is held up sends the get by itself.
static void a_get_under_a_lock_travels_with_the_release(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    ofishim_rwlocks *locks = NULL;
    assert_ok(ofishim_rwlocks_create(self->context, NULL, 1, &locks));
    long fewest = 99;
    for (int64_t round = 1; self->rank == 0 && round <= 50; round++) {
        put_word(window, 1, 0, round);
        assert_ok(ofishim_flush_rank(window, 1));
        const long before = counter_of(self->context, "batches_sent");
        int64_t found = 0;
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        assert_ok(ofishim_rwlock_lock(locks, 1, 0, OFISHIM_LOCK_SHARED));
        assert_ok(ofishim_get(window, 1, 0, &found, sizeof found, &ticket));
        assert_ok(ofishim_fence(window, 1));
        assert_ok(ofishim_rwlock_unlock(locks, 1, 0));
        assert_ok(ofishim_flush_rank(window, 1));
        assert_int_equal(found, round);
        const long sent = counter_of(self->context, "batches_sent") - before;
        if (sent < fewest) fewest = sent;
    }
    if (self->rank == 0) assert_int_equal(fewest, 2);
    assert_ok(ofishim_rwlocks_free(locks));
    assert_ok(ofishim_window_free(window));
}

static void a_get_after_the_release_leaves_at_once(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    ofishim_rwlocks *locks = NULL;
    assert_ok(ofishim_rwlocks_create(self->context, NULL, 1, &locks));
    if (self->rank == 0) {
        assert_ok(ofishim_rwlock_lock(locks, 1, 0, OFISHIM_LOCK_EXCLUSIVE));
        put_word(window, 1, 0, 7);
        assert_ok(ofishim_rwlock_unlock(locks, 1, 0));
        assert_ok(ofishim_flush_rank(window, 1));
        const long before = counter_of(self->context, "batches_sent");
        int64_t found = 0;
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        assert_ok(ofishim_get(window, 1, 0, &found, sizeof found, &ticket));
        assert_true(counter_of(self->context, "batches_sent") > before);
        assert_ok(ofishim_wait(self->context, ticket));
        assert_int_equal(found, 7);
    }
    assert_ok(ofishim_rwlocks_free(locks));
    assert_ok(ofishim_window_free(window));
}

static void a_flush_after_gets_waits_for_no_release(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    ofishim_rwlocks *locks = NULL;
    assert_ok(ofishim_rwlocks_create(self->context, NULL, 1, &locks));
    if (self->rank == 0) {
        put_word(window, 1, 0, 7);
        assert_ok(ofishim_flush_rank(window, 1));
        assert_ok(ofishim_rwlock_lock(locks, 1, 0, OFISHIM_LOCK_SHARED));
        assert_int_equal(get_word(window, 1, 0), 7);
        rank_stop(1);
        assert_ok(ofishim_rwlock_unlock(locks, 1, 0));
        assert_ok(ofishim_flush_rank(window, 1));
        assert_ok(ofishim_flush_window(window));
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
    }
    rank_barrier(self);
    assert_ok(ofishim_rwlock_lock(locks, 1, 0, OFISHIM_LOCK_EXCLUSIVE));
    assert_ok(ofishim_rwlock_unlock(locks, 1, 0));
    assert_ok(ofishim_rwlocks_free(locks));
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(a_long_put_waits_for_nobody_and_ends_before_its_fence),
        CASE(a_long_put_goes_on_while_its_caller_is_away),
        CASE(a_get_under_a_lock_travels_with_the_release),
        CASE(a_flush_after_gets_waits_for_no_release),
        CASE(a_get_after_the_release_leaves_at_once)};
    static const struct rank_case deaths[] = {CASE(a_long_put_to_a_peer_that_dies_fails),
                                              CASE(a_context_is_abandoned_in_a_long_put)};
    const struct suite suites[] = {{2, HOSTS, CASES(cases)},
                                   {2, HOSTS, CASES(deaths), .configure = shorten_timeout}};
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
