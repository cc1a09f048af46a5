// Threads that sleep in the progress engine, on a transport that has no descriptors.
#include "progress/lock.hpp"
#include "support/unit.h"

#include <thread>

using namespace ofishim;
using namespace std::chrono_literals;

namespace {

struct Busy final : Pollable {
    bool has_work = false;
    bool has_callback = false; // After each poll.
    bool is_callback_due = false;

    bool poll(Instant /*now*/) noexcept override
    {
        is_callback_due = has_callback;
        return has_work;
    }
    bool watch_neighbours() noexcept override { return false; }
    bool poll_neighbours() noexcept override { return false; }
    [[nodiscard]] Duration tick_period() const noexcept override { return 1s; }
    [[nodiscard]] bool has_open_batches() const noexcept override { return false; }
    [[nodiscard]] bool has_backlog() const noexcept override { return false; }
    bool may_sleep() noexcept override { return true; }
    void stay_awake() noexcept override {}
    [[nodiscard]] bool has_callbacks() const noexcept override { return is_callback_due; }
    void run_callbacks() noexcept override { is_callback_due = false; }
};

// Only a wake-up, and not the end of a nap, counts as traffic.
bool sleeper_is_woken_by(Busy polled)
{
    StatusRecord status{};
    ProgressEngine engine(polled, {}, false, status);
    std::atomic<bool> is_over = false;
    std::thread other([&] {
        for (; !is_over; std::this_thread::sleep_for(100us)) {
            ProgressLock lock(engine);
            lock.poll();
        }
    });
    bool is_woken = false;
    {
        const ProgressGuard guard(engine.mutex());
        const WaitReason reason{Call::wait};
        Wait wait = engine.begin_wait(reason, {}, true);
        const Instant silent_since = wait.active_at = wait.now - 1s;
        const Duration patience = polled.has_work || polled.has_callback ? 20s : 20ms;
        while (wait.active_at == silent_since && wait.now < wait.start + patience)
            engine.pause(wait);
        is_woken = wait.active_at != silent_since;
    }
    is_over = true;
    other.join();
    return is_woken;
}

void whoever_may_have_taken_an_answer_wakes_the_sleepers(void **)
{
    Busy polled;
    assert_false(sleeper_is_woken_by(polled));
    polled.has_work = true;
    assert_true(sleeper_is_woken_by(polled));
    std::swap(polled.has_work, polled.has_callback);
    assert_true(sleeper_is_woken_by(polled));
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(whoever_may_have_taken_an_answer_wakes_the_sleepers)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
