// The calls of layout.h. The model checks their results on layouts of a few runs.
#include "cases.h"

#include "support/model_layout.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Each side is irregular or one block, and there are more pieces than are listed at once.
void many_short_runs_keep_their_places(struct rank *self)
{
    enum { REPEATS = 150, EXTENT = 12, WORDS = REPEATS * EXTENT, EACH = 7 };
    static const ofishim_run runs[] = {{32, 12, 1, 0}, {0, 0, 1, 0}, {24, 4, 4, -8}};
    static const int words_of_runs[EACH] = {8, 9, 10, 6, 4, 2, 0};
    const ofishim_layout layouts[] = {{&(ofishim_run){0, 28, 1, 0}, 1, REPEATS, 28},
                                      {runs, COUNT_OF(runs), REPEATS, 48}};
    for (int sides = 1; sides <= 3; sides++) {
        const ofishim_layout *remote = &layouts[sides & 1];
        const ofishim_layout *local = &layouts[sides >> 1];
        int32_t source[WORDS];
        int32_t wanted_there[WORDS] = {0};
        int32_t wanted_here[WORDS] = {0};
        int32_t got[WORDS] = {0};
        for (int i = 0; i < WORDS; i++) source[i] = i + 1;
        for (int i = 0; i < REPEATS * EACH; i++) {
            const int places[] = {i, i / EACH * EXTENT + words_of_runs[i % EACH]};
            wanted_there[places[sides & 1]] = wanted_here[places[sides >> 1]] =
                2 * source[places[sides >> 1]];
        }
        ofishim_window *window = new_window(self, sizeof source);
        const int rank = next_rank(self);
        assert_ok(ofishim_put_layout(window, rank, 0, remote, source, local, NULL));
        assert_ok(ofishim_accumulate_layout(window, rank, 0, remote, source, local, OFISHIM_INT32,
                                            OFISHIM_OP_SUM, NULL));
        assert_ok(ofishim_get_layout(window, rank, 0, remote, got, local, NULL));
        assert_memory_equal(got, wanted_here, sizeof got);
        assert_ok(ofishim_window_barrier(window));
        assert_memory_equal(ofishim_window_base(window), wanted_there, sizeof wanted_there);
        assert_ok(ofishim_window_free(window));
    }
}

void blocks_of_any_length_are_packed_and_unpacked(struct rank *self)
{
    enum { LONGEST = 180, STRIDE = 190, BYTES = 4 * STRIDE };
    unsigned char source[BYTES];
    fill_pattern(source, BYTES, 1);
    ofishim_window *window = new_window(self, (size_t)LONGEST * BYTES);
    for (size_t length = 1; length <= LONGEST; length++) {
        const ofishim_run runs[] = {{0, length, 1, 0}, {BYTES - STRIDE, length, 3, -STRIDE}};
        const ofishim_layout spread = {runs, COUNT_OF(runs), 1, 0};
        const ofishim_layout packed = {&(ofishim_run){5, 4 * length, 1, 0}, 1, 1, 0};
        unsigned char wanted[BYTES] = {0};
        unsigned char got[BYTES];
        for (size_t block = 0; block < 4; block++)
            memcpy(wanted + (4 - block) % 4 * STRIDE, source + 5 + block * length, length);
        const uint64_t offset = (length - 1) * BYTES;
        assert_ok(
            ofishim_put_layout(window, next_rank(self), offset, &spread, source, &packed, NULL));
        assert_ok(ofishim_get(window, next_rank(self), offset, got, BYTES, NULL));
        assert_memory_equal(got, wanted, BYTES);
        assert_ok(ofishim_get_layout(window, next_rank(self), offset, &spread, got, &packed, NULL));
        memcpy(wanted + 5, source + 5, 4 * length);
        assert_memory_equal(got, wanted, BYTES);
    }
    assert_ok(ofishim_window_free(window));
}

