// What is particular to rails: who carries what, the loss of a rail, and combined fetch-and-adds.
// Ranks 0 and 1 share a host, as do 2 and 3, and 4 and 5. So rank 0 reaches rank 3 through rank 2.
#include "support/data.h"
#include "support/network.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RANKS = 6, ORIGIN = 0, RAIL = 2, TARGET = 3 };

static void force_rails(struct rank *self, ofishim_options *options)
{
    (void)self;
    setenv("OFISHIM_RAILS", " On ", 1);
    options->timeout_ms = short_timeout_ms();
}

static void use(ofishim_window *window, int rank, int64_t value)
{
    put_word(window, rank, 0, value);
    assert_int_equal(get_word(window, rank, 0), value);
}

// TCP's, or on an RDMA device its connected queue pairs.
static int count_connections(void)
{
    int count = 0;
    if (!has_rdma_device()) {
        for (int descriptor = 0; descriptor < 1024; descriptor++) {
            struct tcp_info info;
            socklen_t length = sizeof info;
            count += getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) == 0 &&
                     info.tcpi_state == TCP_ESTABLISHED;
        }
        return count;
    }
    char own[32];
    (void)snprintf(own, sizeof own, " pid %d ", getpid());
    FILE *list = popen("rdma resource show qp type RC state RTS", "r"); // NOLINT(cert-env33-c)
    for (char line[512]; fgets(line, sizeof line, list) != NULL;)
        count += strstr(line, own) != NULL;
    assert_int_equal(pclose(list), 0);
    return count;
}

static void each_rank_connects_once_to_each_other_host(struct rank *self)
{
    static unsigned char data[MIB];
    ofishim_window *window = new_window(self, sizeof data);
    for (int step = 1; step < RANKS; step++) {
        const int other = (self->rank + step) % RANKS;
        assert_ok(ofishim_put(window, other, 0, data, sizeof data, NULL));
        assert_ok(ofishim_get(window, other, 0, data, sizeof data, NULL));
        add_to_word(window, other, 0, 1);
    }
    assert_ok(ofishim_window_free(window));
    assert_int_equal(count_connections(), RANKS / 2 - 1);
}

static void a_rail_serves_mapped_memory_and_passes_on_the_rest(struct rank *self)
{
    enum { ROUNDS = 50 };
    static int64_t own;
    ofishim_window *windows[] = {new_window(self, 8), NULL};
    assert_ok(ofishim_window_create(self->context, NULL, &own, sizeof own, NULL, &windows[1]));
    const char *labels[] = {"batches_served_as_rail", "batches_passed_on"};
    for (size_t kind = 0; kind < 2; kind++) {
        const long before = counter_of(self->context, labels[kind]);
        rank_barrier(self);
        for (int round = 0; self->rank == ORIGIN && round < ROUNDS; round++)
            use(windows[kind], TARGET, round);
        rank_barrier(self);
        const long carried = counter_of(self->context, labels[kind]) - before;
        assert_true(self->rank == RAIL ? carried >= ROUNDS : carried == 0);
        assert_ok(ofishim_window_free(windows[kind]));
    }
}

static void an_idle_stream_outlives_its_rail(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    if (self->rank == ORIGIN) {
        use(window, TARGET, 1);
        assert_ok(ofishim_send(self->context, TARGET, 0, NULL, 0));
        sleep_ms(short_timeout_ms() / 4); // The message is confirmed meanwhile.
        rank_kill(RAIL);
        int64_t word = 0;
        assert_int_not_equal(ofishim_get(window, RAIL, 0, &word, 8, NULL), OFISHIM_OK);
        assert_non_null(strstr(ofishim_last_error(), "peer 2"));
        assert_int_equal(add_to_word(window, TARGET, 0, 1), 1);
        use(window, TARGET, 3);
    }
    rank_await_death(RAIL);
    rank_barrier(self);
}

static void a_rail_that_stops_with_data_is_named(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    if (self->rank == ORIGIN) {
        use(window, TARGET, 1);
        rank_stop(RAIL);
        int64_t word = 0;
        assert_error(ofishim_get(window, TARGET, 0, &word, 8, NULL), OFISHIM_ERR_TIMEOUT,
                     "reached through peer 2 (host2), which has not answered");
        use(window, 5, 2);
        rank_kill(RAIL);
    }
    rank_await_death(RAIL);
    if (self->rank == 1) use(window, TARGET, 4);
    rank_barrier(self);
}

static void a_wait_on_a_healthy_peer_outlives_a_stopped_rail(struct rank *self)
{
    if (self->rank == ORIGIN) {
        rank_stop(RAIL);
        assert_ok(ofishim_receive(self->context, TARGET, 0, OFISHIM_EXACT_TAG, NULL, 0, NULL));
        assert_ok(ofishim_send(self->context, TARGET, 0, NULL, 0));
    }
    if (self->rank == TARGET) {
        sleep_ms(2 * short_timeout_ms());
        assert_ok(ofishim_send(self->context, ORIGIN, 0, NULL, 0));
        assert_ok(ofishim_receive(self->context, ORIGIN, 0, OFISHIM_EXACT_TAG, NULL, 0, NULL));
        rank_kill(RAIL);
    }
    rank_await_death(RAIL);
    rank_barrier(self);
}

