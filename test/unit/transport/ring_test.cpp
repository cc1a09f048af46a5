// The ring that carries messages between two ranks of a host.
#include "transport/ring.hpp"

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "support/unit.h"

namespace {

using namespace ofishim;

bool push(Ring &ring, size_t length, unsigned mark)
{
    return ring.try_push(length, [&](std::byte *place) {
        std::fill_n(place, length, static_cast<std::byte>(mark));
    });
}

bool is_marked(wire::Bytes message, unsigned mark)
{
    return std::ranges::count(message, static_cast<std::byte>(mark)) == std::ssize(message);
}

size_t draw_length(std::mt19937 &random)
{
    return 1 + random() % (random() % 8 == 0 ? Ring::longest_message : 300);
}

void messages_come_whole_and_in_order(void ** /*state*/)
{
    const auto ring = std::make_unique<Ring>();
    std::mt19937 random(1);
    std::deque<size_t> lengths;
    unsigned pushed = 0;
    unsigned taken = 0;
    const auto drain = [&] {
        ring->drain([&](wire::Bytes message) {
            assert_int_equal(message.size(), lengths.front());
            assert_true(is_marked(message, taken++));
            lengths.pop_front();
        });
        assert_true(lengths.empty());
    };
    while (pushed < 3000) {
        const size_t length = draw_length(random);
        if (!push(*ring, length, pushed)) {
            drain();
            assert_true(push(*ring, length, pushed)); // An empty ring takes any message.
        }
        lengths.push_back(length);
        ++pushed;
        if (random() % 16 == 0) drain();
    }
    drain();
}

void a_sender_and_a_receiver_need_no_lock(void ** /*state*/)
{
    constexpr unsigned count = 2000;
    const auto ring = std::make_unique<Ring>();
    const std::jthread sender([&] {
        std::mt19937 random(2);
        for (unsigned mark = 0; mark < count; ++mark) {
            for (const size_t length = draw_length(random); !push(*ring, length, mark);)
                std::this_thread::yield();
        }
    });
    std::mt19937 random(2);
    unsigned right = 0;
    for (unsigned taken = 0; taken < count; std::this_thread::yield()) {
        ring->drain([&](wire::Bytes message) {
            right += message.size() == draw_length(random) && is_marked(message, taken) ? 1U : 0U;
            ++taken;
        });
    }
    assert_int_equal(right, count);
}

void an_overwritten_length_leads_nowhere_outside(void ** /*state*/)
{
    const auto ring = std::make_unique<Ring>();
    std::byte *message = nullptr;
    assert_true(ring->try_push(8, [&](std::byte *place) { message = place; }));
    assert_true(ring->has_message());
    std::fill_n(message - sizeof(uint64_t), sizeof(uint64_t), std::byte{0x7f});
    assert_false(ring->has_message());
    assert_int_equal(ring->drain([](wire::Bytes) {}), 0);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(messages_come_whole_and_in_order),
        cmocka_unit_test(a_sender_and_a_receiver_need_no_lock),
        cmocka_unit_test(an_overwritten_length_leads_nowhere_outside),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
