// Regions and their keys.
#include "cases.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BYTES = 200000 };

// A region of every rank, with the next rank's imported.
struct exchange {
    unsigned char *memory;
    ofishim_region *region;
    ofishim_key key;
    ofishim_key_info theirs;
};

static struct exchange share(struct rank *self, unsigned char *memory, size_t length)
{
    struct exchange exchange = {.memory = memory, .theirs.struct_size = sizeof exchange.theirs};
    ofishim_key *keys = self->shared;
    assert_ok(ofishim_region_register(self->context, memory, length, NULL, &exchange.region));
    assert_ok(ofishim_region_export(exchange.region, &keys[self->rank]));
    rank_barrier(self);
    exchange.key = keys[next_rank(self)];
    rank_barrier(self);
    assert_ok(ofishim_key_import(self->context, &exchange.key, &exchange.theirs));
    assert_int_equal(exchange.theirs.peer, next_rank(self));
    assert_int_equal(exchange.theirs.length, length);
    return exchange;
}

static void unshare_region(struct rank *self, struct exchange *exchange)
{
    assert_ok(ofishim_key_forget(self->context, &exchange->key));
    rank_barrier(self);
    assert_ok(ofishim_region_release(exchange->region));
}

void an_imported_region_is_reached_by_address(struct rank *self)
{
    struct exchange exchange = share(self, calloc(1, BYTES), BYTES);
    ofishim_window *space = ofishim_address_space(self->context);
    const int peer = exchange.theirs.peer;
    const uint64_t address = exchange.theirs.address;
    unsigned char *buffer = malloc(BYTES);
    assert_ok(ofishim_key_import(self->context, &exchange.key, NULL));
    assert_int_equal(add_to_word(space, peer, address, 5), 0);
    assert_int_equal(get_word(space, peer, address), 5);
    fill_pattern(buffer, BYTES, 9);
    assert_ok(ofishim_put(space, peer, address, buffer, BYTES, NULL));
    assert_status(ofishim_put(space, peer, address + 1, buffer, BYTES, NULL), OFISHIM_ERR_RANGE);
    assert_status(ofishim_put(space, peer, address - 1, buffer, 2, NULL), OFISHIM_ERR_RANGE);
    memset(buffer, 0, BYTES);
    assert_ok(ofishim_get(space, peer, address, buffer, BYTES, NULL));
    assert_true(has_pattern(buffer, BYTES, 9));

    unshare_region(self, &exchange);
    assert_true(has_pattern(exchange.memory, BYTES, 9));
    assert_status(ofishim_get(space, peer, address, buffer, 1, NULL), OFISHIM_ERR_RANGE);
    assert_error(ofishim_key_forget(self->context, &exchange.key), OFISHIM_ERR_ARGUMENT, "key");
    free(buffer);
    free(exchange.memory);
}

// A write may fail at once or at the next flush.
static ofishim_status flushed(struct rank *self, ofishim_status status)
{
    const ofishim_status later = ofishim_flush_all(self->context);
    return status != OFISHIM_OK ? status : later;
}

