// Keys that have been released or abandoned.
#include "cases.h"

#include <stdlib.h>
#include <string.h>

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

void a_released_key_never_writes(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    put_with_a_released_key(self);
}

void a_bad_key_does_not_abort_an_emulating_target(struct rank *self)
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
void emulated_rma_counts_as_software(struct rank *self)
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

void an_abandoned_window_is_never_written(struct rank *self)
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
