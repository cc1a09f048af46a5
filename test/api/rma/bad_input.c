// Bad input: an error that names the cause, on every rank concerned, with nothing moved.
#include "cases.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { BYTES = 256 };
static const int64_t ones[BYTES / 8 + 1] = {1, 1, 1, 1};

static void assert_untouched_and_free(ofishim_window *window)
{
    assert_ok(ofishim_window_barrier(window));
    assert_true(is_filled_with(ofishim_window_base(window), BYTES, 0));
    assert_ok(ofishim_window_free(window));
}

void bad_ranks_are_named(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    ofishim_window *space = ofishim_address_space(self->context);
    static const int ranks[] = {-1, RANKS, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        const int rank = ranks[i];
        char name[16];
        (void)snprintf(name, sizeof name, " %d", rank);
        int64_t word = 0;
        ofishim_window_part part = {.struct_size = sizeof part};
        ofishim_peer_info info = {.struct_size = sizeof info};
        assert_error(ofishim_put(window, rank, 0, ones, 8, NULL), OFISHIM_ERR_ARGUMENT, name);
        assert_error(ofishim_get(space, rank, 64, &word, 8, NULL), OFISHIM_ERR_ARGUMENT, name);
        assert_error(ofishim_swap(window, rank, 0, OFISHIM_INT64, 1, &word, NULL),
                     OFISHIM_ERR_ARGUMENT, name);
        assert_error(ofishim_flush_peer(self->context, rank), OFISHIM_ERR_ARGUMENT, name);
        assert_error(ofishim_window_get_part(window, rank, &part), OFISHIM_ERR_ARGUMENT, name);
        assert_error(ofishim_peer_get_info(self->context, rank, &info), OFISHIM_ERR_ARGUMENT, name);
    }
    assert_untouched_and_free(window);
}

static void assert_outside(ofishim_window *window, int rank, uint64_t start)
{
    int64_t word = 0;
    const uint64_t end = start + BYTES;
    assert_status(ofishim_put(window, rank, start, ones, BYTES + 1, NULL), OFISHIM_ERR_RANGE);
    assert_status(ofishim_put(window, rank, end - 7, ones, 8, NULL), OFISHIM_ERR_RANGE);
    assert_status(ofishim_put(window, rank, UINT64_MAX - 3, ones, 8, NULL), OFISHIM_ERR_RANGE);
    assert_status(ofishim_get(window, rank, start - 8, &word, 8, NULL), OFISHIM_ERR_RANGE);
    assert_status(ofishim_accumulate(window, rank, end - 8, ones, 16, OFISHIM_INT64, NULL, NULL),
                  OFISHIM_ERR_RANGE);
    assert_status(ofishim_fetch_add(window, rank, end, OFISHIM_INT64, 1, &word, NULL),
                  OFISHIM_ERR_RANGE);

    // Only the last row or piece is outside.
    const ofishim_level level = {3, 8, BYTES / 2};
    void *const local[] = {(void *)ones, (void *)ones};
    const uint64_t remote[] = {start, end - 4};
    const ofishim_pieces lists[] = {{local, remote, 1, 8}, {local, remote, 2, 8}};
    assert_status(ofishim_put_strided(window, rank, start, ones, 8, &level, 1, NULL),
                  OFISHIM_ERR_RANGE);
    assert_status(ofishim_put_vector(window, rank, lists, 2, NULL), OFISHIM_ERR_RANGE);
    assert_status(ofishim_accumulate_vector(window, rank, lists, 2, OFISHIM_INT32, NULL, NULL),
                  OFISHIM_ERR_RANGE);
}

void bytes_outside_every_region_are_refused(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    ofishim_window *freed = new_window(self, BYTES);
    ofishim_window *space = ofishim_address_space(self->context);
    const uint64_t stale = part_of(freed, next_rank(self)).address;
    assert_ok(ofishim_window_free(freed));
    for (int rank = 0; rank < RANKS; rank++) {
        assert_outside(window, rank, 0);
        assert_outside(space, rank, part_of(window, rank).address);
    }
    assert_error(ofishim_put(space, 0, 0x1234, ones, 8, NULL), OFISHIM_ERR_RANGE, "0x1234");
    assert_status(ofishim_put(space, next_rank(self), stale, ones, 8, NULL), OFISHIM_ERR_RANGE);
    assert_untouched_and_free(window);
}

static void assert_refused(ofishim_status status)
{
    assert_true(status == OFISHIM_ERR_ARGUMENT || status == OFISHIM_ERR_RANGE);
}

