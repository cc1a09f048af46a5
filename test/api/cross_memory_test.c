// A neighbour's private memory, where the system lets us reach it and where it does not.
#include "support/data.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define LENGTH (9 * MIB)
enum { NAME = 5 };

static pid_t pretended_pid;

// The library calls this one too.
__attribute__((visibility("default"))) pid_t getpid(void)
{
    return pretended_pid != 0 ? pretended_pid : (pid_t)syscall(SYS_getpid);
}

// From now on, this thread may not make that system call.
static void forbid(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog program = {COUNT_OF(steps), steps};
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

// Collective. False, having skipped the case, if the ranks may not read each other's memory.
static bool system_allows_it(struct rank *self)
{
    static char byte;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // As Open MPI does.
    rank_barrier(self);
    const struct iovec piece = {&byte, 1};
    if (process_vm_readv(rank_pid(next_rank(self)), &piece, 1, &piece, 1, 0) == 1) return true;
    rank_skip("the system forbids cross-memory attach");
    return false;
}

static ofishim_window *private_window(struct rank *self)
{
    ofishim_window *window = NULL;
    assert_ok(
        ofishim_window_create(self->context, NULL, map_memory(LENGTH), LENGTH, NULL, &window));
    return window;
}

// Puts, gets and updates on rank 1's zeroed memory from `start` on, each of them completed.
static void use_rank_1(ofishim_window *window, uint64_t start)
{
    unsigned char *data = map_memory(LENGTH);
    int64_t *words = (int64_t *)data;
    assert_int_equal(add_to_word(window, 1, start, 5), 0);
    for (size_t i = 0; i < 200 * KIB / 8; i++) words[i] = (int64_t)i;
    assert_ok(ofishim_accumulate_op(window, 1, start, data, 200 * KIB, OFISHIM_INT64,
                                    OFISHIM_OP_SUM, NULL));
    assert_ok(ofishim_flush_rank(window, 1));
    assert_int_equal(get_word(window, 1, start), 5);
    assert_int_equal(get_word(window, 1, start + 200 * KIB - 8), 200 * KIB / 8 - 1);

    const ofishim_level rows = {100, 4 * KIB, 8 * KIB};
    fill_pattern(data, LENGTH, 1);
    assert_ok(ofishim_put(window, 1, start, data, LENGTH, NULL));
    assert_ok(ofishim_put_strided(window, 1, start, data + MIB, 4 * KIB, &rows, 1, NULL));
    assert_ok(ofishim_flush_rank(window, 1));
    for (size_t row = 0; row < rows.count; row++)
        memcpy(data + row * 8 * KIB, data + MIB + row * 4 * KIB, 4 * KIB);
    unsigned char *seen = map_memory(LENGTH);
    assert_ok(ofishim_get(window, 1, start, seen, LENGTH, NULL));
    assert_true(memcmp(seen, data, LENGTH) == 0);
}

// Nothing that needs the owner could complete meanwhile.
static void use_rank_1_while_it_is_stopped(struct rank *self, ofishim_window *window,
                                           uint64_t start)
{
    rank_barrier(self);
    if (self->rank == 0) {
        assert_int_equal(part_of(window, 1).reach, OFISHIM_REACH_CROSS_MEMORY);
        rank_stop(1);
        fill_pattern(self->shared, 64 * KIB, 2);
        assert_ok(ofishim_put(window, 1, start, self->shared, 64 * KIB, NULL));
        for (int64_t round = 1; round < 20; round++) {
            put_word(window, 1, start, round);
            assert_ok(ofishim_flush_rank(window, 1));
            assert_int_equal(get_word(window, 1, start), round);
        }
        assert_int_equal(get_word(window, 1, start + 8), ((int64_t *)self->shared)[1]);
        kill(rank_pid(1), SIGCONT);
    }
    rank_barrier(self);
}

static void a_created_window_needs_no_help_from_its_owner(struct rank *self)
{
    if (!system_allows_it(self)) return;
    ofishim_window *window = private_window(self);
    if (self->rank == 0) use_rank_1(window, 0);
    use_rank_1_while_it_is_stopped(self, window, 0);
    assert_ok(ofishim_window_free(window));
}

static void attached_memory_is_reached_until_it_is_detached(struct rank *self)
{
    if (!system_allows_it(self)) return;
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create_dynamic(self->context, NULL, &window));
    unsigned char *own = map_memory(LENGTH + 8);
    assert_ok(ofishim_window_attach(window, own, LENGTH));
    if (self->rank == 1) *(uint64_t *)self->shared = (uintptr_t)own;
    rank_barrier(self);
    const uint64_t start = *(uint64_t *)self->shared;
    if (self->rank == 0) use_rank_1(window, start);
    use_rank_1_while_it_is_stopped(self, window, start);

    memset(own, 0, LENGTH);
    for (int detached = 0; detached < 2; detached++) {
        if (detached) assert_ok(ofishim_window_detach(window, own));
        rank_barrier(self);
        if (self->rank == 0) {
            put_word(window, 1, detached ? start : start + LENGTH - 4, -1);
            assert_status(ofishim_flush_window(window), OFISHIM_ERR_ARGUMENT);
        }
        rank_barrier(self);
        assert_true(is_filled_with(own, LENGTH + 8, 0));
    }
    assert_ok(ofishim_window_free(window));
}

