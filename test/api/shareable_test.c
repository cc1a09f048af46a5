// Memory of ofishim_shareable_allocate(): as an allocator, and under windows.
#include "support/data.h"
#include "support/process.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// No host leaves a block of this length to malloc for the sake of huge pages.
#define LARGE (2 * MIB)

static unsigned char *allocate(size_t length)
{
    unsigned char *block = ofishim_shareable_allocate(length, 0);
    assert_non_null(block);
    return block;
}

static ofishim_window *window_on(struct rank *self, void *base, size_t length)
{
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, base, length, NULL, &window));
    return window;
}

static bool is_neighbour(const struct rank *self, int rank)
{
    return self->placement == ONE_HOST || (self->placement == MIXED && rank / 2 == self->rank / 2);
}

static void windows_on_any_part_of_a_block_are_mapped(struct rank *self)
{
    enum { LENGTH = 300000 };
    static unsigned char data[LENGTH];
    unsigned char *block = allocate(LARGE);
    const size_t starts[] = {24 + 8 * (size_t)self->rank, MIB + 1};
    ofishim_window *windows[2];
    memset(block, 7, LARGE);
    for (int i = 0; i < 2; i++) windows[i] = window_on(self, block + starts[i], LENGTH);
    for (int i = 0; i < 2; i++) {
        const int next = next_rank(self);
        const ofishim_window_part part = part_of(windows[i], next);
        assert_int_equal(part.local != NULL, is_neighbour(self, next));
        assert_int_equal(part.reach, part.local ? OFISHIM_REACH_MAPPED : OFISHIM_REACH_NETWORK);
        assert_ok(ofishim_get(windows[i], next, 0, data, LENGTH, NULL));
        assert_true(is_filled_with(data, LENGTH, 7));
        fill_pattern(data, LENGTH, (uint64_t)next);
        assert_ok(ofishim_put(windows[i], next, 0, data, LENGTH, NULL));
        assert_ok(ofishim_window_barrier(windows[i]));
        assert_true(own_part_has_pattern(windows[i], LENGTH, (uint64_t)self->rank));
        assert_true(block[starts[i] - 1] == 7 && block[starts[i] + LENGTH] == 7);
        assert_ok(ofishim_window_free(windows[i]));
    }
    assert_true(ofishim_shareable_free(block));
}

static void a_block_outlives_its_contexts(struct rank *self)
{
    int64_t *counter = (int64_t *)allocate(sizeof *counter);
    *counter = 0;
    for (int round = 1; round <= 2; round++) {
        rank_open(self);
        ofishim_window *window = window_on(self, counter, sizeof *counter);
        assert_int_equal(part_of(window, 0).reach, OFISHIM_REACH_MAPPED);
        add_to_word(window, 0, 0, 1);
        assert_ok(ofishim_window_free(window));
        rank_close(self);
        assert_int_equal(*counter, self->rank == 0 ? round * self->size : 0);
    }
    assert_true(ofishim_shareable_free(counter));
}

static void an_abandoned_windows_block_is_not_reused(struct rank *self)
{
    unsigned char *block = allocate(KIB);
    ofishim_window *window = window_on(self, block + 8, 8);
    ofishim_window_abandon(window);
    assert_true(ofishim_shareable_free(block));
    unsigned char *later = allocate(KIB);
    assert_true(later >= block + KIB || later + KIB <= block);
}

static void other_memory_and_bad_requests_are_left_alone(struct rank *self)
{
    unsigned char *block = allocate(100);
    assert_true(ofishim_is_shareable(block + 1, 99));
    assert_false(ofishim_is_shareable(block, SIZE_MAX) || ofishim_is_shareable(self, 1));
    assert_false(ofishim_shareable_free(self) || ofishim_shareable_free(NULL));
    assert_false(ofishim_shareable_free(block + 64));
    assert_true(ofishim_shareable_free(block));
    assert_false(ofishim_shareable_free(block));
    assert_null(ofishim_shareable_allocate(0, 0));
    assert_null(ofishim_shareable_allocate(8, 24));
    assert_null(ofishim_shareable_allocate(SIZE_MAX, 0));
    assert_null(ofishim_shareable_allocate((size_t)1 << 45, 0));
}

static void *churn(void *seed)
{
    struct {
        unsigned char *base;
        size_t length;
    } held[32] = {{0}};
    uint64_t state = (uintptr_t)seed;
    for (size_t step = 0; step < 4000 + COUNT_OF(held); step++) {
        const size_t slot = step < 4000 ? next_random(&state) % COUNT_OF(held) : step - 4000;
        const unsigned char mark = (unsigned char)((uintptr_t)seed * COUNT_OF(held) + slot);
        if (held[slot].base != NULL) {
            assert_true(is_filled_with(held[slot].base, held[slot].length, mark));
            assert_true(ofishim_shareable_free(held[slot].base));
        }
        if (step >= 4000) continue;
        const size_t alignment = step % 4 == 0 ? (size_t)1 << next_random(&state) % 18 : 0;
        const size_t longest = (size_t)1 << next_random(&state) % 19;
        held[slot].length = 1 + next_random(&state) % longest;
        held[slot].base = ofishim_shareable_allocate(held[slot].length, alignment);
        assert_non_null(held[slot].base);
        assert_int_equal((uintptr_t)held[slot].base % (alignment > 64 ? alignment : 64), 0);
        memset(held[slot].base, mark, held[slot].length);
    }
    return NULL;
}

