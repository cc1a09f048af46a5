// Put, get and accumulate, in each shape.
#include "cases.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Around the edges of inline sends, batches and provider transfers.
static const size_t lengths[] = {1, 7, 8, 65, 129, 1000, 4097, 16384, 16385, 70001, 600011};
enum { LONGEST = 600011, MARGIN = 3 };

void puts_and_gets_of_any_length_move_only_their_bytes(struct rank *self)
{
    ofishim_window *window = new_window(self, LONGEST + 2 * MARGIN);
    const unsigned char *base = ofishim_window_base(window);
    unsigned char *buffer = calloc(1, LONGEST + 2);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const size_t length = lengths[i];
        fill_pattern(buffer + 1, length, length + (size_t)self->rank);
        // Over TCP, a long put takes another route if it blocks.
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        assert_ok(ofishim_put(window, next_rank(self), MARGIN, buffer + 1, length,
                              self->rank % 2 ? &ticket : NULL));
        assert_ok(ofishim_wait(self->context, ticket));
        memset(buffer + 1, 0, length);
        assert_ok(ofishim_window_barrier(window));
        assert_true(is_filled_with(base, MARGIN, 0));
        assert_true(has_pattern(base + MARGIN, length, length + (size_t)previous_rank(self)));
        assert_true(is_filled_with(base + MARGIN + length, MARGIN, 0));

        assert_ok(ofishim_get(window, next_rank(self), MARGIN, buffer + 1, length, NULL));
        assert_true(has_pattern(buffer + 1, length, length + (size_t)self->rank));
        assert_true(buffer[0] == 0 && buffer[length + 1] == 0);
        assert_ok(ofishim_window_barrier(window));
    }
    free(buffer);
    assert_ok(ofishim_window_free(window));
}

void accumulates_scale_each_type_at_any_alignment(struct rank *self)
{
    enum { BYTES = 37 * LARGEST_ELEMENT, SKEWS = 3, ROOM = 640 };
    static const size_t skews[SKEWS] = {0, 4, 1};
    ofishim_window *window = new_window(self, (size_t)TYPE_COUNT * SKEWS * ROOM);
    for (size_t i = 0; i < (size_t)TYPE_COUNT * SKEWS; i++) {
        const ofishim_type type = (ofishim_type)(i / SKEWS);
        const size_t offset = i * ROOM + skews[i % SKEWS];
        unsigned char terms[BYTES + 1];
        unsigned char sums[BYTES] = {0};
        unsigned char got[BYTES];
        _Alignas(16) unsigned char scale[LARGEST_ELEMENT];
        fill_elements(terms + 1, BYTES, type, i);
        fill_elements(scale, sizeof scale, type, i + 100);
        const void *scales[] = {NULL, scale};
        for (size_t k = 0; k < COUNT_OF(scales); k++) {
            const ofishim_status status = ofishim_accumulate(
                window, next_rank(self), offset, terms + 1, BYTES, type, scales[k], NULL);
            // A NIC's atomics cannot take unaligned words: then nothing may change.
            if (status != OFISHIM_OK && skews[i % SKEWS] != 0 &&
                info_of(self->context).atomics == OFISHIM_SUPPORT_NATIVE) {
                assert_error(status, OFISHIM_ERR_ARGUMENT, "aligned");
                continue;
            }
            assert_ok(status);
            add_elements(sums, terms + 1, BYTES, type, scales[k]);
        }
        assert_ok(ofishim_get(window, next_rank(self), offset, got, BYTES, NULL));
        assert_memory_equal(got, sums, BYTES);
    }
    assert_ok(ofishim_window_free(window));
}

