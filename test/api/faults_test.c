// Peers that die, pause or drop off the network. The last rank is the one that fails.
#include "support/data.h"
#include "support/network.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { RANKS = 4, VICTIM = 3, BYTES = 1 << 20 };

static void assert_blames(ofishim_status status, const char *peer, double since)
{
    assert_error(status, status == OFISHIM_ERR_TIMEOUT ? status : OFISHIM_ERR_PEER, peer);
    assert_in_range((now_seconds() - since) * 1000, 0, short_timeout_ms() + timeout_slack_ms());
}

static void assert_victim_blamed(ofishim_status status, double since)
{
    assert_blames(status, "peer 3", since);
}

// One operation by each route, and a flush.
static ofishim_status use_every_route(struct rank *self, ofishim_window *window, int rank)
{
    static unsigned char buffer[BYTES]; // The provider may keep it after a timeout.
    const ofishim_level narrow = {1000, 8, 64};
    int64_t word = 0;
    ofishim_ticket ticket = 0;
    ofishim_status status = ofishim_put(window, rank, 64, buffer, BYTES - 64, &ticket);
    if (!status) status = ofishim_wait(self->context, ticket);
    if (!status) status = ofishim_put(window, rank, 64, buffer, BYTES - 64, NULL);
    if (!status)
        status = ofishim_accumulate(window, rank, 64, buffer, 65536, OFISHIM_INT64, NULL, NULL);
    if (!status) status = ofishim_get_strided(window, rank, 64, buffer, 8, &narrow, 1, NULL);
    if (!status) status = ofishim_get(window, rank, 64, buffer, BYTES - 64, NULL);
    if (!status) status = ofishim_fetch_add(window, rank, 8, OFISHIM_INT64, 1, &word, NULL);
    if (!status) status = ofishim_flush_peer(self->context, rank);
    return status;
}

static void assert_survivors_work(struct rank *self, ofishim_window *window)
{
    const int rank = (self->rank + 1) % VICTIM;
    assert_ok(use_every_route(self, window, rank));
    put_word(window, rank, 0, 100 + self->rank);
    assert_int_equal(get_word(window, rank, 0), 100 + self->rank);
}

static void a_peer_killed_mid_transfer_is_named(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    if (self->rank != VICTIM) assert_ok(use_every_route(self, window, VICTIM));
    rank_barrier(self);
    const double start = now_seconds();
    if (self->rank == VICTIM) {
        sleep_ms(20);
        rank_kill(VICTIM);
    }
    ofishim_status status = OFISHIM_OK;
    while (status == OFISHIM_OK && now_seconds() - start < 30) {
        status = use_every_route(self, window, VICTIM);
    }
    assert_victim_blamed(status, start);

    ofishim_peer_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_peer_get_info(self->context, VICTIM, &info));
    assert_int_not_equal(info.status, OFISHIM_OK);
    assert_victim_blamed(use_every_route(self, window, VICTIM), now_seconds());
    assert_survivors_work(self, window);
}

static void *kill_soon(void *unused)
{
    (void)unused;
    sleep_ms(30);
    rank_kill(VICTIM);
    return NULL;
}

static void a_sender_killed_mid_transfer_leaves_its_target_usable(struct rank *self)
{
    ofishim_window *window = new_window(self, 32 * MIB);
    if (self->rank == VICTIM) {
        const unsigned char *source = map_memory(31 * MIB);
        assert_ok(use_every_route(self, window, 0));
        pthread_t killer;
        assert_int_equal(pthread_create(&killer, NULL, kill_soon, NULL), 0);
        for (;;) assert_ok(ofishim_put(window, 0, MIB, source, 31 * MIB, NULL));
    }
    rank_await_death(VICTIM);
    assert_survivors_work(self, window);
    const double start = now_seconds();
    assert_victim_blamed(ofishim_window_barrier(window), start);
    assert_survivors_work(self, window);
    rank_barrier(self);
    assert_int_not_equal(ofishim_window_allocate(self->context, NULL, 8, NULL, &window),
                         OFISHIM_OK);
}

