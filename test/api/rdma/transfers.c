// Which transfers the NIC carries, and in what order.
#include "cases.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

void gets_and_puts_of_any_size_need_no_message(struct rank *self)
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

void wide_vectors_need_no_message(struct rank *self)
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

void wide_layouts_need_no_message(struct rank *self)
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
void wide_vectors_keep_their_order(struct rank *self)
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
void a_vector_never_waits_for_a_fence_on_itself(struct rank *self)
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

void a_refused_wide_vector_changes_nothing(struct rank *self)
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