void strided_shapes_have_eight_levels(struct rank *self)
{
    enum { ROWS = 1 << OFISHIM_MAX_LEVELS };
    // The target holds the rows in bit-reversed order, with a gap after each.
    ofishim_level levels[OFISHIM_MAX_LEVELS];
    for (size_t level = 0; level < OFISHIM_MAX_LEVELS; level++) {
        levels[level] = (ofishim_level){2, sizeof(double) << level, ROWS * sizeof(double) >> level};
    }
    double rows[ROWS];
    for (int row = 0; row < ROWS; row++) rows[row] = row + 1;
    ofishim_window *window = new_window(self, 2 * sizeof rows);
    const int target = next_rank(self);
    const double two = 2;
    assert_ok(ofishim_put_strided(window, target, 0, rows, 8, levels, COUNT_OF(levels), NULL));
    assert_ok(ofishim_accumulate_strided(window, target, 0, rows, 8, levels, COUNT_OF(levels),
                                         OFISHIM_DOUBLE, &two, NULL));
    assert_ok(ofishim_get_strided(window, target, 0, rows, 8, levels, COUNT_OF(levels), NULL));
    assert_ok(ofishim_window_barrier(window));

    const double *base = ofishim_window_base(window);
    for (int row = 0; row < ROWS; row++) {
        size_t place = 0;
        for (size_t level = 0; level < OFISHIM_MAX_LEVELS; level++) {
            if (row >> level & 1) place += levels[level].remote_stride / sizeof(double);
        }
        assert_true(rows[row] == 3 * (row + 1) && base[place] == rows[row] && base[place + 1] == 0);
    }
    assert_ok(ofishim_window_free(window));
}

void overlapping_rows_and_pieces_are_written_in_order(struct rank *self)
{
    enum { ROWS = 5, WIDEST = 70000 };
    static const size_t widths[] = {16, 3000, WIDEST};
    ofishim_window *window = new_window(self, (size_t)ROWS * WIDEST);
    unsigned char(*buffers)[ROWS * WIDEST] = malloc(3 * sizeof *buffers);
    unsigned char *source = buffers[0];
    unsigned char *expected = buffers[1];
    unsigned char *got = buffers[2];
    const int target = next_rank(self);
    for (size_t i = 0; i < 2 * COUNT_OF(widths); i++) {
        const size_t width = widths[i / 2];
        const size_t span = (ROWS + 1) * width / 2;
        void *local[ROWS];
        uint64_t remote[ROWS];
        fill_pattern(source, ROWS * width, i);
        for (size_t row = 0; row < ROWS; row++) {
            local[row] = source + row * width;
            remote[row] = row * width / 2;
            memcpy(expected + remote[row], local[row], width);
        }
        const ofishim_level level = {ROWS, width, width / 2};
        const ofishim_pieces pieces = {local, remote, ROWS, width};
        assert_ok(i % 2 ? ofishim_put_vector(window, target, &pieces, 1, NULL)
                        : ofishim_put_strided(window, target, 0, source, width, &level, 1, NULL));
        assert_ok(ofishim_get(window, target, 0, got, span, NULL));
        assert_true(memcmp(got, expected, span) == 0);

        for (size_t row = 0; row < ROWS; row++) local[row] = got;
        const ofishim_level onto_one_row = {ROWS, 0, width / 2};
        assert_ok(i % 2
                      ? ofishim_get_vector(window, target, &pieces, 1, NULL)
                      : ofishim_get_strided(window, target, 0, got, width, &onto_one_row, 1, NULL));
        assert_true(memcmp(got, expected + remote[ROWS - 1], width) == 0);
    }
    free(buffers);
    assert_ok(ofishim_window_free(window));
}

void pieces_by_address_may_lie_in_different_windows(struct rank *self)
{
    int64_t own[2] = {0};
    ofishim_window *windows[3] = {new_window(self, 16), new_window(self, 16), NULL};
    assert_ok(ofishim_window_create(self->context, NULL, own, sizeof own, NULL, &windows[2]));
    ofishim_window *space = ofishim_address_space(self->context);
    const int target = next_rank(self);
    int64_t values[] = {10, 20, 30, 40};
    void *const local[] = {&values[0], &values[1], &values[2], &values[3]};
    uint64_t remote[4];
    for (size_t i = 0; i < 4; i++) remote[i] = part_of(windows[i % 3], target).address + i / 3 * 8;
    const ofishim_pieces pieces = {local, remote, 4, sizeof(int64_t)};
    assert_ok(ofishim_put_vector(space, target, &pieces, 1, NULL));
    assert_ok(ofishim_accumulate_vector(space, target, &pieces, 1, OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_get_vector(space, target, &pieces, 1, NULL));
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(values[i], 20 * (i + 1));
        assert_int_equal(get_word(windows[i % 3], target, i / 3 * 8), values[i]);
    }
    for (size_t i = 0; i < 3; i++) assert_ok(ofishim_window_free(windows[i]));
}

