// Making and freeing windows.
#include "cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Each member writes to the next, which then checks its own memory.
static void pass_around(ofishim_window *window, const ofishim_group *group, size_t length)
{
    unsigned char *buffer = malloc(length);
    fill_pattern(buffer, length, (uint64_t)(group->rank + 1) % (uint64_t)group->size);
    assert_ok(ofishim_put(window, (group->rank + 1) % group->size, 0, buffer, length, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_true(has_pattern(ofishim_window_base(window), length, (uint64_t)group->rank));
    free(buffer);
}

void parts_differ_in_length_and_may_be_empty(struct rank *self)
{
    ofishim_window *window = new_window(self, (size_t)self->rank * 1001);
    const ofishim_info info = info_of(self->context);
    for (int rank = 0; rank < RANKS; rank++) {
        const ofishim_window_part part = part_of(window, rank);
        assert_int_equal(part.length, rank * 1001);
        assert_int_equal(part.peer, rank);
        assert_int_equal(part.address % 64, 0);
        assert_int_equal(part.address == 0, rank == 0);
        if (rank == self->rank) {
            assert_ptr_equal(part.local, ofishim_window_base(window));
            assert_int_equal((uintptr_t)part.local, part.address);
            continue;
        }
        const bool neighbour =
            host_of(rank, self->placement) == host_of(self->rank, self->placement);
        assert_int_equal(part.local != NULL,
                         neighbour && rank != 0 && info.shared_memory == OFISHIM_SWITCH_ON);
    }
    assert_int_equal(info.host_count, self->placement == HOSTS   ? RANKS
                                      : self->placement == MIXED ? RANKS / 2
                                                                 : 1);
    assert_ok(ofishim_window_free(window));
    assert_ok(ofishim_window_free(new_window(self, 0)));
}

// Where a provider pins pages, memory that was given back and reused must still be what peers
// reach.
void reused_memory_is_zeroed_and_reachable(struct rank *self)
{
    static const size_t lengths[] = {100, 100, 2 * MIB, 70000, 2 * MIB};
    ofishim_window *keeper = new_window(self, 64);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        ofishim_window *window = new_window(self, lengths[i]);
        assert_true(is_filled_with(ofishim_window_base(window), lengths[i], 0));
        assert_ok(ofishim_window_barrier(window));
        pass_around(window, &self->group, lengths[i]);
        assert_ok(ofishim_window_free(window));
    }
    assert_ok(ofishim_window_free(keeper));
}

void disjoint_groups_allocate_at_the_same_time(struct rank *self)
{
    const int members[] = {self->rank % 2 + 2, self->rank % 2};
    const ofishim_group group = rank_subgroup(self, members, 2, 0);
    ofishim_window *windows[5];
    const size_t count = self->rank % 2 ? 5 : 2; // So the groups cannot be in step.
    for (size_t i = 0; i < count; i++) {
        assert_ok(ofishim_window_allocate(self->context, &group, 5000, NULL, &windows[i]));
        assert_int_equal(part_of(windows[i], 0).peer, members[0]);
        pass_around(windows[i], &group, 5000);
    }
    ofishim_window *everyone = new_window(self, 300);
    pass_around(everyone, &self->group, 300);
    for (size_t i = 0; i < count; i++) assert_ok(ofishim_window_free(windows[i]));
    assert_ok(ofishim_window_free(everyone));
}

void ranks_outside_a_group_take_no_part(struct rank *self)
{
    const int members[] = {3, 0, 1};
    const ofishim_group alone = {sizeof alone, 0, 1, NULL, NULL};
    const ofishim_group group = self->rank == 2 ? alone : rank_subgroup(self, members, 3, 0);
    ofishim_window *window = NULL;
    ofishim_mutexes *mutexes = NULL;
    assert_ok(ofishim_window_allocate(self->context, &group, 999, NULL, &window));
    assert_ok(ofishim_mutexes_create(self->context, &group, 1, &mutexes));
    assert_ok(ofishim_mutex_lock(mutexes, group.size - 1, 0));
    assert_ok(ofishim_mutex_unlock(mutexes, group.size - 1, 0));
    pass_around(window, &group, 999);
    assert_error(ofishim_put(window, group.size, 0, "", 1, NULL), OFISHIM_ERR_ARGUMENT, "rank");
    assert_ok(ofishim_mutexes_free(mutexes));
    assert_ok(ofishim_window_free(window));
}

static void share_own_memory(struct rank *self, void *base, size_t length)
{
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, base, length, NULL, &window));
    assert_ptr_equal(ofishim_window_base(window), base);
    pass_around(window, &self->group, length);
    assert_ok(ofishim_window_free(window));
}

