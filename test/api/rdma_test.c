// How RDMA providers are used. The first suite runs on the fake's profiles, and with
// TEST_RDMA_DEVICE on the real device that OFISHIM_PROVIDER names.
#include "support/choice.h"
#include "support/data.h"
#include "support/network.h"
#include "support/process.h"

#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static long batches_sent(const struct rank *self)
{
    return counter_of(self->context, "batches_sent");
}

static void gets_and_puts_of_any_size_need_no_message(struct rank *self)
{
    enum { WINDOW = 2 * MIB };
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = new_window(self, WINDOW);
    if (self->rank == 0) {
        unsigned char *buffer = malloc(WINDOW);
        const long before = batches_sent(self);
        // The fake's NIC is a thread of the target, and would stop with it.
        if (has_rdma_device()) rank_stop(1);
        for (size_t length = 1; length <= WINDOW; length = 3 * length + 1) {
            fill_pattern(buffer, length, length);
            assert_ok(ofishim_put(window, 1, 0, buffer, length, NULL));
            memset(buffer, 0, length);
            assert_ok(ofishim_get(window, 1, 0, buffer, length, NULL));
            assert_true(has_pattern(buffer, length, length));
        }
        // Rows that are close together, and rows that are far apart.
        for (size_t stride = 24; stride < 4000; stride *= 128) {
            unsigned char rows[100][8];
            const ofishim_level level = {COUNT_OF(rows), sizeof rows[0], stride};
            assert_ok(ofishim_get_strided(window, 1, 0, rows, sizeof rows[0], &level, 1, NULL));
            for (size_t row = 0; row < COUNT_OF(rows); row++)
                assert_memory_equal(rows[row], buffer + row * stride, sizeof rows[0]);
        }
        assert_ok(ofishim_flush_all(self->context));
        assert_int_equal(batches_sent(self), before);
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
        free(buffer);
    }
    assert_ok(ofishim_window_free(window));
}

enum { PIECES = 6, PIECE = 8192, PIECES_SPAN = 2 * PIECES * PIECE };

// Wide pieces with gaps between them, out of order on the remote side.
struct wide_vector {
    unsigned char memory[PIECES][PIECE];
    void *local[PIECES];
    uint64_t remote[PIECES];
    ofishim_pieces lists[2];
};

static struct wide_vector *new_wide_vector(void)
{
    struct wide_vector *vector = malloc(sizeof *vector);
    for (size_t i = 0; i < PIECES; i++) {
        fill_pattern(vector->memory[i], PIECE, i);
        vector->local[i] = vector->memory[i];
        vector->remote[i] = (5 * i + 2) % PIECES * 2 * PIECE;
    }
    vector->lists[0] = (ofishim_pieces){vector->local, vector->remote, 2, PIECE};
    vector->lists[1] = (ofishim_pieces){vector->local + 2, vector->remote + 2, PIECES - 2, PIECE};
    return vector;
}

static bool holds_pattern(ofishim_window *window, uint64_t offset, size_t length, uint64_t seed)
{
    static unsigned char found[PIECES_SPAN];
    assert_ok(ofishim_get(window, 1, offset, found, length, NULL));
    return has_pattern(found, length, seed);
}

static void wide_vectors_need_no_message(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = new_window(self, PIECES_SPAN);
    if (self->rank == 0) {
        struct wide_vector *vector = new_wide_vector();
        const long before = batches_sent(self);
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        assert_ok(ofishim_put_vector(window, 1, vector->lists, 2, &ticket));
        assert_ok(ofishim_wait(self->context, ticket));
        memset(vector->memory, 0, sizeof vector->memory);
        assert_ok(ofishim_get_vector(window, 1, vector->lists, 2, NULL));
        for (size_t i = 0; i < PIECES; i++) {
            assert_true(has_pattern(vector->memory[i], PIECE, i));
            assert_true(holds_pattern(window, vector->remote[i], PIECE, i));
            assert_int_equal(get_word(window, 1, vector->remote[i] + PIECE), 0);
        }
        assert_ok(ofishim_flush_all(self->context));
        assert_int_equal(batches_sent(self), before);

        // Narrow pieces cost less in a batch.
        vector->lists[1].length = 8;
        assert_ok(ofishim_get_vector(window, 1, &vector->lists[1], 1, NULL));
        assert_int_equal(batches_sent(self), before + 1);
        free(vector);
    }
    assert_ok(ofishim_window_free(window));
}