static void a_dead_holders_mutex_is_reported_and_set_free(struct rank *self)
{
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, 1, &mutexes));
    atomic_int *told = self->shared;
    if (self->rank == VICTIM) assert_ok(ofishim_mutex_lock(mutexes, 0, 0));
    rank_barrier(self);
    if (self->rank == VICTIM) kill_soon(NULL);

    const double start = now_seconds();
    ofishim_status status = ofishim_mutex_lock(mutexes, 0, 0);
    if (status != OFISHIM_OK) {
        assert_victim_blamed(status, start);
        ++*told;
        assert_ok(ofishim_mutex_lock(mutexes, 0, 0));
    }
    assert_ok(ofishim_mutex_unlock(mutexes, 0, 0));
    rank_barrier(self);
    assert_true(*told > 0);

    // A neighbour's memory outlives it, and works until its death is noticed.
    const double later = now_seconds();
    do {
        status = ofishim_mutex_lock(mutexes, VICTIM, 0);
        if (status == OFISHIM_OK) status = ofishim_mutex_unlock(mutexes, VICTIM, 0);
        sleep_ms(1);
    } while (status == OFISHIM_OK && now_seconds() - later < 30);
    assert_victim_blamed(status, later);
}

static void a_loop_of_tests_for_a_signal_ends(struct rank *self)
{
    rank_barrier(self);
    if (self->rank == VICTIM) kill_soon(NULL);
    const uint64_t word = 0;
    const double start = now_seconds();
    ofishim_status status = OFISHIM_AGAIN;
    while (status == OFISHIM_AGAIN && now_seconds() - start < 30)
        status = ofishim_wait_word(self->context, &word, OFISHIM_EQUAL, 1, VICTIM, 0, NULL);
    assert_victim_blamed(status, start);
}

// The victim reads lock 0 and writes lock 1. Rank 0 wants the first, rank 1 the second, and rank 2
// waits for a signal from it.
static void a_dead_holders_locks_and_signals_are_reported(struct rank *self)
{
    ofishim_rwlocks *locks = NULL;
    assert_ok(ofishim_rwlocks_create(self->context, NULL, 2, &locks));
    if (self->rank == VICTIM) {
        assert_ok(ofishim_rwlock_lock(locks, 2, 0, OFISHIM_LOCK_SHARED));
        assert_ok(ofishim_rwlock_lock(locks, 2, 1, OFISHIM_LOCK_EXCLUSIVE));
    }
    rank_barrier(self);
    if (self->rank == VICTIM) kill_soon(NULL);

    const double start = now_seconds();
    if (self->rank == 2) {
        const uint64_t word = 0;
        assert_victim_blamed(ofishim_wait_word(self->context, &word, OFISHIM_EQUAL, 1, VICTIM,
                                               OFISHIM_FOREVER, NULL),
                             start);
    } else {
        const size_t index = (size_t)self->rank;
        const ofishim_lock_mode mode = index == 0 ? OFISHIM_LOCK_EXCLUSIVE : OFISHIM_LOCK_SHARED;
        assert_victim_blamed(ofishim_rwlock_lock(locks, 2, index, mode), start);
        assert_ok(ofishim_rwlock_try_lock(locks, 2, index, OFISHIM_LOCK_EXCLUSIVE));
    }
    rank_barrier(self);
}

static void die_now(int signal)
{
    (void)signal;
    rank_kill(VICTIM);
}

// The victim's source is unreadable, so it dies inside the accumulate, with the owner's lock.
static void a_neighbour_that_dies_in_an_accumulate_is_reported(struct rank *self)
{
    enum { OWNER = 2 };
    ofishim_window *window = new_window(self, BYTES);
    if (self->rank == VICTIM) {
        unsigned char *source = map_memory(128 * KIB);
        assert_int_equal(mprotect(source + 64 * KIB, 64 * KIB, PROT_NONE), 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = die_now}, NULL);
        (void)ofishim_accumulate(window, OWNER, 0, source + 64 * KIB - 64, 128, OFISHIM_INT64, NULL,
                                 NULL);
        fail();
    }
    rank_await_death(VICTIM);
    atomic_int *told = self->shared;
    int64_t word = 0;
    const double start = now_seconds();
    const ofishim_status status =
        ofishim_fetch_add(window, OWNER, 64, OFISHIM_INT64, 1, &word, NULL);
    if (status != OFISHIM_OK) {
        assert_blames(status, "died", start);
        ++*told;
    }
    rank_barrier(self);
    assert_true(*told > 0);
    assert_survivors_work(self, window);
}

static bool gathering_is_broken;

static int gather_unless_broken(void *user, const void *mine, void *all, size_t length)
{
    const ofishim_group *group = user;
    return gathering_is_broken ? 1 : group->allgather(group->user, mine, all, length);
}