// A negative count in a caller's int arrives here as a huge size_t.
void negative_counts_and_overflowing_shapes_are_refused(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    const int rank = next_rank(self);
    const size_t half = (size_t)1 << 63;
    const ofishim_level shapes[][2] = {
        {{(size_t)-1, 8, 8}, {1, 0, 0}}, {{2, 8, (size_t)-8}, {1, 0, 0}},
        {{3, 0, half}, {1, 0, 0}},       {{2, 0, half}, {2, 0, half}},
        {{(size_t)-1, 0, 0}, {1, 0, 0}}, {{(size_t)1 << 32, 0, 0}, {(size_t)1 << 32, 0, 0}}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_refused(ofishim_put_strided(window, rank, 8, ones, 8, shapes[i], 2, NULL));
    }
    void *const local[] = {(void *)ones};
    const uint64_t remote[] = {8};
    const ofishim_pieces lists[] = {{local, remote, 1, (size_t)-8}, {local, remote, (size_t)-1, 8}};
    assert_refused(ofishim_put_vector(window, rank, &lists[0], 1, NULL));
    assert_refused(ofishim_put_vector(window, rank, &lists[1], 1, NULL));
    assert_refused(ofishim_put_vector(window, rank, &lists[0], (size_t)-1, NULL));
    assert_refused(ofishim_put(window, rank, 8, ones, (size_t)-8, NULL));
    assert_untouched_and_free(window);
}

void malformed_operations_are_refused(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    const int rank = next_rank(self);
    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    const ofishim_level levels[OFISHIM_MAX_LEVELS + 1] = {{1, 0, 0}};
    int64_t word = 0;
    assert_error(ofishim_put_strided(window, rank, 0, ones, 8, levels, COUNT_OF(levels), NULL), bad,
                 "levels");
    assert_error(ofishim_accumulate(window, rank, 0, ones, 12, OFISHIM_DOUBLE, NULL, NULL), bad,
                 "12");
    assert_error(ofishim_accumulate(window, rank, 0, ones, 8, (ofishim_type)77, NULL, NULL), bad,
                 "77");
    assert_error(ofishim_fetch_add(window, rank, 4, OFISHIM_INT64, 1, &word, NULL), bad, "aligned");
    assert_status(ofishim_fetch_add(window, rank, 0, OFISHIM_DOUBLE, 1, &word, NULL), bad);
    assert_status(ofishim_window_barrier(ofishim_address_space(self->context)), bad);
    assert_status(ofishim_window_free(ofishim_address_space(self->context)), bad);
    assert_status(ofishim_peer_remove(self->context, rank), bad);
    assert_untouched_and_free(window);
}

void null_pointers_are_refused_or_ignored(struct rank *self)
{
    ofishim_window *window = new_window(self, BYTES);
    ofishim_context *context = self->context;
    const int rank = next_rank(self);
    int64_t word = 0;
    size_t length = 0;
    ofishim_key key = {{0}};
    ofishim_region *region = NULL;
    ofishim_window *other = NULL;
    const uint64_t remote[] = {0};
    void *const nowhere[] = {NULL};
    const ofishim_pieces lists[] = {
        {NULL, remote, 1, 8}, {nowhere, NULL, 1, 8}, {nowhere, remote, 1, 8}};
    const ofishim_status statuses[] = {
        ofishim_put(NULL, rank, 0, ones, 8, NULL),
        ofishim_put(window, rank, 0, NULL, 8, NULL),
        ofishim_get(window, rank, 0, NULL, 8, NULL),
        ofishim_accumulate(window, rank, 0, NULL, 8, OFISHIM_INT64, NULL, NULL),
        ofishim_put_strided(window, rank, 0, ones, 8, NULL, 1, NULL),
        ofishim_get_strided(window, rank, 0, NULL, 8, NULL, 0, NULL),
        ofishim_put_vector(window, rank, NULL, 1, NULL),
        ofishim_put_vector(window, rank, &lists[0], 1, NULL),
        ofishim_put_vector(window, rank, &lists[1], 1, NULL),
        ofishim_get_vector(window, rank, &lists[2], 1, NULL),
        ofishim_fetch_add(window, rank, 0, OFISHIM_INT64, 1, NULL, NULL),
        ofishim_compare_swap(NULL, rank, 0, OFISHIM_INT64, 0, 1, &word, NULL),
        ofishim_wait(NULL, 1),
        ofishim_test(NULL, 1),
        ofishim_wait_all(NULL),
        ofishim_flush_peer(NULL, 0),
        ofishim_flush_window(NULL),
        ofishim_flush_all(NULL),
        ofishim_window_barrier(NULL),
        ofishim_window_get_part(window, 0, NULL),
        ofishim_window_allocate(NULL, NULL, 8, NULL, &other),
        ofishim_mutex_lock(NULL, 0, 0),
        ofishim_region_register(context, &word, 8, NULL, NULL),
        ofishim_region_register(context, NULL, 8, NULL, &region),
        ofishim_region_export(NULL, &key),
        ofishim_key_import(context, NULL, NULL),
        ofishim_key_forget(context, NULL),
        ofishim_get_info(context, NULL),
        ofishim_get_address(context, NULL),
        ofishim_progress(NULL),
        ofishim_progress_until(context, NULL, NULL),
        ofishim_dump(context, OFISHIM_FORMAT_TEXT, NULL, 10, &length),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        if (statuses[i] != OFISHIM_ERR_ARGUMENT) fail_msg("call %zu gave %d", i, statuses[i]);
    }
    assert_ok(ofishim_close(NULL));
    assert_ok(ofishim_window_free(NULL));
    assert_ok(ofishim_mutexes_free(NULL));
    assert_ok(ofishim_region_release(NULL));
    assert_true(ofishim_window_base(NULL) == NULL && ofishim_address_space(NULL) == NULL);
    assert_untouched_and_free(window);
}