static void attachments_beyond_the_table_are_served_too(struct rank *self)
{
    static int64_t words[2 * 300];
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create_dynamic(self->context, NULL, &window));
    for (size_t i = 0; i < COUNT_OF(words); i += 2) {
        words[i] = (int64_t)i;
        assert_ok(ofishim_window_attach(window, &words[i], 8));
    }
    rank_barrier(self);
    for (size_t i = 0; i < COUNT_OF(words); i += 2)
        assert_int_equal(get_word(window, next_rank(self), (uintptr_t)&words[i]), i);
    assert_ok(ofishim_window_free(window));
}

// The owner is in and out of the library, so the others' updates take both routes.
static void updates_lose_nothing_and_keep_their_order(struct rank *self)
{
    enum { ROUNDS = 600 };
    ofishim_window *window = private_window(self);
    const uint64_t own_word = 8 + 8 * (uint64_t)self->rank;
    for (int64_t round = 0; round < ROUNDS; round++) {
        if (self->rank == 0 && round % 20 == 0) sleep_ms(1);
        add_to_word(window, 0, 0, 1);
        const int64_t one = 1;
        int64_t before[6];
        ofishim_ticket tickets[COUNT_OF(before)];
        for (size_t i = 0; i < COUNT_OF(before); i++) {
            assert_ok(ofishim_get_accumulate(window, 0, own_word, &one, &before[i], 8,
                                             OFISHIM_INT64, OFISHIM_OP_SUM, &tickets[i]));
            if (i == 4) assert_ok(ofishim_wait(self->context, tickets[0]));
        }
        assert_ok(ofishim_flush_window(window));
        for (size_t i = 0; i < COUNT_OF(before); i++)
            assert_int_equal(before[i], round * (int64_t)COUNT_OF(before) + (int64_t)i);
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, 0), ROUNDS * self->size);
    assert_ok(ofishim_window_free(window));
}

static void a_hold_keeps_neighbours_out(struct rank *self)
{
    ofishim_window *window = private_window(self);
    int64_t *own = ofishim_window_base(window);
    if (self->rank == 1) assert_ok(ofishim_hold(self->context, NAME));
    rank_barrier(self);
    if (self->rank == 0) {
        assert_ok(ofishim_fence_hold(self->context, 1, NAME, OFISHIM_FOREVER));
        put_word(window, 1, 0, 7);
    }
    rank_barrier(self);
    if (self->rank == 0) assert_int_equal(get_word(window, 1, 8), 9);
    if (self->rank == 1) {
        sleep_ms(20);
        assert_int_equal(own[0], 0);
        own[1] = 9;
        assert_ok(ofishim_hold(self->context, 0));
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 1, 0), 7);
    assert_ok(ofishim_window_free(window));
}

static void memory_that_is_abandoned_under_fire_stops_changing(struct rank *self)
{
    ofishim_window *window = private_window(self);
    unsigned char *own = ofishim_window_base(window);
    atomic_int *puts = self->shared;
    if (self->rank == 0) {
        ofishim_status status = OFISHIM_OK;
        for (memset(own, 1, LENGTH); status == OFISHIM_OK; ++*puts) {
            status = ofishim_put(window, 1, 0, own, LENGTH, NULL);
            if (status == OFISHIM_OK) status = ofishim_flush_window(window);
        }
        assert_status(status, OFISHIM_ERR_CLOSED);
    }
    while (*puts < 1) sleep_ms(1);
    ofishim_window_abandon(window);
    memset(own, 0, LENGTH);
    rank_barrier(self);
    assert_true(is_filled_with(own, LENGTH, 0));
}

static void a_dead_neighbour_is_an_error(struct rank *self)
{
    ofishim_window *window = private_window(self);
    if (self->rank == 1) rank_await_death(1);
    put_word(window, 1, 0, 1);
    rank_kill(1);
    int64_t word = 0;
    assert_error(ofishim_get(window, 1, 0, &word, sizeof word, NULL), OFISHIM_ERR_PEER, "peer 1");
}

static void use_by_messages(struct rank *self, ofishim_window *window)
{
    if (self->rank == 0) {
        use_rank_1(window, 0);
        assert_int_equal(part_of(window, 1).reach, OFISHIM_REACH_NETWORK);
    }
    assert_ok(ofishim_window_free(window));
}

