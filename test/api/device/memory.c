// The ways to open device memory to peers.
#include "cases.h"

#include <string.h>

void regions_serve_until_released(struct rank *self)
{
    enum { BYTES = 300 * KIB, MARGIN = 4104 };
    ofishim_window *space = ofishim_address_space(self->context);
    unsigned char *memory = new_device_pattern(self, BYTES + MARGIN, 9);
    unsigned char *source = new_device_pattern(self, BYTES, 1);
    const ofishim_memory_options options = on_device(self);
    ofishim_key_info next;
    ofishim_region *region = exchange_keys(self, memory + MARGIN, BYTES, &options, &next);
    assert_ok(ofishim_put(space, next.peer, next.address, source, BYTES, NULL));
    assert_ok(ofishim_flush_peer(self->context, next.peer));
    rank_barrier(self);
    assert_ok(ofishim_region_release(region));
    rank_barrier(self);
    assert_error(ofishim_get(space, next.peer, next.address, source, 8, NULL), OFISHIM_ERR_RANGE,
                 "stale");
    assert_true(device_has_pattern(memory, MARGIN, 9) &&
                device_has_pattern(memory + MARGIN, BYTES, 1));

    // The kind is found out without an option.
    const ofishim_memory_options read_only = {sizeof read_only, OFISHIM_MEMORY_HOST, 0,
                                              OFISHIM_MEMORY_READ_ONLY};
    region = exchange_keys(self, memory, MARGIN, &read_only, &next);
    assert_ok(ofishim_get(space, next.peer, next.address, source, MARGIN, NULL));
    assert_true(device_has_pattern(source, MARGIN, 9));
    assert_error(ofishim_put(space, next.peer, next.address, source, 8, NULL), OFISHIM_ERR_ARGUMENT,
                 "read-only");
    rank_barrier(self);
    assert_ok(ofishim_region_release(region));
    gpu_free(memory);
    gpu_free(source);
}

void managed_memory_is_either_kind(struct rank *self)
{
    int64_t *word = (int64_t *)gpu_allocate_managed(8);
    *word = 0;
    for (int kind = OFISHIM_MEMORY_HOST; kind <= OFISHIM_MEMORY_DEVICE; kind++) {
        const ofishim_memory_options options = {sizeof options, (ofishim_memory_kind)kind, 0, 0};
        ofishim_window *window = NULL;
        assert_ok(ofishim_window_create(self->context, NULL, word, 8, &options, &window));
        assert_ptr_equal(part_of(window, self->rank).local,
                         kind == OFISHIM_MEMORY_HOST ? word : NULL);
        for (int rank = 0; rank < self->size; rank++) add_to_word(window, rank, 0, 1);
        assert_ok(ofishim_window_free(window));
    }
    assert_int_equal(*word, 2 * self->size);
    gpu_free(word);
}

void attachments_may_be_on_a_device(struct rank *self)
{
    enum { BYTES = 200 * KIB };
    static int64_t host_word;
    ofishim_window *window = NULL;
    unsigned char *memory = new_device_pattern(self, BYTES, 3);
    unsigned char *source = new_device_pattern(self, BYTES, 4);
    uint64_t(*addresses)[2] = self->shared;
    assert_ok(ofishim_window_create_dynamic(self->context, NULL, &window));
    assert_ok(ofishim_window_attach(window, memory, BYTES / 2));
    assert_ok(ofishim_window_attach(window, memory + BYTES / 2, BYTES / 2));
    assert_ok(ofishim_window_attach(window, &host_word, 8));
    addresses[self->rank][0] = (uintptr_t)memory;
    addresses[self->rank][1] = (uintptr_t)&host_word;
    rank_barrier(self);

    const int next = next_rank(self);
    for (size_t i = 0; i < 2; i++) {
        int64_t found = 0;
        put_word(window, next, addresses[next][i], 40);
        assert_ok(ofishim_compare_swap(window, next, addresses[next][i], OFISHIM_INT64, 40, 41,
                                       &found, NULL));
        assert_int_equal(found, 40);
        assert_int_equal(add_to_word(window, next, addresses[next][i], 1), 41);
    }
    assert_ok(ofishim_put(window, next, addresses[next][0], source, BYTES, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_true(device_has_pattern(memory, BYTES, 4));
    assert_int_equal(host_word, 42);
    assert_ok(ofishim_window_detach(window, memory));
    rank_barrier(self);
    assert_error(ofishim_get(window, next, addresses[next][0], source, 8, NULL),
                 OFISHIM_ERR_ARGUMENT, "not attached");
    assert_ok(ofishim_window_free(window));
    gpu_free(memory);
    gpu_free(source);
}

// Neighbours then open one handle twice. Rank 2's part of the second is empty.
void windows_share_one_allocation(struct rank *self)
{
    const long freed_while_mapped = gpu_fake_count("freed_while_mapped");
    const ofishim_memory_options options = on_device(self);
    unsigned char *memory = gpu_allocate(self->rank, 8 * KIB);
    ofishim_window *windows[2] = {NULL};
    assert_ok(ofishim_window_create(self->context, NULL, memory, 8, &options, &windows[0]));
    assert_ok(ofishim_window_create(self->context, NULL, memory + 5000, self->rank == 2 ? 0 : 64,
                                    &options, &windows[1]));
    put_word(windows[0], next_rank(self), 0, 1);
    assert_ok(ofishim_window_free(windows[0]));
    put_word(windows[1], 0, 8 * (uint64_t)self->rank, 10 + self->rank);
    assert_ok(ofishim_window_free(windows[1]));
    assert_int_equal(device_word(memory), 1);
    for (size_t rank = 0; self->rank == 0 && rank < RANKS; rank++)
        assert_int_equal(device_word(memory + 5000 + 8 * rank), 10 + rank);
    gpu_free(memory);
    assert_int_equal(gpu_fake_count("freed_while_mapped"), freed_while_mapped);
}

// They are long enough for a provider's RMA, and to be used in place.
void managed_memory_serves_large_transfers(struct rank *self)
{
    unsigned char *memory = gpu_allocate_managed(MIB);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, memory, MIB, NULL, &window));
    exchange_in_each_way(self, window, memory, MIB, gpu_allocate_managed);
    assert_ok(ofishim_window_free(window));
    gpu_free(memory);
}
