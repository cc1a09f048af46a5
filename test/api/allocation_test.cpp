// The library allocates with operator new, which this program replaces, to count and to fail it.
#include "support/data.h"
#include "support/process.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <execinfo.h>
#include <new>
#include <sys/resource.h>

namespace {

std::atomic<long> allocations;
std::atomic<long> live;
std::atomic<long> doomed_allocation = -1;

constexpr long most_traced = 8192;
std::atomic<long> traced_from = -1;
std::array<uintptr_t, most_traced> stacks;

void trace(long number)
{
    const long first = traced_from;
    if (first < 0 || number < first || number - first >= most_traced) return;
    std::array<void *, 32> frames{};
    backtrace(frames.data(), frames.size());
    uintptr_t hash = 0;
    for (void *frame : frames) hash = hash * 1000003 + reinterpret_cast<uintptr_t>(frame);
    stacks[static_cast<size_t>(number - first)] = hash;
}

void *allocate(size_t size, size_t alignment)
{
    const long number = allocations++;
    trace(number);
    void *memory = nullptr;
    if (number == doomed_allocation || posix_memalign(&memory, alignment, size) != 0)
        throw std::bad_alloc();
    live++;
    return memory;
}

void release(void *memory) noexcept
{
    if (memory != nullptr) live--;
    std::free(memory);
}

} // namespace

// clang-format off
#pragma GCC visibility push(default)
void *operator new(size_t size) { return allocate(size, alignof(max_align_t)); }
void *operator new[](size_t size) { return allocate(size, alignof(max_align_t)); }
void *operator new(size_t size, std::align_val_t to) { return allocate(size, size_t(to)); }
void *operator new[](size_t size, std::align_val_t to) { return allocate(size, size_t(to)); }
// A sanitizer's own form of this does not call the plain one.
void *operator new(size_t size, const std::nothrow_t &) noexcept
{
    try { return operator new(size); } catch (const std::bad_alloc &) { return nullptr; }
}
void operator delete(void *memory, const std::nothrow_t &) noexcept { release(memory); }
void operator delete(void *memory) noexcept { release(memory); }
void operator delete[](void *memory) noexcept { release(memory); }
void operator delete(void *memory, size_t) noexcept { release(memory); }
void operator delete[](void *memory, size_t) noexcept { release(memory); }
void operator delete(void *memory, std::align_val_t) noexcept { release(memory); }
void operator delete[](void *memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void *memory, size_t, std::align_val_t) noexcept { release(memory); }
void operator delete[](void *memory, size_t, std::align_val_t) noexcept { release(memory); }
#pragma GCC visibility pop
// clang-format on