void windows_cover_fixed_addresses_and_files(struct rank *self)
{
    const size_t length = 128 * KIB;
    // Older than the ranks, and so at the same address in all of them.
    static unsigned char arena[256 * KIB];
    void *place = arena + (64 * KIB - (uintptr_t)arena % (64 * KIB));
    const int access = PROT_READ | PROT_WRITE;
    const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    assert_ptr_equal(mmap(place, length, access, anonymous, -1, 0), place);
    share_own_memory(self, place, length);
    share_own_memory(self, (char *)place + 3, 1001);

    FILE *file = tmpfile();
    assert_non_null(file);
    assert_int_equal(ftruncate(fileno(file), (off_t)length), 0);
    assert_ptr_equal(mmap(place, length, access, MAP_SHARED | MAP_FIXED, fileno(file), 0), place);
    share_own_memory(self, place, length);
    assert_ptr_equal(mmap(place, length, access, anonymous, -1, 0), place);
    assert_int_equal(fread(place, 1, length, file), length);
    assert_true(has_pattern(place, length, (uint64_t)self->rank));
    (void)fclose(file);
}

void freeing_a_window_completes_what_was_written(struct rank *self)
{
    enum { WORDS = 20000 };
    int64_t(*words)[WORDS] = calloc(2, sizeof *words);
    fill_pattern(words[1], sizeof *words, 3);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, words[0], sizeof *words, NULL, &window));
    ofishim_ticket ticket = 0;
    assert_ok(ofishim_put(window, next_rank(self), 8, &words[1][1], sizeof *words - 8, &ticket));
    assert_ok(
        ofishim_accumulate(window, next_rank(self), 0, words[1], 8, OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_window_free(window));
    assert_true(has_pattern(words[0], sizeof *words, 3));
    free(words);
}

void windows_may_share_memory_and_be_freed_in_any_order(struct rank *self)
{
    ofishim_window *outer = new_window(self, 4096);
    ofishim_window *inner = NULL;
    char *base = ofishim_window_base(outer);
    assert_ok(ofishim_window_create(self->context, NULL, base + 64, 64, NULL, &inner));
    for (int i = 0; i < 20; i++) add_to_word(i % 2 ? inner : outer, 0, i % 2 ? 0 : 64, 1);
    assert_ok(ofishim_window_free(inner));
    ofishim_window *space = ofishim_address_space(self->context);
    assert_int_equal(get_word(space, 0, part_of(outer, 0).address + 64), 20 * RANKS);
    assert_ok(ofishim_window_free(outer));
}

void a_window_flush_reports_a_refused_get_once(struct rank *self)
{
    int64_t word = 0;
    ofishim_window *other = new_window(self, sizeof word);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, NULL, &word, sizeof word, NULL, &window));
    if (self->rank != 0) ofishim_window_abandon(window);
    rank_barrier(self);
    if (self->rank == 0) {
        // Pieces go by messages on every provider, and so are refused without losing the peer.
        const ofishim_pieces piece = {(void *[]){&word}, (uint64_t[]){0}, 1, 1};
        ofishim_ticket ticket = 0;
        assert_ok(ofishim_get_vector(window, 1, &piece, 1, &ticket));
        assert_ok(ofishim_flush_window(other));
        assert_error(ofishim_flush_window(window), OFISHIM_ERR_CLOSED, "abandoned");
        assert_ok(ofishim_flush_window(window));
        assert_status(ofishim_wait(self->context, ticket), OFISHIM_ERR_CLOSED);

        assert_status(ofishim_get_vector(window, 1, &piece, 1, NULL), OFISHIM_ERR_CLOSED);
        assert_ok(ofishim_flush_window(window));
        ofishim_window_abandon(window);
    }
    assert_ok(ofishim_window_free(other));
}

void a_dynamic_window_serves_only_what_is_attached(struct rank *self)
{
    ofishim_window *window = NULL;
    const ofishim_status made = ofishim_window_create_dynamic(self->context, NULL, &window);
    if (info_of(self->context).atomics == OFISHIM_SUPPORT_NATIVE) {
        assert_int_equal(made, OFISHIM_ERR_UNSUPPORTED);
        return;
    }
    assert_ok(made);
    int64_t words[4] = {0};
    uint64_t *addresses = self->shared;
    addresses[self->rank] = (uintptr_t)words;
    assert_ok(ofishim_window_attach(window, &words[0], 8));
    assert_ok(ofishim_window_attach(window, &words[2], 8));
    assert_error(ofishim_window_attach(window, (void *)8, 8), OFISHIM_ERR_ARGUMENT, "mapped");
    rank_barrier(self);

    const int next = next_rank(self);
    const int64_t pair[] = {5, 6};
    const ofishim_level apart = {2, 8, 16};
    assert_ok(ofishim_put_strided(window, next, addresses[next], pair, 8, &apart, 1, NULL));
    assert_int_equal(add_to_word(window, next, addresses[next] + 16, 1), 6);
    assert_ok(ofishim_put(window, next, addresses[next], pair, sizeof pair, NULL));
    assert_error(ofishim_flush_rank(window, next), OFISHIM_ERR_ARGUMENT, "not attached");
    assert_ok(ofishim_flush_all(self->context));
    rank_barrier(self);
    assert_true(words[0] == 5 && words[1] == 0 && words[2] == 7);
    assert_ok(ofishim_window_detach(window, words));
    assert_error(ofishim_window_detach(window, words), OFISHIM_ERR_ARGUMENT, "nothing is attached");
    rank_barrier(self);
    assert_error(ofishim_get(window, next, addresses[next], &words[3], 8, NULL),
                 OFISHIM_ERR_ARGUMENT, "not attached");
    assert_ok(ofishim_window_free(window));
}