static void a_failed_free_gives_its_memory_to_no_other_window(struct rank *self)
{
    enum { OWNER = 2, NEIGHBOUR = 3 };
    ofishim_window *kept = new_window(self, 64); // Keeps the heap's chunk.
    const ofishim_group group = {sizeof group, self->rank, self->size, gather_unless_broken,
                                 &self->group};
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, &group, 64, NULL, &window));
    ofishim_window *fresh = NULL;
    if (self->rank == OWNER) {
        gathering_is_broken = true;
        assert_status(ofishim_window_free(window), OFISHIM_ERR_ALLGATHER);
        gathering_is_broken = false;
        const ofishim_group alone = rank_subgroup(self, &self->rank, 1, 0);
        assert_ok(ofishim_window_allocate(self->context, &alone, 64, NULL, &fresh));
    }
    rank_barrier(self);
    if (self->rank == NEIGHBOUR) put_word(window, OWNER, 0, -1);
    rank_barrier(self);
    if (self->rank == OWNER) assert_int_equal(get_word(fresh, 0, 0), 0);
    if (self->rank != OWNER) ofishim_window_abandon(window);
    assert_ok(ofishim_window_free(fresh));
    assert_ok(ofishim_window_free(kept));
}

static bool skip_without_nftables(struct rank *self, int percent)
{
    atomic_int *missing = self->shared;
    if (self->rank == VICTIM && !network_drop_packets(percent)) *missing = 1;
    rank_barrier(self);
    if (*missing) rank_skip("nftables is not installed");
    return *missing;
}

static void a_cut_link_is_named_on_both_sides(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    // Rank 1 makes its first contact only after the cut.
    if (self->rank != 1)
        assert_ok(use_every_route(self, window, self->rank == VICTIM ? 0 : VICTIM));
    rank_barrier(self);
    if (skip_without_nftables(self, 100)) return;
    const double start = now_seconds();
    if (self->rank == VICTIM) {
        assert_blames(use_every_route(self, window, 0), "peer 0", start);
        rank_kill(VICTIM);
    } else if (self->rank == 2) {
        put_word(window, VICTIM, 0, 1);
        put_word(window, 0, 16, 1);
        assert_victim_blamed(ofishim_flush_all(self->context), start);
    } else {
        assert_victim_blamed(use_every_route(self, window, VICTIM), start);
    }
    assert_survivors_work(self, window);
}

static void a_rank_that_abandons_is_dead_to_its_peers(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    const double start = now_seconds();
    if (self->rank == VICTIM) {
        ofishim_abandon(self->context);
        self->context = NULL;
    } else {
        assert_victim_blamed(ofishim_window_barrier(window), start);
        assert_survivors_work(self, window);
    }
    rank_barrier(self);
    ofishim_abandon(self->context);
    self->context = NULL;
}

static void closing_after_a_death_returns(struct rank *self)
{
    if (self->rank == VICTIM) rank_kill(VICTIM);
    const double start = now_seconds();
    const ofishim_status status = ofishim_close(self->context);
    self->context = NULL;
    assert_int_not_equal(status, OFISHIM_OK);
    assert_in_range((now_seconds() - start) * 1000, 0, 2 * short_timeout_ms() + timeout_slack_ms());
}

static void a_pause_shorter_than_the_timeout_is_no_error(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    if (self->rank == 0) {
        rank_stop(VICTIM);
        sleep_ms(750);
        assert_int_equal(kill(rank_pid(VICTIM), SIGCONT), 0);
    }
    sleep_ms(20);
    assert_ok(use_every_route(self, window, self->rank == VICTIM ? 0 : VICTIM));
    assert_ok(ofishim_window_free(window));
}

static void waits_that_are_long_by_right_do_not_time_out(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_mutexes_create(self->context, NULL, 1, &mutexes));
    if (self->rank == VICTIM) assert_ok(ofishim_mutex_lock(mutexes, 1, 0));
    rank_barrier(self);
    if (self->rank == VICTIM) sleep_ms(short_timeout_ms() * 4 / 3);
    if (self->rank == 0) assert_ok(ofishim_mutex_lock(mutexes, 1, 0));
    if (self->rank == 0 || self->rank == VICTIM) assert_ok(ofishim_mutex_unlock(mutexes, 1, 0));
    assert_ok(ofishim_window_barrier(window));
    assert_ok(ofishim_mutexes_free(mutexes));
    assert_ok(ofishim_window_free(window));
}

// As when a debugger or a batch system suspends the job: the waiter's own pause is nobody's fault.
static void a_job_that_is_suspended_whole_carries_on(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    atomic_int *resumed = self->shared;
    if (self->rank == 0) {
        sleep_ms(20);
        for (int rank = VICTIM; rank > 0; rank--, sleep_ms(10)) rank_stop(rank);
        sleep_ms(short_timeout_ms() * 4 / 3);
        for (int rank = 1; rank <= VICTIM; rank++, sleep_ms(10)) kill(rank_pid(rank), SIGCONT);
        *resumed = 1;
    }
    while (!*resumed) {
        if (self->rank == 1) assert_ok(use_every_route(self, window, VICTIM));
        sleep_ms(1);
    }
    assert_ok(ofishim_window_free(window));
}