static void threads_get_aligned_blocks_that_never_overlap(struct rank *self)
{
    (void)self;
    pthread_t threads[3];
    for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, (void *)(i + 1)), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
}

static void blocks_share_descriptors_and_give_their_pages_back(struct rank *self)
{
    (void)self;
    enum { LENGTH = 100001, COUNT = 1500, KEPT = 50 };
    static unsigned char *blocks[COUNT];
    const int descriptors = count_descriptors();
    const int mappings = count_mappings();
    for (int i = 0; i < COUNT; i++) blocks[i] = memset(allocate(LENGTH), i, LENGTH);
    assert_in_range(count_descriptors() - descriptors, 1, 3);
    assert_true(is_sanitized() || count_mappings() - mappings <= 6);
    assert_null(ofishim_shareable_allocate(8, 0));
    for (int i = 0; i < COUNT; i++) assert_true(i % KEPT == 0 || ofishim_shareable_free(blocks[i]));
    assert_in_range(memory_figure("RssShmem"), 0, 70 * MIB);
    for (int i = 0; i < COUNT; i += KEPT)
        assert_true(is_filled_with(blocks[i], LENGTH, (unsigned char)i));
    assert_null(ofishim_shareable_allocate(LENGTH, 0)); // None was ever in a window.
}

static void a_limit_on_addresses_is_left_to_malloc(struct rank *self)
{
    (void)self;
    const struct rlimit limit = {(rlim_t)1 << 60, (rlim_t)1 << 60};
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
    assert_null(ofishim_shareable_allocate(KIB, 0));
}

static void check_fork(unsigned char *block)
{
    int parent_has_written[2];
    assert_int_equal(pipe(parent_has_written), 0);
    memset(block, 1, LARGE);
    const pid_t child = fork();
    if (child == 0) {
        char byte = 0;
        bool good = read(parent_has_written[0], &byte, 1) == 1 && is_filled_with(block, LARGE, 1);
        memset(block, 3, LARGE);
        good = good && ofishim_shareable_free(block) && !ofishim_shareable_allocate(LARGE, 0);
        _exit(good ? 0 : 1);
    }
    memset(block + MIB, 2, MIB);
    assert_int_equal(write(parent_has_written[1], "", 1), 1);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(is_filled_with(block, MIB, 1) && is_filled_with(block + MIB, MIB, 2));
}

static void a_forked_child_has_its_own_copy(struct rank *self)
{
    (void)self;
    unsigned char *block = allocate(LARGE);
    check_fork(block);
    void *guard = memset(ofishim_shareable_allocate(MIB, MIB), 1, MIB);
    assert_int_equal(mprotect(guard, MIB, PROT_NONE), 0);
    for (int i = 0; i < 40; i++) block = memset(allocate(LARGE), 1, LARGE);
    check_fork(block);
}

// Like glibc's. The small block shares a page with the long one.
static void a_very_long_block_is_zeroed_again(struct rank *self)
{
    const size_t length = 33 * MIB + 100;
    rank_open(self);
    assert_ok(ofishim_window_free(window_on(self, allocate(64), 64)));
    for (int round = 0; round < 3; round++) {
        unsigned char *block = ofishim_shareable_allocate(length, 0);
        if (block == NULL) {
            rank_skip("such a block is left to malloc, for its huge pages");
            break;
        }
        assert_true(is_filled_with(block, length, 0));
        memset(block, 1, length);
        if (round == 1) (void)mlock(block, MIB);
        assert_true(ofishim_shareable_free(block));
    }
    rank_close(self);
}

int main(void)
{
    static const struct rank_case windows[] = {CASE(windows_on_any_part_of_a_block_are_mapped),
                                               CASE(an_abandoned_windows_block_is_not_reused)};
    static const struct rank_case contexts[] = {CASE(a_block_outlives_its_contexts)};
    static const struct rank_case alone[] = {
        CASE(other_memory_and_bad_requests_are_left_alone),
        CASE(threads_get_aligned_blocks_that_never_overlap),
        CASE(blocks_share_descriptors_and_give_their_pages_back),
        CASE(a_limit_on_addresses_is_left_to_malloc),
        CASE(a_forked_child_has_its_own_copy),
        CASE(a_very_long_block_is_zeroed_again)};
    const struct suite suites[] = {
        {3, ONE_HOST | MIXED, CASES(windows)},
        {2, ONE_HOST, CASES(contexts), .no_context = true},
        {1, ONE_HOST, CASES(alone), .no_context = true, .fresh = true},
    };
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