static void wide_layouts_need_no_message(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = new_window(self, PIECES_SPAN);
    if (self->rank == 0) {
        enum { BYTES = 4 * PIECE };
        static unsigned char source[BYTES];
        static unsigned char found[BYTES];
        const ofishim_run runs[] = {{8L * PIECE, PIECE, 2, -2L * PIECE}, {0, 2UL * PIECE, 1, 0}};
        const ofishim_layout remote = {runs, COUNT_OF(runs), 1, 0};
        const ofishim_layout local = {&(ofishim_run){0, BYTES, 1, 0}, 1, 1, 0};
        const long before = batches_sent(self);
        fill_pattern(source, BYTES, 3);
        assert_ok(ofishim_put_layout(window, 1, 0, &remote, source, &local, NULL));
        assert_ok(ofishim_get_layout(window, 1, 0, &remote, found, &local, NULL));
        assert_memory_equal(found, source, BYTES);
        assert_ok(ofishim_get(window, 1, 6UL * PIECE, found, PIECE, NULL));
        assert_memory_equal(found, source + PIECE, PIECE);
        assert_int_equal(get_word(window, 1, 7UL * PIECE), 0);

        // A source may list its bytes many times.
        const ofishim_run again[] = {{0, 512, 8, 0}, {512, 512, 1, 0}};
        assert_ok(ofishim_get_layout(window, 1, 0, &(ofishim_layout){again, 2, 1, 0}, found, &local,
                                     NULL));
        for (size_t row = 0; row < 9; row++)
            assert_memory_equal(found + row * 512, source + 2UL * PIECE + row / 8 * 512, 512);
        assert_ok(ofishim_flush_all(self->context));
        assert_int_equal(batches_sent(self), before);
    }
    assert_ok(ofishim_window_free(window));
}

// It counts inside the fake, which lets RMA overtake batches, posted writes and other RMA, wherever
// the provider may.
static void wide_vectors_keep_their_order(struct rank *self)
{
    enum { ROUNDS = 50, LONG = 3 * 65536 };
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = new_window(self, 2UL * LONG);
    struct wide_vector *vector = new_wide_vector();
    static unsigned char halves[2][LONG];
    void *local[] = {halves[0], halves[1]};
    const ofishim_pieces both = {local, (const uint64_t[]){LONG, 0}, 2, LONG};
    for (int64_t round = 1; self->rank == 0 && round <= ROUNDS; round++) {
        // Behind a batched write and a posted one.
        const long writes = fake_count("writes");
        assert_ok(ofishim_accumulate(window, 1, 0, &round, 8, OFISHIM_INT64, NULL, NULL));
        fill_pattern(halves[1], PIECE, (uint64_t)round);
        assert_ok(ofishim_put_vector(window, 1, &both, 1, NULL));
        assert_true(fake_count("writes") >= writes + 2);
        assert_true(holds_pattern(window, 0, PIECE, (uint64_t)round));
        put_word(window, 1, LONG, round);
        assert_ok(ofishim_get_vector(window, 1, &both, 1, NULL));
        assert_memory_equal(halves[0], &round, sizeof round);

        // The last of the pieces that overlap wins, even from another list.
        vector->remote[PIECES - 1] = vector->remote[0] + 8;
        assert_ok(ofishim_put_vector(window, 1, vector->lists, 2, NULL));
        assert_true(holds_pattern(window, vector->remote[PIECES - 1], PIECE, PIECES - 1));
        assert_ok(ofishim_flush_all(self->context));
    }
    if (self->rank == 0) {
        const long transfers = fake_count("reads") + fake_count("writes");
        assert_ok(ofishim_put_vector(window, 1, vector->lists, 2, NULL));
        assert_ok(ofishim_flush_all(self->context));
        vector->local[PIECES - 1] = vector->local[0];
        assert_ok(ofishim_get_vector(window, 1, vector->lists, 2, NULL));
        assert_true(has_pattern(vector->memory[0], PIECE, PIECES - 1));
        assert_int_equal(fake_count("reads") + fake_count("writes"), transfers);
    }
    free(vector);
    assert_ok(ofishim_window_free(window));
}

static atomic_bool stop_fencing;

static void *keep_fencing(void *window)
{
    while (!stop_fencing) assert_ok(ofishim_fence(window, 1));
    return NULL;
}

