// One-sided operations whose windows or buffers are on a device, beyond what the model reaches.
#include "cases.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void long_transfers_cross_many_slots(struct rank *self)
{
    enum { BYTES = 5 * MIB + 24, COUNT = BYTES / sizeof(int64_t) };
    const int next = next_rank(self);
    const uint64_t own = (uint64_t)self->rank;
    ofishim_window *windows[] = {new_device_window(self, BYTES), new_window(self, BYTES)};
    unsigned char *sources[] = {new_device_pattern(self, BYTES, own), malloc(BYTES)};
    unsigned char *results[] = {gpu_allocate(self->rank + 1, BYTES), malloc(BYTES)};
    uint64_t *expected = malloc(BYTES);
    uint64_t *found = malloc(BYTES);
    fill_pattern(sources[1], BYTES, own);
    fill_pattern(expected, BYTES, own);
    for (size_t form = 0; form < 3; form++) {
        ofishim_window *window = windows[form / 2];
        const unsigned char *source = sources[form % 2];
        unsigned char *result = results[form % 2];
        assert_ok(ofishim_put(window, next, 0, source, BYTES, NULL));
        assert_ok(ofishim_window_barrier(window));
        assert_true(
            device_has_pattern(ofishim_window_base(window), BYTES, (uint64_t)previous_rank(self)));
        rank_barrier(self);

        const int64_t scale = 3;
        assert_ok(ofishim_accumulate(window, next, 0, source, BYTES, OFISHIM_INT64, &scale, NULL));
        assert_ok(ofishim_get_accumulate(window, next, 0, source, result, BYTES, OFISHIM_INT64,
                                         OFISHIM_OP_SUM, NULL));
        for (uint64_t times = 4; times <= 5; times++) {
            gpu_copy(found, result, BYTES);
            for (size_t i = 0; i < COUNT; i++) found[i] -= times * expected[i];
            assert_true(is_filled_with(found, BYTES, 0));
            assert_ok(ofishim_get(window, next, 0, result, BYTES, NULL));
        }
    }
    for (size_t i = 0; i < 2; i++) assert_ok(ofishim_window_free(windows[i]));
    gpu_free(sources[0]);
    gpu_free(results[0]);
    void *blocks[] = {sources[1], results[1], expected, found};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) free(blocks[i]);
}

