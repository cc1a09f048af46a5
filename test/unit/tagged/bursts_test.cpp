// Which sends wait for each other, by a clock that only the test moves.
#include "tagged/bursts.hpp"

#include <array>

#include "support/unit.h"

namespace {

using namespace ofishim;
using namespace std::chrono_literals;

struct Program {
    // Gives how many of them waited.
    int send(int count, Duration gap = 1us, size_t peer = 0)
    {
        int waited = 0;
        for (; count != 0; --count) waited += bursts.gathers(peers.at(peer), now += gap) ? 1 : 0;
        return waited;
    }
    void poll_after(Duration time) { bursts.end(now += time); }

    tagged::Bursts bursts;
    std::array<tagged::Bursts::Count, 2> peers{};
    Instant now{1h};
};

void a_message_that_is_alone_never_waits(void ** /*state*/)
{
    Program program;
    assert_int_equal(program.send(100, 6us), 0);
    assert_int_equal(program.send(1, 1us, 1), 0);
}

void the_rest_of_a_burst_waits(void ** /*state*/)
{
    Program program;
    for (int round = 0; round < 3; ++round, program.poll_after(1us))
        assert_int_equal(program.send(64), 63);
}

void a_program_that_computes_after_its_bursts_is_delayed_once(void ** /*state*/)
{
    Program program;
    assert_int_equal(program.send(8), 7);
    for (int round = 0; round < 100; ++round) {
        program.poll_after(750us);
        assert_int_equal(program.send(8), 0);
    }
    for (int round = 0; round < 20; ++round) {
        program.poll_after(1us);
        program.send(8);
    }
    program.poll_after(1us);
    assert_int_equal(program.send(8), 7);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_message_that_is_alone_never_waits),
        cmocka_unit_test(the_rest_of_a_burst_waits),
        cmocka_unit_test(a_program_that_computes_after_its_bursts_is_delayed_once)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