// The first list has more pieces than may be under way, so the call waits before the second.
static void a_vector_never_waits_for_a_fence_on_itself(struct rank *self)
{
    enum { MANY = 400 };
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = new_window(self, (size_t)MANY * PIECE);
    if (self->rank == 0) {
        static unsigned char source[PIECE];
        void *local[MANY];
        uint64_t remote[MANY];
        for (size_t i = 0; i < MANY; i++) {
            local[i] = source;
            remote[i] = i * PIECE;
        }
        const ofishim_pieces lists[] = {{local, remote, MANY - 1, PIECE},
                                        {local, remote + MANY - 1, 1, PIECE}};
        pthread_t fencer;
        assert_int_equal(pthread_create(&fencer, NULL, keep_fencing, window), 0);
        for (int round = 0; round < 20; round++)
            assert_ok(ofishim_put_vector(window, 1, lists, COUNT_OF(lists), NULL));
        stop_fencing = true;
        assert_int_equal(pthread_join(fencer, NULL), 0);
    }
    assert_ok(ofishim_window_free(window));
}

static void a_refused_wide_vector_changes_nothing(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = new_window(self, PIECES_SPAN);
    struct wide_vector *vector = new_wide_vector();
    vector->remote[PIECES - 1] = PIECES_SPAN - 8;
    assert_error(ofishim_put_vector(window, next_rank(self), vector->lists, 2, NULL),
                 OFISHIM_ERR_RANGE, "outside");
    assert_error(ofishim_get_vector(window, next_rank(self), vector->lists, 2, NULL),
                 OFISHIM_ERR_RANGE, "outside");
    assert_ok(ofishim_window_barrier(window));
    assert_true(is_filled_with(ofishim_window_base(window), PIECES_SPAN, 0));
    for (size_t i = 0; i < PIECES; i++) assert_true(has_pattern(vector->memory[i], PIECE, i));
    free(vector);
    assert_ok(ofishim_window_free(window));
}

static void put_with_a_released_key(struct rank *self)
{
    enum { BYTES = 200000 };
    unsigned char *memory = memset(malloc(BYTES), self->rank, BYTES);
    ofishim_region *region = NULL;
    ofishim_key_info place = {.struct_size = sizeof place};
    if (self->rank == 0) {
        assert_ok(ofishim_region_register(self->context, memory, BYTES, NULL, &region));
        assert_ok(ofishim_region_export(region, self->shared));
        assert_ok(ofishim_region_release(region));
        // A provider may give this one the same key.
        assert_ok(ofishim_region_register(self->context, memory, BYTES, NULL, &region));
    }
    rank_barrier(self);
    if (self->rank == 1) {
        assert_ok(ofishim_key_import(self->context, self->shared, &place));
        const ofishim_status status = ofishim_put(ofishim_address_space(self->context), 0,
                                                  place.address, memory, BYTES, NULL);
        assert_error(status != OFISHIM_OK ? status : ofishim_flush_all(self->context),
                     OFISHIM_ERR_RANGE, "stale");
    }
    rank_barrier(self);
    assert_true(is_filled_with(memory, BYTES, (unsigned char)self->rank));
    exercise(self);
    if (self->rank == 0) assert_ok(ofishim_region_release(region));
    free(memory);
}

static void a_released_key_never_writes(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    put_with_a_released_key(self);
}

static void a_bad_key_does_not_abort_an_emulating_target(struct rank *self)
{
    static unsigned char memory[200000];
    choose_provider_of_case(self);
    setenv("TEST_FAKE_OPTIONS", "emulated-writes", 1);
    open_and_exchange(self, NULL);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, memory, sizeof memory, NULL, &window));
    if (self->rank == 0) ofishim_window_abandon(window);
    rank_barrier(self);
    ofishim_ticket ticket = 0;
    if (self->rank == 1) assert_ok(ofishim_put(window, 0, 0, memory, sizeof memory, &ticket));
    while (self->rank == 0 && fake_count("error_events") == 0) sleep_ms(1);
    rank_barrier(self);
    ofishim_abandon(self->context);
    self->context = NULL;
    assert_one_warning(self, "dropped a request", "abandoned");
}

// Only rank 0's NIC lacks the operation, which rank 1 must learn.
static void emulated_rma_counts_as_software(struct rank *self)
{
    use_fake("efa");
    if (self->rank == 0) setenv("TEST_FAKE_OPTIONS", self->argument, 1);
    open_and_exchange(self, NULL);
    put_with_a_released_key(self);
    ofishim_window *window = new_window(self, 8);
    const long transfers = fake_count("reads") + fake_count("writes");
    put_word(window, next_rank(self), 0, 3);
    assert_int_equal(get_word(window, next_rank(self), 0), 3);
    assert_int_equal(fake_count("reads") + fake_count("writes"), transfers);
    assert_ok(ofishim_window_free(window));
}