void a_layout_may_list_addresses_and_spare_bytes(struct rank *self)
{
    ofishim_window *window = new_window(self, 16);
    static const char first[] = "ab";
    const char second[] = "cde";
    const ofishim_run addresses[] = {{(int64_t)(intptr_t)first, 2, 1, 0},
                                     {(int64_t)(intptr_t)second, 3, 1, 0}};
    const ofishim_run backwards = {-1, 1, 8, -2};
    assert_ok(ofishim_put_layout(window, next_rank(self), 16,
                                 &(ofishim_layout){&backwards, 1, 1, 0}, NULL,
                                 &(ofishim_layout){addresses, 2, 1, 0}, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_memory_equal(ofishim_window_base(window), "\0\0\0\0\0\0\0e\0d\0c\0b\0a", 16);
    assert_ok(ofishim_window_free(window));
}

void bad_layouts_are_refused(struct rank *self)
{
    static const struct {
        ofishim_run run;
        size_t repeats;
        int64_t extent;
        ofishim_status status;
        const char *words;
    } cases[] = {
        {{0, 8, 1, 0}, 1, 0, OFISHIM_ERR_ARGUMENT, "lists 8 bytes, too few for the 16"},
        {{0, 4, 4, 8}, 1, 0, OFISHIM_ERR_ARGUMENT, "whole number"},
        {{0, 8, SIZE_MAX, 8}, 1, 0, OFISHIM_ERR_ARGUMENT, "negative"},
        {{0, 8, 3, INT64_MAX}, 1, 0, OFISHIM_ERR_ARGUMENT, "overflowing"},
        {{INT64_MAX, 16, 1, 0}, 1, 0, OFISHIM_ERR_ARGUMENT, "overflowing"},
        {{0, 8, 1, 0}, 2, INT64_MIN, OFISHIM_ERR_ARGUMENT, "overflowing"},
        {{0, 8, 1, 0}, SIZE_MAX, 8, OFISHIM_ERR_ARGUMENT, "-1 repeats"},
        {{0, 8, 2, -8}, 1, 0, OFISHIM_ERR_RANGE, "outside"},
        {{0, 8, 1, 0}, 2, 64, OFISHIM_ERR_RANGE, "outside"},
    };
    ofishim_window *window = new_window(self, 64);
    const int rank = next_rank(self);
    const int64_t ones[2] = {1, 1};
    int64_t got[4];
    const ofishim_layout two = {&(ofishim_run){0, 16, 1, 0}, 1, 1, 0};
    const ofishim_layout four = {two.runs, 1, 2, 16};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ofishim_layout remote = {&cases[i].run, 1, cases[i].repeats, cases[i].extent};
        assert_error(ofishim_accumulate_layout(window, rank, 0, &remote, ones, &two, OFISHIM_INT64,
                                               OFISHIM_OP_REPLACE, NULL),
                     cases[i].status, cases[i].words);
    }
    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    assert_error(ofishim_put_layout(window, rank, 0, NULL, ones, &two, NULL), bad, "`remote`");
    assert_error(ofishim_put_layout(window, rank, 0, &two, NULL, &two, NULL), bad, "`source`");
    assert_error(ofishim_get_layout(window, rank, 0, &four, got, &two, NULL), bad, "too few");
    assert_error(ofishim_get_accumulate_layout(window, rank, 0, &four, ones, &two, got, &four,
                                               OFISHIM_INT64, OFISHIM_OP_SUM, NULL),
                 bad, "`source_layout` lists 16 bytes");
    assert_ok(ofishim_window_barrier(window));
    assert_true(is_filled_with(ofishim_window_base(window), 64, 0));
    assert_ok(ofishim_window_free(window));
}

enum { MOST_LISTED = 400 * 1024, MOST_SPAN = 3 * MOST_LISTED };

// It lists `bytes`, in one of several styles, from offset 0 on. The caller frees its runs.
static struct layout draw_long_layout(uint64_t *random, size_t unit, size_t bytes, size_t repeats)
{
    static const size_t widest[] = {1, 3, 40, MOST_LISTED};
    static const size_t most_blocks[] = {1, 1, 3, 200, MOST_LISTED};
    const size_t width = widest[draw_below(random, COUNT_OF(widest))];
    const size_t blocks = most_blocks[draw_below(random, COUNT_OF(most_blocks))];
    if (draw_below(random, 2) == 0) repeats = 1;
    ofishim_run *runs = malloc((2 * bytes / unit / repeats) * sizeof *runs);
    size_t count = 0;
    size_t span = 0;
    for (size_t left = bytes / unit / repeats; left != 0;) {
        const size_t units = 1 + draw_below(random, width < left ? width : left);
        const size_t rows = 1 + draw_below(random, blocks < left / units ? blocks : left / units);
        const int64_t stride = (int64_t)((units + draw_below(random, 2)) * unit);
        const bool backwards = draw_below(random, 9) == 0;
        runs[count++] =
            (ofishim_run){(int64_t)span + (backwards ? (int64_t)(rows - 1) * stride : 0),
                          units * unit, rows, backwards ? -stride : stride};
        if (draw_below(random, 50) == 0) runs[count++] = (ofishim_run){-99, unit, 0, 0};
        span += rows * (size_t)stride + draw_below(random, 2) * unit;
        left -= units * rows;
    }
    return (struct layout){.whole = {runs, count, repeats, (int64_t)span}, .span = span * repeats};
}

// So long that they are cut into several batches, at any point of a run or a repeat.
void long_layouts_keep_their_places(struct rank *self)
{
    static const size_t units[] = {1, 4, 8, 12, 64, 256};
    static const size_t repeat_counts[] = {1, 2, 7, 300};
    unsigned char *memory = map_memory(5 * (size_t)MOST_SPAN);
    unsigned char *here = memory + MOST_SPAN;
    unsigned char *there = here + MOST_SPAN; // What the next rank must hold.
    unsigned char *got = there + MOST_SPAN;
    unsigned char *packed = got + MOST_SPAN;
    ofishim_window *windows[2] = {new_window(self, MOST_SPAN)};
    assert_ok(ofishim_window_create(self->context, NULL, memory, MOST_SPAN, NULL, &windows[1]));
    const bool may_add = info_of(self->context).atomics != OFISHIM_SUPPORT_NATIVE;
    const int rank = next_rank(self);
    uint64_t random = (uint64_t)self->rank;
    for (unsigned round = 0; round < 24; round++) {
        const size_t unit = units[round / 2 % COUNT_OF(units)];
        const size_t repeats = repeat_counts[draw_below(&random, COUNT_OF(repeat_counts))];
        const size_t most = MOST_LISTED / (unit < 8 ? 3U : 1U) / repeats / unit;
        const size_t bytes = (1 + draw_below(&random, most)) * repeats * unit;
        const struct layout remote = draw_long_layout(&random, unit, bytes, repeats);
        const struct layout other = draw_long_layout(&random, unit, bytes, repeats);
        const struct layout adjacent = {.whole = {&(ofishim_run){0, bytes, 1, 0}, 1, 1, 0},
                                        .span = bytes};
        const struct layout *const sides[] = {&other, &adjacent, &other, &remote};
        const struct layout *local = sides[draw_below(&random, COUNT_OF(sides))];
        ofishim_window *window = windows[round % 2];

        assert_ok(ofishim_get(window, rank, 0, there, remote.span, NULL));
        fill_pattern(here, local->span, round);
        pack(local, here, packed);
        assert_ok(ofishim_put_layout(window, rank, 0, &remote.whole, here, &local->whole, NULL));
        if (may_add && unit == 12) { // The target refuses a pair that has been cut.
            assert_ok(ofishim_accumulate_layout(window, rank, 0, &remote.whole, here, &local->whole,
                                                OFISHIM_PAIR_DOUBLE_INT32, OFISHIM_OP_REPLACE,
                                                NULL));
        }
        if (may_add) {
            const ofishim_type type = unit == 1 ? OFISHIM_UINT8 : OFISHIM_UINT32;
            assert_ok(ofishim_accumulate_layout(window, rank, 0, &remote.whole, here, &local->whole,
                                                type, OFISHIM_OP_SUM, NULL));
            combine_elements(packed, packed, bytes, type, OFISHIM_OP_SUM);
        }
        const ofishim_layout start = {&(ofishim_run){0, bytes / 3 + 1, 1, 0}, 1, 1, 0};
        fill_pattern(packed, start.runs->length, round + 99);
        assert_ok(ofishim_put_layout(window, rank, 0, &remote.whole, packed, &start, NULL));
        unpack(&remote, packed, there);
        assert_ok(ofishim_get(window, rank, 0, got, remote.span, NULL));
        assert_true(memcmp(got, there, remote.span) == 0);

        memcpy(got, here, local->span);
        unpack(local, packed, here);
        assert_ok(ofishim_get_layout(window, rank, 0, &remote.whole, got, &local->whole, NULL));
        assert_true(memcmp(got, here, local->span) == 0);
        free((void *)remote.whole.runs);
        free((void *)other.whole.runs);
    }
    assert_ok(ofishim_window_free(windows[1]));
    assert_ok(ofishim_window_free(windows[0]));
    munmap(memory, 5 * (size_t)MOST_SPAN);
}

void only_the_runs_of_a_layout_need_be_attached(struct rank *self)
{
    enum { COUNT = 40 };
    if (info_of(self->context).atomics == OFISHIM_SUPPORT_NATIVE) {
        rank_skip("native atomics allow no dynamic window");
        return;
    }
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create_dynamic(self->context, NULL, &window));
    int64_t words[3 * COUNT + 1] = {0};
    int64_t data[2 * COUNT];
    int64_t got[2 * COUNT] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        assert_ok(ofishim_window_attach(window, &words[3 * i], 16));
        data[2 * i] = data[2 * i + 1] = (int64_t)i + 1;
    }
    uint64_t *addresses = self->shared;
    addresses[self->rank] = (uintptr_t)words;
    rank_barrier(self);

    const int next = next_rank(self);
    const ofishim_run backwards[] = {{8, 8, 1, 0}, {0, 8, 1, 0}};
    const ofishim_layout spread = {backwards, 2, COUNT, 24};
    const ofishim_layout packed = {&(ofishim_run){0, sizeof data, 1, 0}, 1, 1, 0};
    assert_ok(ofishim_put_layout(window, next, addresses[next], &spread, data, &packed, NULL));
    assert_ok(ofishim_get_layout(window, next, addresses[next], &spread, got, &packed, NULL));
    assert_memory_equal(got, data, sizeof data);
    assert_error(ofishim_get_layout(window, next, addresses[next] + 8, &spread, got, &packed, NULL),
                 OFISHIM_ERR_ARGUMENT, "not attached");
    assert_ok(ofishim_window_free(window));
}