void memory_on_demand_is_taken_by_touch_and_wiped(struct rank *self)
{
    const ofishim_memory_options options = {.struct_size = sizeof options,
                                            .flags = OFISHIM_MEMORY_ON_DEMAND};
    for (int round = 0; round < 2; round++) {
        ofishim_window *window = NULL;
        assert_ok(ofishim_window_allocate(self->context, NULL, 8 * MIB, &options, &window));
        assert_int_equal(add_to_word(window, next_rank(self), 5 * MIB, 7), 0);
        assert_ok(ofishim_window_free(window));
    }
}

void a_refused_write_fails_only_its_own_windows_flush(struct rank *self)
{
    enum { WINDOWS = 3, GOOD = 1 };
    if (info_of(self->context).atomics == OFISHIM_SUPPORT_NATIVE) {
        rank_skip("dynamic windows need the CPU's atomics");
        return;
    }
    int64_t word = 0;
    uint64_t *addresses = self->shared;
    addresses[self->rank] = (uintptr_t)&word;
    ofishim_window *windows[WINDOWS];
    for (int i = 0; i < WINDOWS; i++)
        assert_ok(ofishim_window_create_dynamic(self->context, NULL, &windows[i]));
    assert_ok(ofishim_window_attach(windows[GOOD], &word, sizeof word));
    ofishim_team *team = NULL;
    assert_ok(ofishim_team_create(self->context, NULL, &team));

    const int next = next_rank(self);
    const ofishim_status bad = OFISHIM_ERR_ARGUMENT;
    for (int way = 0; way < 3; way++) {
        for (int i = 0; i < WINDOWS; i++) put_word(windows[i], next, addresses[next], way);
        // That the peer's flush has told of them does not excuse their windows.
        if (way == 1) assert_error(ofishim_flush_peer(self->context, next), bad, "not attached");
        for (int turn = 0; turn < 2 * WINDOWS; turn++) {
            ofishim_window *window = windows[(GOOD + turn) % WINDOWS];
            assert_status(way == 0   ? ofishim_flush_rank(window, next)
                          : way == 1 ? ofishim_flush_window(window)
                                     : ofishim_team_sync_window(team, window),
                          turn == 0 || turn >= WINDOWS ? OFISHIM_OK : bad);
        }
    }
    assert_int_equal(word, 2);
    ofishim_team_free(team);
    for (int i = 0; i < WINDOWS; i++) assert_ok(ofishim_window_free(windows[i]));
    assert_ok(ofishim_flush_all(self->context));
}

void an_attachment_that_is_read_only_takes_only_gets(struct rank *self)
{
    if (info_of(self->context).atomics == OFISHIM_SUPPORT_NATIVE) {
        rank_skip("dynamic windows need the CPU's atomics");
        return;
    }
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create_dynamic(self->context, NULL, &window));
    static const int64_t constant = 42;
    assert_ok(ofishim_window_attach(window, (void *)&constant, sizeof constant));
    uint64_t *addresses = self->shared;
    addresses[self->rank] = (uintptr_t)&constant;
    rank_barrier(self);
    const int next = next_rank(self);
    put_word(window, next, addresses[next], 7);
    assert_error(ofishim_flush_rank(window, next), OFISHIM_ERR_ARGUMENT, "read-only");
    assert_int_equal(get_word(window, next, addresses[next]), 42);
    assert_ok(ofishim_window_free(window));
}

void recycled_memory_holds_zeros(struct rank *self)
{
    const ofishim_memory_options options = {.struct_size = sizeof options,
                                            .flags = OFISHIM_MEMORY_RECYCLED};
    for (size_t round = 0; round < 4; round++) {
        const size_t length = (round % 2 + 1) * 100 * KIB;
        ofishim_window *window = NULL;
        assert_ok(ofishim_window_allocate(self->context, NULL, length, &options, &window));
        assert_true(is_filled_with(ofishim_window_base(window), length, 0));
        memset(ofishim_window_base(window), 0x55, length);
        assert_ok(ofishim_window_free(window));
    }
}