void empty_transfers_succeed_and_move_nothing(struct rank *self)
{
    ofishim_window *window = new_window(self, 64);
    const int target = next_rank(self);
    int64_t word = 7;
    void *const local[] = {&word};
    const uint64_t remote[] = {0};
    const ofishim_pieces empty[] = {{local, remote, 1, 0}, {NULL, NULL, 0, 8}};
    const ofishim_level none[] = {{3, 0, 8}, {0, 8, 8}};
    ofishim_ticket ticket = 12345;
    assert_ok(ofishim_put(window, target, 0, NULL, 0, NULL));
    assert_ok(ofishim_get(window, target, 64, NULL, 0, &ticket));
    assert_ok(ofishim_wait(self->context, ticket));
    assert_ok(ofishim_accumulate(window, target, 0, &word, 0, OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_put_strided(window, target, 0, &word, 8, none, 2, NULL));
    assert_ok(ofishim_get_strided(window, target, 0, &word, 0, none, 1, NULL));
    assert_ok(ofishim_put_vector(window, target, empty, 2, NULL));
    assert_ok(ofishim_get_vector(window, target, empty, 2, NULL));
    assert_ok(ofishim_accumulate_vector(window, target, NULL, 0, OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_true(word == 7 && is_filled_with(ofishim_window_base(window), 64, 0));
    assert_ok(ofishim_window_free(window));
}

void tickets_may_be_waited_on_twice_or_never(struct rank *self)
{
    enum { COUNT = 40, BYTES = 20000 };
    ofishim_window *window = new_window(self, (size_t)COUNT * BYTES);
    unsigned char(*rows)[BYTES] = malloc(COUNT * sizeof *rows);
    ofishim_ticket tickets[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        fill_pattern(rows[i], BYTES, i);
        assert_ok(ofishim_put(window, next_rank(self), i * BYTES, rows[i], BYTES, &tickets[i]));
    }
    assert_ok(ofishim_wait_all(self->context));
    memset(rows, 0, COUNT * sizeof *rows);
    for (size_t i = 0; i < COUNT; i++) {
        assert_ok(ofishim_test(self->context, tickets[i]));
        assert_ok(ofishim_get(window, next_rank(self), i * BYTES, rows[i], BYTES, &tickets[i]));
        assert_true(tickets[i] <= INT32_MAX);
    }
    while (ofishim_test(self->context, tickets[0]) == OFISHIM_AGAIN) sleep_ms(1);
    assert_true(has_pattern(rows[0], BYTES, 0));
    for (size_t i = COUNT; i-- > 0;) {
        assert_ok(ofishim_wait(self->context, tickets[i]));
        assert_true(has_pattern(rows[i], BYTES, i));
        assert_ok(ofishim_wait(self->context, tickets[i]));
    }
    assert_ok(ofishim_wait(self->context, OFISHIM_TICKET_DONE));
    free(rows);
    assert_ok(ofishim_window_free(window));
}

// A cached registration would go on using the old pages.
void a_buffer_may_be_remapped_at_the_same_address(struct rank *self)
{
    const size_t length = 256 * KIB;
    ofishim_window *window = new_window(self, length);
    unsigned char *buffer = map_memory(length);
    for (uint64_t round = 0; round < 6; round++) {
        assert_ptr_equal(mmap(buffer, length, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
                         buffer);
        if (round % 2 == 0) {
            fill_pattern(buffer, length, round);
            assert_ok(ofishim_put(window, next_rank(self), 0, buffer, length, NULL));
        } else {
            assert_ok(ofishim_get(window, next_rank(self), 0, buffer, length, NULL));
            assert_true(has_pattern(buffer, length, round - 1));
        }
    }
    munmap(buffer, length);
    assert_ok(ofishim_window_free(window));
}

void local_buffers_may_be_read_only_or_part_of_a_window(struct rank *self)
{
    const size_t length = 128 * KIB;
    ofishim_window *window = new_window(self, 2 * length);
    unsigned char *base = ofishim_window_base(window);
    unsigned char *constant = map_memory(length);
    fill_pattern(constant, length, 5);
    assert_int_equal(mprotect(constant, length, PROT_READ), 0);
    assert_ok(ofishim_put(window, next_rank(self), 0, constant, length, NULL));
    assert_ok(ofishim_get(window, next_rank(self), 0, base + length, length, NULL));
    assert_true(has_pattern(base + length, length, 5));
    munmap(constant, length);
    assert_ok(ofishim_window_free(window));
}
