// Order across routes, visibility after a flush, and progress without the application.
#include "cases.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { WORDS = 16384, PROBE = WORDS - 1 };
// The routes between hosts differ for these: a batch, provider RMA, a packed shape, an atomic.
enum way { SMALL, LARGE, SCATTERED, ATOMIC, ADDING, WAY_COUNT };

struct line {
    ofishim_window *window;
    int rank;
    int64_t value; // Of the word at PROBE.
    int64_t words[WORDS];
};

static const ofishim_level every_64th = {WORDS / 64, 512, 512};

static struct line *new_line(struct rank *self, int rank)
{
    struct line *line = calloc(1, sizeof *line);
    line->window = new_window(self, sizeof line->words);
    line->rank = rank;
    return line;
}

static void free_line(struct line *line)
{
    assert_ok(ofishim_window_free(line->window));
    free(line);
}

static void raise_probe(struct line *line, enum way way)
{
    const int64_t one = 1;
    int64_t *probe = &line->words[PROBE];
    *probe = ++line->value;
    ofishim_window *window = line->window;
    switch (way) {
    case SMALL: put_word(window, line->rank, PROBE * 8UL, *probe); break;
    case LARGE:
        assert_ok(ofishim_put(window, line->rank, 0, line->words, sizeof line->words, NULL));
        break;
    case SCATTERED:
        assert_ok(ofishim_put_strided(window, line->rank, 63 * 8UL, &line->words[63], 8,
                                      &every_64th, 1, NULL));
        break;
    case ATOMIC:
        assert_int_equal(add_to_word(window, line->rank, PROBE * 8UL, 1), *probe - 1);
        break;
    default:
        assert_ok(ofishim_accumulate(window, line->rank, PROBE * 8UL, &one, 8, OFISHIM_INT64, NULL,
                                     NULL));
    }
    *probe = -1;
}

static int64_t read_probe(struct line *line, enum way way)
{
    ofishim_window *window = line->window;
    switch (way) {
    case SMALL: return get_word(window, line->rank, PROBE * 8UL);
    case LARGE:
        assert_ok(ofishim_get(window, line->rank, 0, line->words, sizeof line->words, NULL));
        return line->words[PROBE];
    case SCATTERED:
        assert_ok(ofishim_get_strided(window, line->rank, 63 * 8UL, &line->words[63], 8,
                                      &every_64th, 1, NULL));
        return line->words[PROBE];
    default: return add_to_word(window, line->rank, PROBE * 8UL, 0);
    }
}

void blocking_operations_keep_their_order_across_routes(struct rank *self)
{
    struct line *line = new_line(self, next_rank(self));
    for (int i = 0; i < WAY_COUNT * WAY_COUNT * ADDING; i++) {
        raise_probe(line, (enum way)(i % WAY_COUNT));
        raise_probe(line, (enum way)(i / WAY_COUNT % WAY_COUNT));
        assert_int_equal(read_probe(line, (enum way)(i / WAY_COUNT / WAY_COUNT)), line->value);
    }
    free_line(line);
}

static int has_reached(void *counters)
{
    const atomic_int *pair = ((atomic_int **)counters)[0];
    return *pair >= *((atomic_int **)counters)[1];
}

static void await_count(struct rank *self, atomic_int *counter, int count)
{
    atomic_int wanted = count;
    atomic_int *counters[] = {counter, &wanted};
    assert_ok(ofishim_progress_until(self->context, has_reached, counters));
}

// The signal goes through memory, outside the library, and so is as fast as one can be.
static void write_flush_signal_read(struct rank *self, int writer, int owner, int reader)
{
    enum { ROUNDS = WAY_COUNT * 3 };
    struct line *line = new_line(self, owner);
    atomic_int *signal = (atomic_int *)self->shared + writer;
    for (int round = 0; round < ROUNDS; round++) {
        if (self->rank == writer) {
            await_count(self, signal, 2 * round);
            raise_probe(line, (enum way)(round % WAY_COUNT));
            assert_ok(round % 3 == 0   ? ofishim_flush_peer(self->context, owner)
                      : round % 3 == 1 ? ofishim_flush_window(line->window)
                                       : ofishim_flush_all(self->context));
            ++*signal;
        } else if (self->rank == reader) {
            await_count(self, signal, 2 * round + 1);
            assert_int_equal(read_probe(line, (enum way)(round % ADDING)), round + 1);
            ++*signal;
        }
    }
    free_line(line);
}

void a_flushed_write_is_never_stale_for_a_third_rank(struct rank *self)
{
    write_flush_signal_read(self, 0, 2, 3);
    write_flush_signal_read(self, 1, 0, 2);
    write_flush_signal_read(self, 2, 0, 0);
}

static bool skip_without_thread(struct rank *self)
{
    if (info_of(self->context).progress == OFISHIM_PROGRESS_THREAD) return false;
    rank_skip("progress is manual");
    return true;
}

void a_target_outside_the_library_is_served(struct rank *self)
{
    if (skip_without_thread(self)) return;
    struct line *line = new_line(self, 0);
    atomic_int *served = self->shared;
    if (self->rank == RANKS - 1) {
        for (int way = 0; way < WAY_COUNT; way++) {
            raise_probe(line, (enum way)way);
            assert_ok(ofishim_flush_all(self->context));
            assert_int_equal(read_probe(line, (enum way)way), line->value);
        }
        *served = 1;
    }
    while (self->rank == 0 && *served == 0) continue; // Computing.
    free_line(line);
}

void a_batched_write_leaves_without_another_call(struct rank *self)
{
    if (skip_without_thread(self)) return;
    struct line *line = new_line(self, 0);
    for (int way = 0; way < WAY_COUNT; way++) {
        if (self->rank == RANKS - 1) raise_probe(line, (enum way)way);
        while (self->rank == 0 && read_probe(line, SMALL) != way + 1) sleep_ms(1);
        rank_meet(self, NULL);
    }
    free_line(line);
}