static void messages_serve_where_it_is_forbidden(struct rank *self)
{
    forbid(SYS_process_vm_readv);
    use_by_messages(self, private_window(self));
}

static void messages_take_over_when_it_becomes_forbidden(struct rank *self)
{
    if (!system_allows_it(self)) return;
    ofishim_window *window = private_window(self);
    assert_int_equal(part_of(window, next_rank(self)).reach, OFISHIM_REACH_CROSS_MEMORY);
    forbid(SYS_process_vm_readv);
    forbid(SYS_process_vm_writev);
    use_by_messages(self, window);
}

// As from another pid namespace, rank 1 gives a pid that here means rank 0.
static void a_pid_that_is_another_process_is_not_used(struct rank *self)
{
    if (self->rank == 1) pretended_pid = rank_pid(0);
    rank_open(self);
    pretended_pid = 0;
    use_by_messages(self, private_window(self));
    rank_close(self);
}

static void an_owner_without_a_thread_is_not_waited_for(struct rank *self)
{
    ofishim_options options = rank_options(self);
    options.progress = OFISHIM_PROGRESS_MANUAL;
    assert_ok(ofishim_open(&options, &self->context));
    if (system_allows_it(self)) {
        ofishim_window *window = private_window(self);
        use_rank_1_while_it_is_stopped(self, window, 0);
        assert_ok(ofishim_window_free(window));
    }
    rank_close(self);
}

// An owner that happens to sleep is sent one in sixteen of these.
static void an_owner_that_polls_gets_all_but_long_transfers_by_messages(struct rank *self)
{
    if (!system_allows_it(self)) return;
    ofishim_window *window = private_window(self);
    if (self->rank == 0) {
        unsigned char *data = map_memory(LENGTH);
        fill_pattern(data, 4 * MIB, 3);
        const long before = counter_of(self->context, "batches_sent");
        for (int tries = 0; tries < 20; tries++)
            assert_ok(ofishim_put(window, 1, 0, data, 4 * MIB, NULL));
        assert_int_equal(counter_of(self->context, "batches_sent"), before);
        for (int tries = 0; counter_of(self->context, "batches_sent") == before; tries++) {
            assert_in_range(tries, 0, 20);
            assert_ok(ofishim_get(window, 1, 0, data + 4 * MIB, MIB, NULL));
            assert_true(has_pattern(data + 4 * MIB, MIB, 3));
        }
    }
    assert_ok(ofishim_window_free(window));
}

// The owner copies a reply straight to the ring, unless that is full or another record follows.
static void a_get_by_messages_sees_no_later_put(struct rank *self)
{
    enum { GETS = 8, BYTES = 100 * 1024 };
    forbid(SYS_process_vm_readv);
    forbid(SYS_process_vm_writev);
    ofishim_window *window = private_window(self);
    unsigned char *data = map_memory(LENGTH);
    for (unsigned char round = 0; self->rank == 0 && round < 40; round++) {
        const size_t bytes = round % 2 == 0 ? BYTES : 4 * KIB;
        memset(data, round, GETS * bytes);
        assert_ok(ofishim_put(window, 1, 0, data, GETS * bytes, NULL));
        assert_ok(ofishim_flush_rank(window, 1));
        memset(data, 99, GETS * bytes);
        rank_stop(1); // So that the requests pile up.
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        for (size_t at = 0; at < GETS * bytes; at += bytes)
            assert_ok(ofishim_get(window, 1, at, data + at, bytes, &ticket));
        assert_ok(ofishim_fence(window, 1));
        put_word(window, 1, (GETS - 1) * bytes, -1);
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
        assert_ok(ofishim_flush_rank(window, 1));
        assert_true(is_filled_with(data, GETS * bytes, round));
    }
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case pairs[] = {
        CASE(a_created_window_needs_no_help_from_its_owner),
        CASE(attached_memory_is_reached_until_it_is_detached),
        CASE(attachments_beyond_the_table_are_served_too),
        CASE(an_owner_that_polls_gets_all_but_long_transfers_by_messages),
        CASE(a_get_by_messages_sees_no_later_put),
        CASE(a_hold_keeps_neighbours_out),
        CASE(memory_that_is_abandoned_under_fire_stops_changing),
        CASE(a_dead_neighbour_is_an_error),
        CASE(messages_serve_where_it_is_forbidden),
        CASE(messages_take_over_when_it_becomes_forbidden)};
    static const struct rank_case crowd[] = {CASE(updates_lose_nothing_and_keep_their_order)};
    static const struct rank_case unopened[] = {CASE(a_pid_that_is_another_process_is_not_used),
                                                CASE(an_owner_without_a_thread_is_not_waited_for)};
    const struct suite suites[] = {
        {2, ONE_HOST, CASES(pairs), .fresh = true},
        {3, ONE_HOST | MIXED, CASES(crowd)},
        {2, ONE_HOST, CASES(unopened), .no_context = true, .fresh = true},
    };
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