enum { REGION_BYTES = 2 * MIB };

// Rank 0 registers the memory, and rank 1 gets its place.
static ofishim_region *offer_region(struct rank *self, unsigned char *memory,
                                    ofishim_key_info *place)
{
    ofishim_region *region = NULL;
    if (self->rank == 0) {
        fill_pattern(memory, REGION_BYTES, 7);
        assert_ok(ofishim_region_register(self->context, memory, REGION_BYTES, NULL, &region));
        assert_ok(ofishim_region_export(region, self->shared));
    }
    rank_barrier(self);
    *place = (ofishim_key_info){.struct_size = sizeof *place};
    if (self->rank == 1) assert_ok(ofishim_key_import(self->context, self->shared, place));
    return region;
}

static ofishim_status read_region(struct rank *self, ofishim_key_info place, void *to,
                                  size_t length)
{
    return ofishim_get(ofishim_address_space(self->context), 0, place.address, to, length, NULL);
}

static bool skips_for_limited_pins(void)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
    if (limit.rlim_cur == RLIM_INFINITY) return false;
    const size_t beyond = limit.rlim_cur + 1;
    void *trial = mmap(NULL, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    trial == MAP_FAILED ? rank_skip("regions go by messages under `ulimit -l`")
                        : (void)munmap(trial, beyond);
    return trial == MAP_FAILED;
}

static void a_region_is_read_without_its_owner(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    if (skips_for_limited_pins()) return;
    choose_provider_of_case(self);
    ofishim_options options = rank_options(self);
    options.rma = OFISHIM_NEED_NATIVE;
    options.shared_memory = OFISHIM_SWITCH_OFF;
    assert_ok(ofishim_open(&options, &self->context));
    exercise(self);
    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    const long before = batches_sent(self);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_NATIVE);
        assert_int_equal(place.put, OFISHIM_SUPPORT_EMULATED);
        assert_ok(read_region(self, place, memory, 8)); // The owner must accept the connection.
        if (has_rdma_device()) rank_stop(0);
        for (size_t length = 8; length <= REGION_BYTES; length *= 8) {
            assert_ok(read_region(self, place, memory, length));
            assert_true(has_pattern(memory, length, 7));
        }
        assert_int_equal(kill(rank_pid(0), SIGCONT), 0);
    }
    rank_barrier(self);
    // The new region may get the old one's key, and does get its witness.
    if (self->rank == 0) {
        assert_ok(ofishim_region_release(region));
        assert_ok(ofishim_region_register(self->context, memory, REGION_BYTES, NULL, &region));
    }
    rank_barrier(self);
    if (self->rank == 1) {
        memset(memory, 1, REGION_BYTES);
        assert_error(read_region(self, place, memory, REGION_BYTES), OFISHIM_ERR_RANGE, "stale");
        assert_true(is_filled_with(memory, REGION_BYTES, 1));
        assert_int_equal(batches_sent(self), before);
    }
    exercise(self);
}

// On verbs a key that goes during a read would break the connection.
static void a_release_during_a_get_keeps_the_connection(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    for (int round = 0; round < 4; round++) {
        ofishim_key_info place;
        ofishim_region *region = offer_region(self, memory, &place);
        if (self->rank == 0) {
            sleep_ms(40 + 7 * round);
            assert_ok(ofishim_region_release(region));
            memset(memory, 0, REGION_BYTES);
        } else {
            ofishim_status status = OFISHIM_OK;
            while ((status = read_region(self, place, memory, REGION_BYTES)) == OFISHIM_OK)
                assert_true(has_pattern(memory, 4 * KIB, 7) &&
                            !is_filled_with(memory + REGION_BYTES - 64, 64, 0));
            assert_error(status, OFISHIM_ERR_RANGE, "stale");
            assert_ok(ofishim_key_forget(self->context, self->shared));
        }
        rank_barrier(self);
        exercise(self);
    }
}

// The puts and the get have different connections.
static void a_get_from_a_region_follows_earlier_puts(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = NULL;
    ofishim_key_info place;
    assert_ok(ofishim_window_create(self->context, NULL, memory, 8 * KIB, NULL, &window));
    ofishim_region *region = offer_region(self, memory, &place);
    for (int64_t round = 1; round <= 40 && self->rank == 1; round++) {
        int64_t words[KIB];
        for (uint64_t at = 0; at < 20; at++) put_word(window, 0, 8 * at, round);
        assert_ok(read_region(self, place, words, sizeof words));
        for (int at = 0; at < 20; at++) assert_int_equal(words[at], round);
    }
    assert_ok(ofishim_window_free(window));
    assert_ok(ofishim_region_release(region));
}