static void signal_ranks_from(int first, const struct rank *self, int signal)
{
    for (int rank = first; rank < self->size; rank++) {
        if (signal == SIGSTOP) {
            rank_stop(rank);
        } else {
            assert_int_equal(kill(rank_pid(rank), signal), 0);
        }
    }
}

// The timeout is far beyond the test's own, so waiting for it is a hang.
static void stopped_peers_do_not_starve_a_healthy_one(struct rank *self)
{
    enum { FIRST_STOPPED = 2, GETS = 8, WORDS = 4096 };
    ofishim_window *window = new_window(self, BYTES);
    static int64_t words[JOB_MAX_RANKS][GETS][WORDS];
    const ofishim_level narrow = {WORDS, 8, 16};
    for (int rank = 1; self->rank == 0 && rank < self->size; rank++)
        add_to_word(window, rank, 0, 1);
    rank_barrier(self);
    if (self->rank == 0) {
        signal_ranks_from(FIRST_STOPPED, self, SIGSTOP);
        ofishim_ticket ticket = 0;
        for (int rank = FIRST_STOPPED; rank < self->size; rank++) {
            for (int i = 0; i < GETS; i++) {
                assert_ok(
                    ofishim_get_strided(window, rank, 0, words[rank][i], 8, &narrow, 1, &ticket));
            }
        }
        assert_ok(use_every_route(self, window, 1));
        signal_ranks_from(FIRST_STOPPED, self, SIGCONT);
        assert_ok(ofishim_wait_all(self->context));
        assert_int_equal(words[self->size - 1][GETS - 1][0], 1);
    }
    assert_ok(ofishim_window_free(window));
}

// More ranks than there are receive buffers are cut off, each in the middle of a batch.
static void lost_senders_do_not_starve_a_healthy_one(struct rank *self)
{
    enum { HEALTHY = 4 };
    static const int64_t block[8192];
    ofishim_window *window = new_window(self, 8 + sizeof block);
    add_to_word(window, 0, 0, 1);
    const bool doomed = self->rank >= HEALTHY;
    const bool owns_link = doomed && self->rank % 2 == 0;
    atomic_bool *unable = self->shared;
    rank_barrier(self);
    if (owns_link && !network_limit_rate(64)) *unable = true;
    rank_barrier(self);
    if (*unable) {
        rank_skip("tc cannot limit a link here");
        return;
    }
    ofishim_ticket ticket;
    if (doomed) {
        assert_ok(
            ofishim_accumulate(window, 0, 8, block, sizeof block, OFISHIM_INT64, NULL, &ticket));
        assert_ok(ofishim_progress(self->context));
    }
    rank_barrier(self);
    sleep_ms(1000); // The link carries a few packets of each batch, and needs 16 s for all.
    if (owns_link) assert_true(network_change("link set eth0 down"));
    rank_barrier(self);
    if (doomed) rank_kill(self->rank);
    add_to_word(window, 0, 0, 1);
    rank_barrier(self);
    assert_int_equal(get_word(window, 0, 0), self->size + HEALTHY);
}

static void each_window_reports_its_own_lost_writes(struct rank *self)
{
    static const unsigned char source[BYTES];
    ofishim_window *windows[] = {new_window(self, BYTES), new_window(self, BYTES)};
    ofishim_window *unused = new_window(self, 8);
    if (self->rank == 0) assert_ok(use_every_route(self, windows[0], VICTIM));
    rank_barrier(self);
    if (self->rank != 0) return;
    signal_ranks_from(VICTIM, self, SIGSTOP);
    ofishim_ticket ticket = 0;
    for (size_t i = 0; i < 2; i++)
        assert_ok(ofishim_put(windows[i], VICTIM, 0, source, BYTES, &ticket));
    rank_kill(VICTIM);
    const double start = now_seconds();
    for (size_t i = 0; i < 2; i++) assert_victim_blamed(ofishim_flush_window(windows[i]), start);
    assert_ok(ofishim_flush_window(unused));
}

static void a_member_stopped_past_the_timeout_ends_a_barrier(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    if (self->rank == VICTIM) (void)raise(SIGSTOP);
    const double start = now_seconds();
    assert_victim_blamed(ofishim_window_barrier(window), start);
    if (self->rank == 0) rank_kill(VICTIM);
}