void a_stale_key_is_an_error_and_never_a_write(struct rank *self)
{
    struct exchange exchange = share(self, calloc(1, BYTES), BYTES);
    ofishim_window *window = new_window(self, 8);
    ofishim_window *space = ofishim_address_space(self->context);
    const int peer = exchange.theirs.peer;
    const uint64_t address = exchange.theirs.address;
    // The same memory is registered again, which must not revive the old key.
    assert_ok(ofishim_region_release(exchange.region));
    assert_ok(
        ofishim_region_register(self->context, exchange.memory, BYTES, NULL, &exchange.region));
    rank_barrier(self);

    unsigned char *ones = memset(malloc(BYTES), 1, BYTES);
    int64_t word = 0;
    for (size_t length = 8; length <= BYTES; length *= BYTES / 8) {
        assert_status(flushed(self, ofishim_put(space, peer, address, ones, length, NULL)),
                      OFISHIM_ERR_RANGE);
        assert_status(flushed(self, ofishim_accumulate(space, peer, address, ones, length,
                                                       OFISHIM_INT32, NULL, NULL)),
                      OFISHIM_ERR_RANGE);
        assert_status(ofishim_get(space, peer, address, ones, length, NULL), OFISHIM_ERR_RANGE);
    }
    assert_status(ofishim_fetch_add(space, peer, address, OFISHIM_INT64, 1, &word, NULL),
                  OFISHIM_ERR_RANGE);
    assert_true(is_filled_with(ones, BYTES, 1));

    // The peer is still usable, and another window's flush does not take the blame.
    const ofishim_status started = ofishim_put(space, peer, address, ones, 8, NULL);
    put_word(window, peer, 0, 4);
    assert_ok(ofishim_flush_window(window));
    assert_status(started != OFISHIM_OK ? started : ofishim_flush_peer(self->context, peer),
                  OFISHIM_ERR_RANGE);
    assert_int_equal(get_word(window, peer, 0), 4);

    // Nor does it for a get that spans the window and the stale key.
    const ofishim_pieces both = {(void *[]){&word, ones},
                                 (uint64_t[]){part_of(window, peer).address, address}, 2, 8};
    ofishim_ticket ticket = 0;
    assert_ok(ofishim_get_vector(space, peer, &both, 1, &ticket));
    assert_status(ofishim_wait_all(self->context), OFISHIM_ERR_RANGE);
    assert_ok(ofishim_flush_window(window));
    unshare_region(self, &exchange);
    assert_true(is_filled_with(exchange.memory, BYTES, 0));
    assert_ok(ofishim_window_free(window));
    free(ones);
    free(exchange.memory);
}

void the_newest_region_that_holds_the_bytes_serves_them(struct rank *self)
{
    unsigned char *memory = calloc(1, 256);
    struct exchange whole = share(self, memory, 256);
    struct exchange middle = share(self, memory + 64, 64);
    ofishim_window *space = ofishim_address_space(self->context);
    const int peer = whole.theirs.peer;
    const uint64_t address = whole.theirs.address;
    assert_ok(ofishim_region_release(middle.region));
    rank_barrier(self);

    int64_t words[2];
    assert_status(ofishim_get(space, peer, address + 64, words, 16, NULL), OFISHIM_ERR_RANGE);
    assert_ok(ofishim_get(space, peer, address + 120, words, 16, NULL));
    assert_ok(ofishim_get(space, peer, address + 200, words, 16, NULL));
    assert_ok(ofishim_key_forget(self->context, &middle.key));
    assert_ok(ofishim_get(space, peer, address + 64, words, 16, NULL));
    unshare_region(self, &whole);
    free(memory);
}

void a_damaged_key_is_refused(struct rank *self)
{
    int64_t word = 0;
    struct exchange exchange = share(self, (unsigned char *)&word, sizeof word);
    for (size_t bit = 0; bit < (size_t)8 * OFISHIM_KEY_SIZE; bit++) {
        ofishim_key damaged = exchange.key;
        damaged.bytes[bit / 8] ^= (unsigned char)(1U << bit % 8);
        assert_error(ofishim_key_import(self->context, &damaged, NULL), OFISHIM_ERR_ARGUMENT,
                     "key");
    }
    const ofishim_key zeros = {{0}};
    assert_error(ofishim_key_import(self->context, &zeros, NULL), OFISHIM_ERR_ARGUMENT, "key");
    unshare_region(self, &exchange);
}

void a_region_released_under_fire_stops_changing(struct rank *self)
{
    struct exchange exchange = share(self, calloc(1, BYTES), BYTES);
    ofishim_window *space = ofishim_address_space(self->context);
    if (self->rank == 1) {
        unsigned char *ones = memset(malloc(BYTES), 1, BYTES);
        ofishim_status status = OFISHIM_OK;
        for (size_t i = 0; status == OFISHIM_OK; i++) {
            status = ofishim_put(space, 2, exchange.theirs.address, ones, i % 2 ? 8 : BYTES, NULL);
            if (i % 4 == 3 || status != OFISHIM_OK) status = flushed(self, status);
        }
        assert_status(status, OFISHIM_ERR_RANGE);
        free(ones);
    } else if (self->rank == 2) {
        for (int i = 0; i < 5; i++, sleep_ms(1)) assert_ok(ofishim_progress(self->context));
        assert_ok(ofishim_region_release(exchange.region));
        exchange.region = NULL;
        memset(exchange.memory, 0, BYTES);
    }
    unshare_region(self, &exchange);
    assert_true(is_filled_with(exchange.memory, BYTES, 0));
    free(exchange.memory);
}