static void regions_are_read_by_messages_without_a_second_endpoint(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    setenv("TEST_FAKE_BROKEN", "verbs:fi_enable", 1);
    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_EMULATED);
        assert_ok(read_region(self, place, memory, REGION_BYTES));
        assert_true(has_pattern(memory, REGION_BYTES, 7));
    }
    exercise(self);
    assert_ok(ofishim_region_release(region));
}

// It has more rows than may be under way, so most are posted long after the check of its key.
static ofishim_status read_rows(struct rank *self, ofishim_key_info place, void *to)
{
    const ofishim_run rows = {0, 4 * KIB, REGION_BYTES / (8 * KIB), 8 * KIB};
    const ofishim_layout layout = {&rows, 1, 1, 0};
    return ofishim_get_layout(ofishim_address_space(self->context), 0, place.address, &layout, to,
                              &layout, NULL);
}

// The reader is stopped for longer than a release waits, often in the middle of a get.
static ofishim_status outlast_a_release(struct rank *self, unsigned char *memory, int delay_ms)
{
    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    ofishim_status status = self->rank == 1 ? read_rows(self, place, memory) : OFISHIM_OK;
    assert_ok(status);
    rank_barrier(self);
    if (self->rank == 0) {
        sleep_ms(delay_ms);
        rank_stop(1);
        assert_ok(ofishim_region_release(region));
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
    } else {
        while (status == OFISHIM_OK) status = read_rows(self, place, memory);
        assert_error(status, status == OFISHIM_ERR_RANGE ? status : OFISHIM_ERR_PROVIDER,
                     status == OFISHIM_ERR_RANGE ? "stale" : "The peer lives");
        assert_ok(ofishim_key_forget(self->context, self->shared));
    }
    rank_barrier(self);
    return status;
}

static void a_broken_connection_fails_only_its_get(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    if (skips_for_limited_pins()) return;
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *verdict = new_window(self, 8);
    for (int round = 0; get_word(verdict, 1, 0) != OFISHIM_ERR_PROVIDER; round++) {
        assert_in_range(round, 0, 99);
        const ofishim_status status = outlast_a_release(self, memory, 5 + 7 * round % 41);
        if (self->rank == 1) put_word(verdict, 1, 0, status);
        assert_ok(ofishim_window_barrier(verdict));
    }
    assert_ok(ofishim_window_free(verdict));
    exercise(self);

    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_EMULATED);
        memset(memory, 0, REGION_BYTES);
        assert_ok(read_region(self, place, memory, REGION_BYTES));
        assert_true(has_pattern(memory, REGION_BYTES, 7));
    }
    rank_barrier(self);
    assert_ok(ofishim_region_release(region));
}

static void an_abandoned_window_is_never_written(struct rank *self)
{
    enum { BYTES = 200000 };
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    unsigned char *memory = memset(malloc(BYTES), self->rank, BYTES);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, memory, BYTES, NULL, &window));
    if (self->rank == 0) ofishim_window_abandon(window);
    rank_barrier(self);
    if (self->rank == 1)
        assert_int_not_equal(ofishim_put(window, 0, 0, memory, BYTES, NULL), OFISHIM_OK);
    rank_barrier(self);
    assert_true(is_filled_with(memory, BYTES, (unsigned char)self->rank));
    ofishim_abandon(self->context);
    self->context = NULL;
    free(memory);
}

// Root may pin without limit, so it gives that right up.
static bool limit_pins(size_t bytes)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct rights[2];
    const struct rlimit limit = {bytes, bytes};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || is_sanitized()) {
        rank_skip("`ulimit -l` is too low, or a sanitizer is in the way");
        return false;
    }
    assert_int_equal(syscall(SYS_capget, &header, rights), 0);
    rights[0].effective &= ~(1U << CAP_IPC_LOCK);
    assert_int_equal(syscall(SYS_capset, &header, rights), 0);
    setenv("TEST_FAKE_OPTIONS", "memlock", 1);
    return true;
}