// The rail answers every attempt at the lock, which must not pass for a sign of the holder's life.
static void a_stopped_holder_is_named_though_its_rail_answers(struct rank *self)
{
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, 1, &mutexes));
    if (self->rank == TARGET) assert_ok(ofishim_mutex_lock(mutexes, TARGET, 0));
    rank_barrier(self);
    if (self->rank == ORIGIN) {
        rank_stop(TARGET);
        assert_error(ofishim_mutex_lock(mutexes, TARGET, 0), OFISHIM_ERR_TIMEOUT, "peer 3");
        assert_null(strstr(ofishim_last_error(), "reached through"));
        rank_kill(TARGET);
    }
    rank_await_death(TARGET);
    rank_barrier(self);
}

static void stop_now(int signal)
{
    (void)signal;
    (void)raise(SIGSTOP);
}

// The target's source is unreadable, so it stops inside an accumulate, with its own stripe.
static void a_rail_does_not_wait_for_a_stopped_adder(struct rank *self)
{
    const int64_t one = 1;
    ofishim_window *window = new_window(self, 64);
    if (self->rank == TARGET) {
        unsigned char *source = map_memory(64 * KIB);
        assert_int_equal(mprotect(source, 64 * KIB, PROT_NONE), 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_now}, NULL);
        (void)ofishim_accumulate(window, TARGET, 0, source, 64, OFISHIM_INT64, NULL, NULL);
    }
    if (self->rank == ORIGIN) {
        ofishim_status status = OFISHIM_OK;
        while (status == OFISHIM_OK) {
            sleep_ms(10);
            assert_ok(ofishim_accumulate(window, TARGET, 0, &one, 8, OFISHIM_INT64, NULL, NULL));
            status = ofishim_flush_rank(window, TARGET);
        }
        assert_error(status, OFISHIM_ERR_TIMEOUT, "peer 3");
        assert_null(strstr(ofishim_last_error(), "reached through"));
        use(window, RAIL, 1);
        rank_kill(TARGET);
    }
    rank_await_death(TARGET);
    rank_barrier(self);
}

static void combined_adds_give_each_number_once(struct rank *self)
{
    enum { DRAWS = 600, LARGEST_STEP = 3, NUMBERS = RANKS * DRAWS * LARGEST_STEP };
    atomic_uchar *given = self->shared;
    ofishim_window *window = new_window(self, 16);
    // The narrow one wraps on the way.
    const uint32_t start = INT32_MAX - 100;
    if (self->rank == TARGET) put_word(window, TARGET, 8, start);
    assert_ok(ofishim_window_barrier(window));
    for (int draw = 0; draw < DRAWS; draw++) {
        const int step = 1 + (draw + self->rank) % LARGEST_STEP;
        const int64_t wide = add_to_word(window, TARGET, 0, step);
        uint32_t narrow = 0;
        assert_ok(ofishim_fetch_add(window, TARGET, 8, OFISHIM_INT32, step, &narrow, NULL));
        assert_true(wide < NUMBERS && narrow - start < NUMBERS);
        for (int i = 0; i < step; i++) {
            given[wide + i]++;
            given[NUMBERS + (narrow - start) + (uint32_t)i]++;
        }
    }
    assert_ok(ofishim_window_barrier(window));
    const size_t total = (size_t)RANKS * DRAWS * 2;
    assert_int_equal(get_word(window, TARGET, 0), total);
    assert_true(is_filled_with((const void *)given, total, 1) &&
                is_filled_with((const void *)(given + NUMBERS), total, 1));
    assert_ok(ofishim_window_free(window));
}

static void an_add_stays_behind_its_callers_writes(struct rank *self)
{
    enum { ROUNDS = 300 };
    const int64_t bit = INT64_C(1) << (32 + self->rank);
    ofishim_window *window = new_window(self, 8);
    for (int round = 0; round < ROUNDS; round++) {
        assert_ok(ofishim_accumulate_op(window, TARGET, 0, &bit, 8, OFISHIM_INT64,
                                        OFISHIM_OP_BIT_XOR, NULL));
        for (int again = 0; again < 2; again++)
            assert_int_equal(add_to_word(window, TARGET, 0, 1) & bit, round % 2 == 0 ? bit : 0);
    }
    assert_ok(ofishim_window_free(window));
}

// Rank 0 dies while it leads, with its request at a rail that has stopped.
static void a_leader_that_dies_leaves_its_lane(struct rank *self)
{
    atomic_int *ready = self->shared;
    ofishim_window *window = new_window(self, 8);
    if (self->rank == 1) {
        rank_stop(RAIL);
        *ready = 1;
        sleep_ms(100);
        rank_kill(ORIGIN);
        for (int64_t number = 0; number < 100; number++)
            assert_int_equal(add_to_word(window, TARGET, 0, 1), number);
        rank_kill(RAIL);
    }
    while (self->rank == ORIGIN && *ready == 0) sleep_ms(1);
    if (self->rank == ORIGIN) add_to_word(window, TARGET, 0, 1);
    rank_await_death(RAIL);
    rank_barrier(self);
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(each_rank_connects_once_to_each_other_host),
        CASE(a_rail_serves_mapped_memory_and_passes_on_the_rest),
        CASE(combined_adds_give_each_number_once),
        CASE(an_add_stays_behind_its_callers_writes),
        CASE(an_idle_stream_outlives_its_rail),
        CASE(a_rail_that_stops_with_data_is_named),
        CASE(a_wait_on_a_healthy_peer_outlives_a_stopped_rail),
        CASE(a_stopped_holder_is_named_though_its_rail_answers),
        CASE(a_rail_does_not_wait_for_a_stopped_adder),
        CASE(a_leader_that_dies_leaves_its_lane),
    };
    const struct suite suite = {RANKS, MIXED, CASES(cases), .configure = force_rails};
    preload_libfabric();
    return run_suites(&suite, 1);
}