void a_read_only_region_takes_only_gets(struct rank *self)
{
    const size_t length = 300 * KIB;
    unsigned char *memory = map_memory(length);
    fill_pattern(memory, length, (uint64_t)self->rank);
    assert_int_equal(mprotect(memory, length, PROT_READ), 0);
    const ofishim_memory_options options = {.struct_size = sizeof options,
                                            .flags = OFISHIM_MEMORY_READ_ONLY};
    ofishim_region *region = NULL;
    ofishim_key *keys = self->shared;
    assert_error(ofishim_region_register(self->context, memory, length, NULL, &region),
                 OFISHIM_ERR_ARGUMENT, "reading and writing");
    assert_ok(ofishim_region_register(self->context, memory, length, &options, &region));
    assert_ok(ofishim_region_export(region, &keys[self->rank]));
    rank_barrier(self);

    const int next = next_rank(self);
    ofishim_window *space = ofishim_address_space(self->context);
    ofishim_key_info info = {.struct_size = sizeof info};
    unsigned char *copy = map_memory(length);
    assert_ok(ofishim_key_import(self->context, &keys[next], &info));
    const size_t lengths[] = {8, length};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_error(ofishim_put(space, next, info.address, copy, lengths[i], NULL),
                     OFISHIM_ERR_ARGUMENT, "read-only");
        assert_error(ofishim_accumulate(space, next, info.address, copy, lengths[i], OFISHIM_INT64,
                                        NULL, NULL),
                     OFISHIM_ERR_ARGUMENT, "read-only");
        assert_ok(ofishim_get(space, next, info.address, copy, lengths[i], NULL));
        assert_true(has_pattern(copy, lengths[i], (uint64_t)next));
    }
    assert_error(ofishim_swap(space, next, info.address, OFISHIM_INT64, 1, copy, NULL),
                 OFISHIM_ERR_ARGUMENT, "read-only");
    assert_ok(ofishim_key_forget(self->context, &keys[next]));
    rank_barrier(self);
    assert_ok(ofishim_region_release(region));
    munmap(memory, length);
    munmap(copy, length);
}

void a_call_that_is_refused_in_part_moves_nothing(struct rank *self)
{
    static int64_t words[2];
    const ofishim_memory_options options = {.struct_size = sizeof options,
                                            .flags = OFISHIM_MEMORY_READ_ONLY};
    struct exchange writable = share(self, (unsigned char *)&words[0], 8);
    struct exchange read_only = {.theirs.struct_size = sizeof read_only.theirs};
    ofishim_key *keys = self->shared;
    assert_ok(ofishim_region_register(self->context, &words[1], 8, &options, &read_only.region));
    assert_ok(ofishim_region_export(read_only.region, &keys[self->rank]));
    rank_barrier(self);
    const int next = next_rank(self);
    read_only.key = keys[next];
    assert_ok(ofishim_key_import(self->context, &read_only.key, &read_only.theirs));

    ofishim_window *space = ofishim_address_space(self->context);
    int64_t value = 42;
    void *const from[] = {&value, &value};
    const uint64_t to[] = {writable.theirs.address, read_only.theirs.address};
    const ofishim_pieces together = {from, to, 2, 8};
    const ofishim_pieces apart[] = {{from, to, 1, 8}, {from, to + 1, 1, 8}};
    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    assert_error(ofishim_put_vector(space, next, &together, 1, NULL), bad, "read-only");
    assert_error(ofishim_put_vector(space, next, apart, 2, NULL), bad, "read-only");
    assert_error(ofishim_accumulate_vector(space, next, apart, 2, OFISHIM_INT64, NULL, NULL), bad,
                 "read-only");
    assert_error(ofishim_put_signal(space, next, to[0], &value, 8, to[1], 1, OFISHIM_OP_SUM, NULL),
                 bad, "read-only");
    assert_ok(ofishim_flush_all(self->context));
    rank_barrier(self);
    assert_true(is_filled_with(words, sizeof words, 0));
    unshare_region(self, &read_only);
    unshare_region(self, &writable);
}