static void a_job_runs_under_the_usual_limit_on_locked_memory(struct rank *self)
{
    choose_provider_of_case(self);
    if (!limit_pins(8 * MIB)) return;
    assert_string_equal(open_and_exchange(self, NULL).provider, "verbs;ofi_rxm");
    exercise(self);
    assert_no_warning();
    ofishim_window *window = new_window(self, 16 * MIB);
    assert_one_warning(self, "reached by messages", "ulimit -l");
    put_word(window, next_rank(self), 16 * MIB - 8, 7);
    assert_int_equal(get_word(window, next_rank(self), 16 * MIB - 8), 7);
    assert_ok(ofishim_window_free(window));

    static unsigned char memory[REGION_BYTES];
    ofishim_key_info place;
    offer_region(self, memory, &place);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_EMULATED);
        assert_ok(read_region(self, place, memory, REGION_BYTES));
        assert_true(has_pattern(memory, REGION_BYTES, 7));
    }
    rank_barrier(self);
}

static void memory_that_comes_by_touch_is_not_pinned_on_one_host(struct rank *self)
{
    choose_provider_of_case(self);
    if (!limit_pins(8 * MIB)) return;
    ofishim_options options = rank_options(self);
    assert_ok(ofishim_open(&options, &self->context));
    const ofishim_memory_options on_demand = {sizeof on_demand, OFISHIM_MEMORY_HOST, 0,
                                              OFISHIM_MEMORY_ON_DEMAND};
    ofishim_window *window = NULL;
    const size_t before = memory_figure("RssShmem");
    assert_ok(ofishim_window_allocate(self->context, NULL, 64 * MIB, &on_demand, &window));
    put_word(window, next_rank(self), 64 * MIB - 8, 7);
    assert_int_equal(get_word(window, next_rank(self), 64 * MIB - 8), 7);
    assert_in_range(memory_figure("RssShmem"), 0, before + 8 * MIB);
    assert_ok(ofishim_window_free(window));
    assert_no_warning();
}

static void a_job_that_cannot_fit_is_told_what_it_needs(struct rank *self)
{
    choose_provider_of_case(self);
    setenv("OFISHIM_PROVIDER", "verbs;ofi_rxm", 1);
    if (!limit_pins(4 * MIB)) return;
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "it needs 5336 KiB of locked memory");
    assert_holds(ofishim_last_error(), "limited to 4096 KiB; raise `ulimit -l`");
}

int main(void)
{
    static const struct rank_case on_verbs[] = {
        ON("verbs", gets_and_puts_of_any_size_need_no_message),
        ON("verbs", wide_vectors_need_no_message),
        ON("verbs", wide_layouts_need_no_message),
        ON("verbs", a_refused_wide_vector_changes_nothing),
        ON("verbs", a_released_key_never_writes),
        ON("verbs", a_region_is_read_without_its_owner),
        ON("verbs", a_release_during_a_get_keeps_the_connection),
        ON("verbs", a_get_from_a_region_follows_earlier_puts),
        ON("verbs", a_broken_connection_fails_only_its_get),
        ON("verbs", an_abandoned_window_is_never_written),
        ON("verbs", a_job_runs_under_the_usual_limit_on_locked_memory),
        ON("verbs", memory_that_comes_by_touch_is_not_pinned_on_one_host),
        ON("verbs", a_job_that_cannot_fit_is_told_what_it_needs)};
    static const struct rank_case on_the_fake[] = {
        ON("cxi", gets_and_puts_of_any_size_need_no_message),
        ON("efa", gets_and_puts_of_any_size_need_no_message),
        ON("efa-direct", gets_and_puts_of_any_size_need_no_message),
        ON("cxi", wide_vectors_need_no_message),
        ON("efa", wide_vectors_need_no_message),
        ON("cxi", wide_layouts_need_no_message),
        ON("efa", wide_layouts_need_no_message),
        ON("verbs", wide_vectors_keep_their_order),
        ON("cxi", wide_vectors_keep_their_order),
        ON("efa", wide_vectors_keep_their_order),
        ON("cxi", a_vector_never_waits_for_a_fence_on_itself),
        ON("verbs", regions_are_read_by_messages_without_a_second_endpoint),
        ON("cxi", a_released_key_never_writes),
        ON("emulated-reads", emulated_rma_counts_as_software),
        ON("emulated-writes", emulated_rma_counts_as_software),
        ON("efa", a_bad_key_does_not_abort_an_emulating_target),
        ON("cxi", an_abandoned_window_is_never_written)};
    const struct suite suites[] = {
        {2, ONE_HOST, CASES(on_verbs), .no_context = true, .fresh = true},
        {2, ONE_HOST, CASES(on_the_fake), .no_context = true, .fresh = true}};
    return run_suites(suites, has_rdma_device() ? 1 : COUNT_OF(suites));
}