static void poll_rxm_by_hand(struct rank *self, ofishim_options *options)
{
    shorten_timeout(self, options);
    options->provider = "tcp;ofi_rxm";
    if (self->rank == 0) options->progress = OFISHIM_PROGRESS_MANUAL;
}

static void a_context_closes_on_a_get_that_has_half_arrived(struct rank *self)
{
    enum { LENGTH = 32 << 20 };
    static char buffer[LENGTH];
    ofishim_window *window = new_window(self, LENGTH);
    if (self->rank == 0) {
        assert_int_equal(get_word(window, 1, 0), 0);
        ofishim_ticket ticket = 0;
        assert_ok(ofishim_get(window, 1, 0, buffer, LENGTH, &ticket));
        sleep_ms(100); // Rank 1 fills the sockets, which nobody reads.
        rank_stop(1);
        assert_error(ofishim_wait(self->context, ticket), OFISHIM_ERR_TIMEOUT, "peer 1");
        ofishim_abandon(self->context);
        self->context = NULL;
        rank_kill(1);
    } else {
        for (;;) sleep_ms(1000);
    }
}

static void one_percent_packet_loss_is_no_error(struct rank *self)
{
    enum { ROUNDS = 150, LENGTH = 40000 };
    ofishim_window *window = new_window(self, (size_t)RANKS * LENGTH + 8);
    if (skip_without_nftables(self, 1)) return;
    const int rank = self->rank == VICTIM ? 0 : VICTIM;
    const uint64_t lane = 8 + (uint64_t)self->rank * LENGTH;
    unsigned char *buffer = malloc(LENGTH);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        add_to_word(window, rank, 0, 1);
        if (round % 5 != 0) continue;
        fill_pattern(buffer, LENGTH, round);
        assert_ok(ofishim_put(window, rank, lane, buffer, LENGTH, NULL));
        memset(buffer, 0, LENGTH);
        assert_ok(ofishim_get(window, rank, lane, buffer, LENGTH, NULL));
        assert_true(has_pattern(buffer, LENGTH, round));
    }
    free(buffer);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, VICTIM, 0), VICTIM * ROUNDS);
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case pauses[] = {CASE(a_pause_shorter_than_the_timeout_is_no_error)};
    static const struct rank_case anywhere[] = {
        CASE(waits_that_are_long_by_right_do_not_time_out),
        CASE(a_rank_that_abandons_is_dead_to_its_peers),
        CASE(a_peer_killed_mid_transfer_is_named),
        CASE(a_sender_killed_mid_transfer_leaves_its_target_usable),
        CASE(a_dead_holders_mutex_is_reported_and_set_free),
        CASE(a_loop_of_tests_for_a_signal_ends),
        CASE(a_dead_holders_locks_and_signals_are_reported),
        CASE(a_member_stopped_past_the_timeout_ends_a_barrier),
        CASE(closing_after_a_death_returns),
    };
    static const struct rank_case neighbours[] = {
        CASE(a_neighbour_that_dies_in_an_accumulate_is_reported),
        CASE(a_failed_free_gives_its_memory_to_no_other_window)};
    static const struct rank_case links[] = {CASE(a_job_that_is_suspended_whole_carries_on),
                                             CASE(a_cut_link_is_named_on_both_sides),
                                             CASE(each_window_reports_its_own_lost_writes)};
    static const struct rank_case lossy[] = {CASE(one_percent_packet_loss_is_no_error)};
    static const struct rank_case crowds[] = {CASE(stopped_peers_do_not_starve_a_healthy_one)};
    static const struct rank_case lost_hosts[] = {CASE(lost_senders_do_not_starve_a_healthy_one)};
    static const struct rank_case cut_off[] = {
        CASE(a_context_closes_on_a_get_that_has_half_arrived)};
    const unsigned with_rails = mixed_if_railed();
    const struct suite suites[] = {
        {2, HOSTS, CASES(cut_off), .configure = poll_rxm_by_hand},
        {RANKS, ONE_HOST | HOSTS | with_rails, CASES(anywhere), .configure = shorten_timeout},
        {RANKS, ONE_HOST | HOSTS | with_rails, CASES(pauses)},
        {RANKS, ONE_HOST | MIXED, CASES(neighbours)},
        {RANKS, HOSTS, CASES(links), .configure = shorten_timeout},
        {RANKS, HOSTS, CASES(lossy)},
        {8, NO_SHARED, CASES(crowds)},
        {24, MIXED, CASES(lost_hosts)},
    };
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