namespace {

void use_every_call(rank *self, ofishim_window *window, ofishim_mutexes *mutexes, size_t width)
{
    static std::array<char, MIB> buffer;
    char *local = buffer.data();
    const int rank = next_rank(self); // Over shared memory for rank 0, else the network.
    const ofishim_level level = {4, width, 2 * width};
    const std::array<void *, 2> places = {local, local + width};
    const std::array<uint64_t, 2> offsets = {width, 0};
    const ofishim_pieces pieces = {places.data(), offsets.data(), 2, width};
    ofishim_ticket ticket = 0;
    assert_ok(ofishim_mutex_lock(mutexes, 0, 0));
    assert_ok(ofishim_put(window, rank, 0, local, width, &ticket));
    assert_ok(ofishim_wait(self->context, ticket));
    assert_ok(ofishim_get(window, rank, 0, local, width, nullptr));
    assert_ok(ofishim_put_strided(window, rank, 0, local, width, &level, 1, nullptr));
    assert_ok(ofishim_get_strided(window, rank, 0, local, width, &level, 1, nullptr));
    assert_ok(ofishim_accumulate_strided(window, rank, 0, local, width, &level, 1, OFISHIM_INT32,
                                         nullptr, nullptr));
    assert_ok(ofishim_put_vector(window, rank, &pieces, 1, nullptr));
    assert_ok(ofishim_get_vector(window, rank, &pieces, 1, nullptr));
    assert_ok(ofishim_accumulate_vector(window, rank, &pieces, 1, OFISHIM_INT64, nullptr, nullptr));
    add_to_word(ofishim_address_space(self->context), rank, part_of(window, rank).address, 1);
    assert_ok(ofishim_mutex_unlock(mutexes, 0, 0));
    assert_ok(ofishim_mutex_lock(mutexes, 0, 0));
    assert_ok(ofishim_mutex_release(mutexes, 0, 0));
    assert_ok(ofishim_window_barrier(window));
}

void operations_allocate_nothing(rank *self)
{
    rank_open(self);
    ofishim_window *window = new_window(self, MIB);
    ofishim_mutexes *mutexes = nullptr;
    assert_ok(ofishim_mutexes_create(self->context, nullptr, 1, &mutexes));
    use_every_call(self, window, mutexes, 8); // First contact with a peer may allocate.
    const long before = allocations;
    assert_true(before > 0);
    for (size_t i = 0; i < 30; i++) use_every_call(self, window, mutexes, size_t{8} << i % 15);
    assert_int_equal(allocations, before);
    rank_barrier(self);
    rank_close(self);
}

void freed_teams_leave_nothing_behind(rank *self)
{
    constexpr uint64_t rounds = 200;
    rank_open(self);
    long before = 0;
    for (uint64_t tag = 0; tag < 2 * rounds; tag++) {
        if (tag == rounds) before = live;
        const ofishim_team_options options = {sizeof options, nullptr, 0, tag, nullptr, nullptr};
        ofishim_team *team = nullptr;
        assert_ok(ofishim_team_create(self->context, &options, &team));
        assert_ok(ofishim_team_barrier(team));
        ofishim_team_free(team);
    }
    // A few blocks belong to the last teams, which a neighbour may still have.
    assert_true(live - before < static_cast<long>(rounds / 10));
    rank_close(self);
}

void a_team_can_be_made_after_a_failed_try(rank *self)
{
    ofishim_team *team = nullptr;
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit without_first_chunks = {2 * MIB, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &without_first_chunks);
    rank_open(self);
    // Rank 1 can make no shared memory for its slots.
    const rlimit none = {0, limit.rlim_max};
    if (self->rank == 1) setrlimit(RLIMIT_FSIZE, &none);
    const ofishim_status status = ofishim_team_create(self->context, nullptr, &team);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(status, OFISHIM_ERR_MEMORY);
    assert_ok(ofishim_team_create(self->context, nullptr, &team));
    assert_ok(ofishim_team_barrier(team));
    rank_close(self);
}

// They ask for more answers than the target has buffers for, so it has to keep some requests.
void long_narrow_gets_allocate_only_at_first(rank *self)
{
    constexpr size_t rounds = 100;
    static std::array<char, 4 * MIB> buffer;
    const ofishim_level level = {buffer.size() / 64, 64, 128};
    rank_open(self);
    ofishim_window *window = new_window(self, 2 * buffer.size());
    assert_ok(ofishim_window_barrier(window)); // The first makes the window's team.
    const long before = allocations;
    for (size_t round = 0; round < rounds; round++) {
        assert_ok(
            ofishim_get_strided(window, next_rank(self), 0, buffer.data(), 64, &level, 1, nullptr));
    }
    assert_ok(ofishim_window_barrier(window));
    assert_in_range(allocations - before, 0, rounds);
    rank_barrier(self);
    rank_close(self);
}

// The allocations that are worth failing, in memory that the ranks share.
struct Plan {
    size_t count;
    std::array<long, most_traced> steps;
};

// A loop's later rounds fail as its second does, so each call stack is failed twice at most.
void make_plan(Plan &plan, long total)
{
    assert_in_range(total, 1, most_traced);
    plan.count = 0;
    for (auto *stack = stacks.begin(); stack != stacks.begin() + total; ++stack) {
        if (std::count(stacks.begin(), stack, *stack) < 2)
            plan.steps[plan.count++] = stack - stacks.begin();
    }
}

// Fails rank 1's allocations in `attempt`, one each time. `undo` follows each success.
template <class Attempt, class Undo>
void fail_each_allocation(rank *self, Attempt attempt, Undo undo)
{
    Plan &plan = *static_cast<Plan *>(self->shared);
    const long first = traced_from = allocations.load();
    assert_ok(attempt());
    traced_from = -1;
    if (self->rank == 1) make_plan(plan, allocations - first);
    undo();
    rank_barrier(self);
    size_t failures = 0;
    for (size_t i = 0; i < plan.count; i++) {
        if (self->rank == 1) doomed_allocation = allocations + plan.steps[i];
        const ofishim_status status = attempt();
        doomed_allocation = -1;
        if (status == OFISHIM_OK) {
            undo();
            continue;
        }
        // A provider that cannot be opened for lack of memory loses like any other.
        assert_error(status, status == OFISHIM_ERR_NO_PROVIDER ? status : OFISHIM_ERR_MEMORY,
                     "memory");
        assert_error(status, status, "rank 1");
        failures++;
    }
    print_message("%zu of %zu failed allocations failed the call\n", failures, plan.count);
    assert_true(failures > 0);
    rank_barrier(self);
}

void each_allocation_of_open_fails_in_turn(rank *self)
{
    const ofishim_options options = rank_options_without_fallback(self);
    const long blocks = live;
    const int descriptors = count_descriptors();
    const int threads = count_threads();
    fail_each_allocation(
        self, [&] { return ofishim_open(&options, &self->context); },
        [&] {
            assert_int_equal(info_of(self->context).host_count, 2);
            exercise(self);
            rank_close(self);
        });
    assert_int_equal(live, blocks);
    assert_int_equal(count_descriptors(), descriptors);
    assert_int_equal(count_threads(), threads);
}

void each_allocation_of_a_window_fails_in_turn(rank *self)
{
    rank_open(self); // The loader keeps its record of the library.
    rank_close(self);
    const long blocks = live;
    rank_open(self);
    exercise(self);
    ofishim_context *context = self->context;
    ofishim_window *window = nullptr;
    ofishim_mutexes *mutexes = nullptr;
    std::array<int64_t, 8> own{};
    const auto use_and_free = [&] {
        add_to_word(window, next_rank(self), 0, 1);
        assert_ok(ofishim_window_free(window));
    };
    for (const size_t length : {size_t{8}, 4 * MIB}) {
        fail_each_allocation(
            self,
            [&] { return ofishim_window_allocate(context, nullptr, length, nullptr, &window); },
            use_and_free);
    }
    fail_each_allocation(
        self,
        [&] { return ofishim_window_create(context, nullptr, &own, sizeof own, nullptr, &window); },
        use_and_free);
    fail_each_allocation(
        self, [&] { return ofishim_mutexes_create(context, nullptr, 1, &mutexes); },
        [&] { assert_ok(ofishim_mutexes_free(mutexes)); });
    exercise(self);
    rank_close(self);
    assert_int_equal(live, blocks);
}

} // namespace

int main()
{
    static const rank_case cases[] = {
        CASE(operations_allocate_nothing),
        CASE(long_narrow_gets_allocate_only_at_first),
        CASE(freed_teams_leave_nothing_behind),
        CASE(a_team_can_be_made_after_a_failed_try),
        CASE(each_allocation_of_open_fails_in_turn),
        CASE(each_allocation_of_a_window_fails_in_turn),
    };
    // Rank 1 has both a neighbour and a remote peer.
    const suite suite = {3, MIXED, cases, COUNT_OF(cases), nullptr, true, false, 240};
    preload_libfabric();
    return run_suites(&suite, 1);
}
