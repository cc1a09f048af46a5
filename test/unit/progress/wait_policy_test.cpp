// When a waiter spins, yields and sleeps, by a clock that only the test moves.
#include "progress/wait_policy.hpp"

#include "support/unit.h"

namespace {

using namespace ofishim;
using namespace ofishim::wait_policy;

// A wait that has just begun, long after anything else has happened.
struct FakeWait {
    static constexpr Instant start{1h};

    FakeWait &after(Duration time)
    {
        seen.now += time;
        return *this;
    }
    FakeWait &yield_for(Duration lost)
    {
        seen.yielded_at = seen.now += lost;
        core = after_yield(core, lost, seen.now);
        return *this;
    }
    [[nodiscard]] Pause next() const { return after_poll(seen, core); }

    Observations seen{start, start, start, false, true, false};
    CoreContention core;
};

constexpr Pause spins{Pause::spin};
constexpr Pause yields{Pause::yield};
constexpr Pause sleeps(Duration limit)
{
    return {Pause::sleep, limit};
}

void a_waiter_yields_once_a_round_trip(void **)
{
    FakeWait wait;
    for (int round = 0; round < 60; ++round) {
        assert_true(wait.after(29us).next() == spins);
        assert_true(wait.after(1us).next() == yields);
        assert_true(wait.yield_for(1us).next() == spins);
    }
}

void silence_ends_in_sleep_and_traffic_starts_the_spin_again(void **)
{
    FakeWait wait;
    assert_true(wait.after(2ms).next() == yields);
    assert_true(wait.after(1ns).next() == sleeps(1ms));
    wait.seen.active_at = wait.seen.now;
    assert_true(wait.next() == spins);
}

void what_nothing_announces_is_polled_between_growing_naps(void **)
{
    FakeWait wait;
    wait.seen.will_be_woken = false;
    assert_true(wait.after(4ms).next() == sleeps(500us));
    assert_true(wait.after(1h).next() == sleeps(1ms));
}

void an_idle_hook_sleeps_only_for_another_thread(void **)
{
    FakeWait wait;
    wait.seen.has_idle_hook = true;
    assert_true(wait.after(4ms).next() == yields);
    assert_true(wait.yield_for(2ms).next() == sleeps(750us));
    assert_true(wait.after(32ms).next() == yields);
}

void an_ignored_yield_soon_after_a_taken_one_leads_to_sleep(void **)
{
    FakeWait wait;
    assert_true(wait.yield_for(2us).next() == spins);
    assert_true(wait.yield_for(3us).next() == yields);
    assert_true(wait.yield_for(10us).next() == yields);
    assert_true(wait.yield_for(1us).next() == sleeps(1ms));
    assert_true(wait.after(158us).next() == sleeps(1ms));
    assert_true(wait.after(1us).next() == yields);
    assert_true(wait.yield_for(1us).next() == spins);
}

void a_waiter_that_could_miss_its_wake_up_yields_instead(void **)
{
    FakeWait unannounced;
    unannounced.seen.will_be_woken = false;
    assert_true(unannounced.yield_for(10us).yield_for(1us).next() == yields);
}

void beside_a_thread_that_computes_even_naps_pay(void **)
{
    FakeWait wait;
    wait.seen.will_be_woken = false;
    assert_true(wait.yield_for(800us).next() == sleeps(100us));
    wait.seen.active_at = wait.seen.now;
    assert_true(wait.next() == sleeps(20us));
    wait.seen.found_work = true;
    assert_true(wait.next() == yields);
}

void a_stopped_process_is_cautious_for_a_second_at_most(void **)
{
    FakeWait wait;
    wait.yield_for(1min).yield_for(0us);
    assert_true(wait.core.is_contended(wait.seen.now + 999ms));
    assert_false(wait.core.is_contended(wait.seen.now + 1s));
}

void a_core_was_lately_taken_for_a_moment_or_a_time_slice(void **)
{
    for (const Duration lost : {Duration(10us), Duration(3ms)}) {
        FakeWait wait;
        wait.yield_for(lost);
        assert_true(wait.core.was_lately_taken(wait.seen.now));
        assert_false(wait.core.was_lately_taken(wait.seen.now + 16 * lost));
    }
}

Streak streak_of(int calls, Duration gap, Streak streak = {})
{
    while (calls-- > 0) streak.add_call(gap);
    return streak;
}

void a_streak_survives_a_rare_gap_but_not_steady_computing(void **)
{
    assert_false(streak_of(24, 0us).is_long());
    assert_true(streak_of(25, 0us).is_long());
    assert_false(streak_of(10000, 60us).is_long());

    const Streak longest = streak_of(10000, 10us);
    assert_true(streak_of(1, 1ms, longest).is_long());
    assert_false(streak_of(1, 5ms, longest).is_long());
    assert_false(streak_of(40, 200us, longest).is_long());
}

void locks_and_channels_spin_then_yield_then_sleep(void **)
{
    assert_true(on_shared_lock(19us) == spins);
    assert_true(on_shared_lock(20us) == yields);
    assert_true(on_shared_lock(2ms) == sleeps(250us));
    assert_true(on_shared_lock(1s) == sleeps(1ms));
    assert_true(on_channels(29us) == spins);
    assert_true(on_channels(30us) == yields);
    assert_true(on_channels(200us) == sleeps(Duration::max()));
}

void a_wait_in_another_library_polls_while_there_is_traffic(void **)
{
    const auto after = [](Duration waited, Duration silent, bool thread_listens) {
        const Instant now = FakeWait::start + waited;
        return on_outside_wait({FakeWait::start, now, now - silent}, thread_listens);
    };
    assert_true(after(4us, 0us, true) == Turn{Turn::pass});
    assert_true(after(0us, 0us, false) == (Turn{Turn::poll, 120us}));
    assert_true(after(5us, 0us, true) == (Turn{Turn::poll, 120us}));
    assert_true(after(300us, 0us, false) == (Turn{Turn::poll, 300us}));
    assert_true(after(1s, 2ms, false) == (Turn{Turn::poll, 750us}));
    assert_true(after(1s, 3ms, false) == Turn{Turn::hand_back});
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_waiter_yields_once_a_round_trip),
        cmocka_unit_test(silence_ends_in_sleep_and_traffic_starts_the_spin_again),
        cmocka_unit_test(what_nothing_announces_is_polled_between_growing_naps),
        cmocka_unit_test(an_idle_hook_sleeps_only_for_another_thread),
        cmocka_unit_test(an_ignored_yield_soon_after_a_taken_one_leads_to_sleep),
        cmocka_unit_test(a_waiter_that_could_miss_its_wake_up_yields_instead),
        cmocka_unit_test(beside_a_thread_that_computes_even_naps_pay),
        cmocka_unit_test(a_stopped_process_is_cautious_for_a_second_at_most),
        cmocka_unit_test(a_core_was_lately_taken_for_a_moment_or_a_time_slice),
        cmocka_unit_test(a_wait_in_another_library_polls_while_there_is_traffic),
        cmocka_unit_test(a_streak_survives_a_rare_gap_but_not_steady_computing),
        cmocka_unit_test(locks_and_channels_spin_then_yield_then_sleep),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
