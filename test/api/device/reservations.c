// Memory that the program maps piece by piece into a reservation of addresses.
#include "cases.h"

enum { PIECES = 5, GAP = 3 };

static unsigned char *reserve_with_a_gap(const struct rank *self)
{
    unsigned char *start = gpu_reserve(self->rank, PIECES);
    for (size_t piece = 0; piece < PIECES; piece++) {
        if (piece != GAP) gpu_map_piece(self->rank, start + piece * GPU_PIECE);
    }
    return start;
}

static void free_from(unsigned char *start, size_t first)
{
    for (size_t piece = first; piece < PIECES; piece++) {
        if (piece != GAP) gpu_unmap_piece(start + piece * GPU_PIECE);
    }
    gpu_free_reservation(start, PIECES);
}

static unsigned char *allocate_plainly(size_t length)
{
    return gpu_allocate(0, length);
}

void pieces_of_a_reservation_serve_as_one(struct rank *self)
{
    enum { BYTES = 300 * KIB };
    unsigned char *start = reserve_with_a_gap(self);
    unsigned char *memory = start + 2 * GPU_PIECE - BYTES / 2;
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, memory, BYTES, NULL, &window));
    gpu_unmap_piece(start); // The window does not lie in it.
    exchange_in_each_way(self, window, memory, BYTES, allocate_plainly);
    assert_ok(ofishim_window_free(window));

    // A piece that has taken another's place is not the memory that was registered.
    ofishim_region *region = NULL;
    assert_ok(ofishim_region_register(self->context, memory, 8, NULL, &region));
    gpu_unmap_piece(start + GPU_PIECE);
    gpu_map_piece(self->rank, start + GPU_PIECE);
    assert_error(ofishim_region_release(region), OFISHIM_ERR_DEVICE, "was freed");
    free_from(start, 1);
}

void gaps_in_a_reservation_are_refused(struct rank *self)
{
    const char *cause = "past the end of what is mapped";
    const int next = next_rank(self);
    unsigned char *start = reserve_with_a_gap(self);
    unsigned char *gap = start + GAP * GPU_PIECE;
    ofishim_window *window = new_window(self, 64);
    ofishim_region *region = NULL;
    assert_error(ofishim_region_register(self->context, gap - 8, 9, NULL, &region),
                 OFISHIM_ERR_ARGUMENT, cause);
    assert_error(ofishim_region_register(self->context, start, PIECES * GPU_PIECE, NULL, &region),
                 OFISHIM_ERR_ARGUMENT, cause);
    assert_error(ofishim_accumulate(window, next, 0, gap - 8, 16, OFISHIM_INT64, NULL, NULL),
                 OFISHIM_ERR_ARGUMENT, cause);

    // The second lies across two pieces, and the third runs into the gap.
    void *local[] = {start, start + GPU_PIECE - 4, gap - 4};
    const uint64_t remote[] = {0, 8, 16};
    gpu_copy(local[0], &(int64_t){5}, 8);
    gpu_copy(local[1], &(int64_t){6}, 8);
    ofishim_pieces list = {local, remote, 3, 8};
    assert_error(ofishim_put_vector(window, next, &list, 1, NULL), OFISHIM_ERR_ARGUMENT, cause);
    assert_int_equal(get_word(window, next, 0), 0);
    list.count = 2;
    assert_ok(ofishim_put_vector(window, next, &list, 1, NULL));
    assert_int_equal(get_word(window, next, 0), 5);
    assert_int_equal(get_word(window, next, 8), 6);
    assert_ok(ofishim_window_free(window));
    free_from(start, 0);
}
