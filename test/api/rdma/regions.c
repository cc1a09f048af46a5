// Gets from regions, which go by a second endpoint.
#include "cases.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

ofishim_region *offer_region(struct rank *self, unsigned char *memory, ofishim_key_info *place)
{
    ofishim_region *region = NULL;
    if (self->rank == 0) {
        fill_pattern(memory, REGION_BYTES, 7);
        assert_ok(ofishim_region_register(self->context, memory, REGION_BYTES, NULL, &region));
        assert_ok(ofishim_region_export(region, self->shared));
    }
    rank_barrier(self);
    *place = (ofishim_key_info){.struct_size = sizeof *place};
    if (self->rank == 1) assert_ok(ofishim_key_import(self->context, self->shared, place));
    return region;
}

ofishim_status read_region(struct rank *self, ofishim_key_info place, void *to, size_t length)
{
    return ofishim_get(ofishim_address_space(self->context), 0, place.address, to, length, NULL);
}

static bool skips_for_limited_pins(void)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
    if (limit.rlim_cur == RLIM_INFINITY) return false;
    const size_t beyond = limit.rlim_cur + 1;
    void *trial = mmap(NULL, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    trial == MAP_FAILED ? rank_skip("regions go by messages under `ulimit -l`")
                        : (void)munmap(trial, beyond);
    return trial == MAP_FAILED;
}

void a_region_is_read_without_its_owner(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    if (skips_for_limited_pins()) return;
    choose_provider_of_case(self);
    ofishim_options options = rank_options(self);
    options.rma = OFISHIM_NEED_NATIVE;
    options.shared_memory = OFISHIM_SWITCH_OFF;
    assert_ok(ofishim_open(&options, &self->context));
    exercise(self);
    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    const long before = batches_sent(self);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_NATIVE);
        assert_int_equal(place.put, OFISHIM_SUPPORT_EMULATED);
        assert_ok(read_region(self, place, memory, 8)); // The owner must accept the connection.
        if (has_rdma_device()) rank_stop(0);
        for (size_t length = 8; length <= REGION_BYTES; length *= 8) {
            assert_ok(read_region(self, place, memory, length));
            assert_true(has_pattern(memory, length, 7));
        }
        assert_int_equal(kill(rank_pid(0), SIGCONT), 0);
    }
    rank_barrier(self);
    // The new region may get the old one's key, and does get its witness.
    if (self->rank == 0) {
        assert_ok(ofishim_region_release(region));
        assert_ok(ofishim_region_register(self->context, memory, REGION_BYTES, NULL, &region));
    }
    rank_barrier(self);
    if (self->rank == 1) {
        memset(memory, 1, REGION_BYTES);
        assert_error(read_region(self, place, memory, REGION_BYTES), OFISHIM_ERR_RANGE, "stale");
        assert_true(is_filled_with(memory, REGION_BYTES, 1));
        assert_int_equal(batches_sent(self), before);
    }
    exercise(self);
}

// On verbs a key that goes during a read would break the connection.
void a_release_during_a_get_keeps_the_connection(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    for (int round = 0; round < 4; round++) {
        ofishim_key_info place;
        ofishim_region *region = offer_region(self, memory, &place);
        if (self->rank == 0) {
            sleep_ms(40 + 7 * round);
            assert_ok(ofishim_region_release(region));
            memset(memory, 0, REGION_BYTES);
        } else {
            ofishim_status status = OFISHIM_OK;
            while ((status = read_region(self, place, memory, REGION_BYTES)) == OFISHIM_OK)
                assert_true(has_pattern(memory, 4 * KIB, 7) &&
                            !is_filled_with(memory + REGION_BYTES - 64, 64, 0));
            assert_error(status, OFISHIM_ERR_RANGE, "stale");
            assert_ok(ofishim_key_forget(self->context, self->shared));
        }
        rank_barrier(self);
        exercise(self);
    }
}

// The puts and the get have different connections.
void a_get_from_a_region_follows_earlier_puts(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = NULL;
    ofishim_key_info place;
    assert_ok(ofishim_window_create(self->context, NULL, memory, 8 * KIB, NULL, &window));
    ofishim_region *region = offer_region(self, memory, &place);
    for (int64_t round = 1; round <= 40 && self->rank == 1; round++) {
        int64_t words[KIB];
        for (uint64_t at = 0; at < 20; at++) put_word(window, 0, 8 * at, round);
        assert_ok(read_region(self, place, words, sizeof words));
        for (int at = 0; at < 20; at++) assert_int_equal(words[at], round);
    }
    assert_ok(ofishim_window_free(window));
    assert_ok(ofishim_region_release(region));
}

void regions_are_read_by_messages_without_a_second_endpoint(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    setenv("TEST_FAKE_BROKEN", "verbs:fi_enable", 1);
    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_EMULATED);
        assert_ok(read_region(self, place, memory, REGION_BYTES));
        assert_true(has_pattern(memory, REGION_BYTES, 7));
    }
    exercise(self);
    assert_ok(ofishim_region_release(region));
}

// It has more rows than may be under way, so most are posted long after the check of its key.
static ofishim_status read_rows(struct rank *self, ofishim_key_info place, void *to)
{
    const ofishim_run rows = {0, 4 * KIB, REGION_BYTES / (8 * KIB), 8 * KIB};
    const ofishim_layout layout = {&rows, 1, 1, 0};
    return ofishim_get_layout(ofishim_address_space(self->context), 0, place.address, &layout, to,
                              &layout, NULL);
}

// The reader is stopped for longer than a release waits, often in the middle of a get.
static ofishim_status outlast_a_release(struct rank *self, unsigned char *memory, int delay_ms)
{
    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    ofishim_status status = self->rank == 1 ? read_rows(self, place, memory) : OFISHIM_OK;
    assert_ok(status);
    rank_barrier(self);
    if (self->rank == 0) {
        sleep_ms(delay_ms);
        rank_stop(1);
        assert_ok(ofishim_region_release(region));
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
    } else {
        while (status == OFISHIM_OK) status = read_rows(self, place, memory);
        assert_error(status, status == OFISHIM_ERR_RANGE ? status : OFISHIM_ERR_PROVIDER,
                     status == OFISHIM_ERR_RANGE ? "stale" : "The peer lives");
        assert_ok(ofishim_key_forget(self->context, self->shared));
    }
    rank_barrier(self);
    return status;
}

void a_broken_connection_fails_only_its_get(struct rank *self)
{
    static unsigned char memory[REGION_BYTES];
    if (skips_for_limited_pins()) return;
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *verdict = new_window(self, 8);
    for (int round = 0; get_word(verdict, 1, 0) != OFISHIM_ERR_PROVIDER; round++) {
        assert_in_range(round, 0, 99);
        const ofishim_status status = outlast_a_release(self, memory, 5 + 7 * round % 41);
        if (self->rank == 1) put_word(verdict, 1, 0, status);
        assert_ok(ofishim_window_barrier(verdict));
    }
    assert_ok(ofishim_window_free(verdict));
    exercise(self);

    ofishim_key_info place;
    ofishim_region *region = offer_region(self, memory, &place);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_EMULATED);
        memset(memory, 0, REGION_BYTES);
        assert_ok(read_region(self, place, memory, REGION_BYTES));
        assert_true(has_pattern(memory, REGION_BYTES, 7));
    }
    rank_barrier(self);
    assert_ok(ofishim_region_release(region));
}
