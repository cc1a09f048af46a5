#include "cases.h"

#include <stdlib.h>

ofishim_memory_options on_device(const struct rank *self)
{
    return (ofishim_memory_options){sizeof(ofishim_memory_options), OFISHIM_MEMORY_DEVICE,
                                    self->rank % gpu_count(), 0};
}

ofishim_window *new_device_window(struct rank *self, size_t length)
{
    const ofishim_memory_options options = on_device(self);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, NULL, length, &options, &window));
    return window;
}

unsigned char *new_device_pattern(const struct rank *self, size_t length, uint64_t seed)
{
    unsigned char *pattern = malloc(length);
    unsigned char *memory = gpu_allocate(self->rank, length);
    fill_pattern(pattern, length, seed);
    gpu_copy(memory, pattern, length);
    free(pattern);
    return memory;
}

bool device_has_pattern(const void *bytes, size_t length, uint64_t seed)
{
    unsigned char *copy = malloc(length);
    gpu_copy(copy, bytes, length);
    const bool has = has_pattern(copy, length, seed);
    free(copy);
    return has;
}

int64_t device_word(const void *word)
{
    int64_t value = 0;
    gpu_copy(&value, word, sizeof value);
    return value;
}

ofishim_region *exchange_keys(struct rank *self, void *base, size_t length,
                              const ofishim_memory_options *options, ofishim_key_info *next)
{
    ofishim_key *keys = self->shared;
    ofishim_region *region = NULL;
    rank_barrier(self);
    assert_ok(ofishim_region_register(self->context, base, length, options, &region));
    assert_ok(ofishim_region_export(region, &keys[self->rank]));
    rank_barrier(self);
    *next = (ofishim_key_info){.struct_size = sizeof *next};
    assert_ok(ofishim_key_import(self->context, &keys[next_rank(self)], next));
    return region;
}

// As own_part_has_pattern, whose name in test/harness/races.supp matches this one too.
static bool own_part_has_pattern_on_device(const void *part, size_t length, uint64_t seed)
{
    return device_has_pattern(part, length, seed);
}

static void exchange(struct rank *self, ofishim_window *window, uint64_t place,
                     const unsigned char *memory, unsigned char *buffer, size_t length)
{
    static uint64_t seed;
    const int next = next_rank(self);
    unsigned char *pattern = new_device_pattern(self, length, ++seed);
    gpu_copy(buffer, pattern, length);
    assert_ok(ofishim_put(window, next, place, buffer, length, NULL));
    assert_ok(ofishim_flush_peer(self->context, next));
    rank_barrier(self);
    assert_true(own_part_has_pattern_on_device(memory, length, seed));
    gpu_copy(buffer, pattern + 1, length - 1);
    assert_ok(ofishim_get(window, next, place, buffer, length, NULL));
    assert_true(device_has_pattern(buffer, length, seed));
    rank_barrier(self);
    gpu_free(pattern);
}

void exchange_in_each_way(struct rank *self, ofishim_window *window, unsigned char *memory,
                          size_t length, unsigned char *(*allocate)(size_t))
{
    unsigned char *buffer = allocate(length);
    exchange(self, window, 0, memory, buffer, length);
    assert_ok(ofishim_window_barrier(window));

    ofishim_key_info next;
    ofishim_region *region = exchange_keys(self, memory, length, NULL, &next);
    exchange(self, ofishim_address_space(self->context), next.address, memory, buffer, length);
    assert_ok(ofishim_key_forget(self->context, (ofishim_key *)self->shared + next_rank(self)));
    assert_ok(ofishim_region_release(region));

    ofishim_window *dynamic = NULL;
    assert_ok(ofishim_window_create_dynamic(self->context, NULL, &dynamic));
    assert_ok(ofishim_window_attach(dynamic, memory, length));
    rank_barrier(self);
    exchange(self, dynamic, next.address, memory, buffer, length);
    assert_ok(ofishim_window_free(dynamic));
    gpu_free(buffer);
}

bool skipped_without_fake(void)
{
    if (!gpu_is_fake()) rank_skip("it needs the fake CUDA driver");
    return !gpu_is_fake();
}