void rows_may_overlap_their_source_and_each_other(struct rank *self)
{
    enum { BYTES = 2 * MIB, ROWS = 100 };
    ofishim_window *window = new_device_window(self, BYTES + 64);
    unsigned char *base = ofishim_window_base(window);
    unsigned char *pattern = new_device_pattern(self, BYTES, 1);
    assert_ok(ofishim_put(window, self->rank, 0, pattern, BYTES, NULL));
    assert_ok(ofishim_put(window, self->rank, 3, base, BYTES, NULL));
    assert_true(device_has_pattern(base + 3, BYTES, 1));
    assert_ok(ofishim_get(window, self->rank, 3, base + 1, BYTES, NULL));
    assert_true(device_has_pattern(base + 1, BYTES, 1));
    assert_ok(ofishim_window_barrier(window));

    // Elements that share only some of their bytes.
    unsigned char terms[ROWS * 16];
    unsigned char expected[ROWS * 3 + 13];
    unsigned char found[sizeof expected];
    const ofishim_level rows = {ROWS, 16, 3};
    fill_pattern(terms, sizeof terms, 1);
    assert_ok(ofishim_get(window, next_rank(self), 0, expected, sizeof expected, NULL));
    for (size_t row = 0; row < ROWS; row++)
        add_elements(expected + 3 * row, terms + 16 * row, 16, OFISHIM_INT64, NULL);
    assert_ok(ofishim_accumulate_strided(window, next_rank(self), 0, pattern, 16, &rows, 1,
                                         OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_get(window, next_rank(self), 0, found, sizeof found, NULL));
    assert_memory_equal(found, expected, sizeof found);
    assert_ok(ofishim_window_free(window));
    gpu_free(pattern);
}

// There are more than one kernel's table holds.
void pieces_may_lie_in_any_memory(struct rank *self)
{
    enum { PIECES = 10000, BYTES = 8 * PIECES };
    ofishim_window *window = new_device_window(self, BYTES);
    static unsigned char host[BYTES];
    static void *local[PIECES];
    static uint64_t remote[PIECES];
    fill_pattern(host, BYTES, 2);
    unsigned char *places[] = {new_device_pattern(self, BYTES, 2), host,
                               gpu_allocate(self->rank + 1, BYTES)};
    gpu_copy(places[2], host, BYTES);
    for (size_t i = 0; i < PIECES; i++) {
        remote[i] = 8 * (i * 7 % PIECES);
        local[i] = places[i < 30 ? i % 3 : 0] + remote[i];
    }
    const ofishim_pieces list = {local, remote, PIECES, 8};
    assert_ok(ofishim_put_vector(window, next_rank(self), &list, 1, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_true(device_has_pattern(ofishim_window_base(window), BYTES, 2));

    memset(host, 0, BYTES);
    gpu_copy(places[0], host, BYTES);
    gpu_copy(places[2], host, BYTES);
    assert_ok(ofishim_get_vector(window, next_rank(self), &list, 1, NULL));
    static unsigned char gathered[BYTES];
    for (size_t i = 0; i < PIECES; i++) gpu_copy(gathered + remote[i], local[i], 8);
    assert_true(has_pattern(gathered, BYTES, 2));
    assert_ok(ofishim_window_free(window));
    gpu_free(places[0]);
    gpu_free(places[2]);
}

enum { THREADS = 2, ROUNDS = 60, WORDS = 20000 };
struct updater {
    ofishim_window *window;
    const int64_t *ones;
    int64_t sum_of_tickets;
};

static void *update(void *argument)
{
    struct updater *updater = argument;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t ticket = 0;
        assert_ok(ofishim_accumulate(updater->window, 0, 8, updater->ones, WORDS * sizeof(int64_t),
                                     OFISHIM_INT64, NULL, NULL));
        assert_ok(ofishim_fetch_add(updater->window, 0, 0, OFISHIM_INT64, 1, &ticket, NULL));
        add_to_word(updater->window, 0, 8, 1);
        updater->sum_of_tickets += ticket;
    }
    return NULL;
}

void updates_from_all_ranks_and_threads_are_atomic(struct rank *self)
{
    enum { TOTAL = RANKS * THREADS * ROUNDS };
    static int64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++) words[i] = 1;
    int64_t *ones = (int64_t *)gpu_allocate(self->rank, sizeof words);
    gpu_copy(ones, words, sizeof words);
    ofishim_window *window = new_device_window(self, 8 + sizeof words);
    struct updater updaters[THREADS] = {{window, ones, 0}, {window, words, 0}};
    pthread_t thread = 0;
    assert_int_equal(pthread_create(&thread, NULL, update, &updaters[1]), 0);
    update(&updaters[0]);
    pthread_join(thread, NULL);
    int64_t *sum_of_tickets = self->shared;
    __atomic_add_fetch(sum_of_tickets, updaters[0].sum_of_tickets + updaters[1].sum_of_tickets,
                       __ATOMIC_SEQ_CST);
    assert_ok(ofishim_window_barrier(window));

    assert_int_equal(*sum_of_tickets, TOTAL * (TOTAL - 1) / 2);
    assert_ok(ofishim_get(window, 0, 8, words, sizeof words, NULL));
    for (size_t i = 0; i < WORDS; i++) assert_int_equal(words[i], i == 0 ? 2 * TOTAL : TOTAL);
    assert_ok(ofishim_window_free(window));
    gpu_free(ones);
}

void a_signal_follows_its_data(struct rank *self)
{
    enum { BYTES = 3 * MIB };
    ofishim_window *window = new_device_window(self, BYTES + 8);
    unsigned char *base = ofishim_window_base(window);
    unsigned char *source = new_device_pattern(self, BYTES, (uint64_t)self->rank);
    uint64_t seen = 0;
    assert_ok(ofishim_put_signal(window, next_rank(self), 0, source, BYTES, BYTES, 7,
                                 OFISHIM_OP_REPLACE, NULL));
    assert_ok(ofishim_wait_word(self->context, (uint64_t *)(base + BYTES), OFISHIM_NOT_EQUAL, 0,
                                previous_rank(self), OFISHIM_FOREVER, &seen));
    assert_int_equal(seen, 7);
    assert_true(device_has_pattern(base, BYTES, (uint64_t)previous_rank(self)));
    assert_ok(ofishim_window_free(window));
    gpu_free(source);
}

// The memory belongs to a context that is not the primary one.
void the_current_context_stays(struct rank *self)
{
    ofishim_window *window = new_device_window(self, 64);
    assert_null(gpu_current_context());
    int64_t *word = (int64_t *)gpu_allocate_in_new_context(8);
    const void *current = gpu_current_context();
    assert_ok(ofishim_copy(self->context, word, &(int64_t){5}, 8));
    assert_ok(ofishim_put(window, next_rank(self), 0, word, 8, NULL));
    assert_ok(ofishim_fetch_op(window, next_rank(self), 0, word, word, OFISHIM_INT64,
                               OFISHIM_OP_PRODUCT, NULL));
    assert_int_equal(device_word(word), 5);
    assert_int_equal(get_word(window, next_rank(self), 0), 25);
    assert_ok(ofishim_window_free(window));
    assert_ptr_equal(gpu_current_context(), current);
    gpu_pop_context();
    gpu_free(word);
}

void a_strided_transfer_is_one_kernel(struct rank *self)
{
    if (skipped_without_fake()) return;
    ofishim_window *window = new_device_window(self, MIB);
    unsigned char *buffer = new_device_pattern(self, MIB, 1);
    const ofishim_level levels[] = {{50, 64, 48}, {40, 4096, 8192}};
    const long before = gpu_fake_count("kernels") + gpu_fake_count("copies");
    if (self->rank == 0) {
        assert_ok(ofishim_put_strided(window, 1, 0, buffer, 24, levels, 2, NULL));
        assert_ok(ofishim_accumulate_strided(window, 1, 0, buffer, 24, levels, 2, OFISHIM_INT32,
                                             NULL, NULL));
        assert_ok(ofishim_get_strided(window, 1, 0, buffer, 24, levels, 2, NULL));
        assert_int_equal(gpu_fake_count("kernels") + gpu_fake_count("copies") - before, 3);
    }
    assert_ok(ofishim_window_free(window));
    gpu_free(buffer);
}

// Rank 1 captures a graph, while its progress thread serves rank 0 and it makes calls of its own.
void a_capture_survives_requests(struct rank *self)
{
    rank_open(self);
    ofishim_window *window = new_device_window(self, 8);
    void *capture = self->rank == 1 ? gpu_begin_capture() : NULL;
    rank_barrier(self);
    if (self->rank == 0) {
        put_word(window, 1, 0, 40);
        assert_int_equal(add_to_word(window, 1, 0, 2), 40);
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 1, 0), 42);
    assert_ok(ofishim_window_free(new_device_window(self, 8)));
    if (self->rank == 1) assert_true(gpu_end_capture(capture));
    assert_ok(ofishim_window_free(window));
}