static void assert_all_blame_rank_two(struct rank *self, ofishim_status status,
                                      ofishim_status expected, const char *words)
{
    assert_error(status, expected, words);
    if (self->rank != 2) assert_error(status, expected, "rank 2");
}

void an_allocation_that_one_rank_cannot_meet_fails_on_all(struct rank *self)
{
    static const struct {
        size_t length;
        ofishim_status status;
        const char *words;
    } requests[] = {{(size_t)1 << 42, OFISHIM_ERR_MEMORY, "4398046511104"},
                    {(size_t)1 << 59, OFISHIM_ERR_MEMORY, "576460752303423488"},
                    {(size_t)-8, OFISHIM_ERR_ARGUMENT, "negative"}};
    ofishim_window *window = NULL;
    ofishim_mutexes *mutexes = NULL;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        const size_t length = self->rank == 2 ? requests[i].length : 8;
        assert_all_blame_rank_two(
            self, ofishim_window_allocate(self->context, NULL, length, NULL, &window),
            requests[i].status, requests[i].words);
        assert_all_blame_rank_two(self,
                                  ofishim_mutexes_create(self->context, NULL, length, &mutexes),
                                  requests[i].status, "");
    }
    assert_untouched_and_free(new_window(self, BYTES));
}

void a_bad_argument_on_one_rank_fails_on_all(struct rank *self)
{
    const bool culprit = self->rank == 2;
    ofishim_context *context = self->context;
    ofishim_window *window = NULL;
    ofishim_region *region = NULL;
    const ofishim_memory_options unknown = {sizeof unknown, (ofishim_memory_kind)2, 0, 0};
    assert_all_blame_rank_two(
        self, ofishim_window_allocate(context, NULL, 8, culprit ? &unknown : NULL, &window),
        OFISHIM_ERR_ARGUMENT, "memory kind");
    assert_all_blame_rank_two(
        self, ofishim_window_allocate(context, NULL, 8, NULL, culprit ? NULL : &window),
        OFISHIM_ERR_ARGUMENT, "null");

    const size_t page = 64 * KIB;
    unsigned char *pages = map_memory(3 * page);
    assert_error(ofishim_region_register(context, pages, 8, &unknown, &region),
                 OFISHIM_ERR_ARGUMENT, "memory kind");
    assert_status(ofishim_region_register(context, pages, 0, NULL, &region), OFISHIM_ERR_ARGUMENT);
    assert_status(ofishim_region_register(context, pages, SIZE_MAX, NULL, &region),
                  OFISHIM_ERR_ARGUMENT);
    for (int unmapped = 0; unmapped < 2; unmapped++) {
        assert_int_equal(
            unmapped ? munmap(pages + page, page) : mprotect(pages + page, page, PROT_READ), 0);
        assert_error(ofishim_region_register(context, pages, 3 * page, NULL, &region),
                     OFISHIM_ERR_ARGUMENT, "mapped");
        assert_all_blame_rank_two(
            self,
            ofishim_window_create(context, NULL, pages, culprit ? 3 * page : page, NULL, &window),
            OFISHIM_ERR_ARGUMENT, "mapped");
    }
    munmap(pages, page);
    munmap(pages + 2 * page, page);
}
