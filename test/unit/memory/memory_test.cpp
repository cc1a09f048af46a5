// The heap's bookkeeping, the directory and the choice of stripes.
#include "memory/directory.hpp"
#include "memory/free_list.hpp"

#include <random>

#include "support/unit.h"

namespace {

using namespace ofishim;

void free_list_never_overlaps_and_joins_again(void ** /*state*/)
{
    constexpr size_t size = 4096;
    FreeList list(size);
    std::vector<FreeList::Reservation> taken;
    std::vector<bool> used(size);
    const auto mark = [&](Extent extent, bool use) {
        for (size_t at = extent.offset; at < extent.end(); ++at) {
            assert_true(used.at(at) != use);
            used[at] = use;
        }
    };
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): a repeatable test.
    for (int step = 0; step < 5000; ++step) {
        if (auto reservation = list.take(random() % 200 + 1)) {
            mark(reservation->extent, true);
            taken.push_back(std::move(*reservation));
            continue;
        }
        std::swap(taken[random() % taken.size()], taken.back());
        mark(taken.back().extent, false);
        list.give(std::move(taken.back()));
        taken.pop_back();
    }
    Extent last{};
    for (FreeList::Reservation &reservation : taken) last = list.give(std::move(reservation));
    assert_int_equal(last.offset, 0);
    assert_int_equal(last.length, size);
}

Segment segment_of(Peer &peer, uint64_t base, uint64_t length)
{
    Segment segment;
    segment.peer = &peer;
    segment.base = base;
    segment.length = length;
    return segment;
}

void directory_finds_whole_ranges_only(void ** /*state*/)
{
    Peer peer;
    peer.number = 3;
    Segment low = segment_of(peer, 1000, 100);
    Segment high = segment_of(peer, 1100, 100);
    Directory directory;
    directory.add(high);
    directory.add(low);
    assert_ptr_equal(directory.find(3, 1000, 100), &low);
    assert_ptr_equal(directory.find(3, 1100, 1), &high);
    assert_null(directory.find(3, 1099, 2));
    assert_null(directory.find(3, 999, 1));
    assert_null(directory.find(3, 1150, UINT64_MAX));
    assert_null(directory.find(3 + 256, 1100, 1));
    assert_null(directory.find(-5, 1100, 1));

    // The memory of a find must not outlive the segment.
    assert_ptr_equal(directory.find(3, 1100, 1), &high);
    directory.remove(high);
    assert_null(directory.find(3, 1100, 1));
}

void newest_of_overlapping_segments_serves(void ** /*state*/)
{
    Peer peer;
    peer.number = 0;
    Segment wide = segment_of(peer, 1000, 1000);
    Segment inner = segment_of(peer, 1200, 100);
    Segment again = segment_of(peer, 1200, 100);
    Directory directory;
    for (Segment *segment : {&wide, &inner, &again}) directory.add(*segment);
    assert_ptr_equal(directory.find(0, 1250, 200), &wide);
    assert_ptr_equal(directory.find(0, 1250, 8), &again);
    directory.remove(again);
    assert_ptr_equal(directory.find(0, 1250, 8), &inner);
    directory.remove(inner);
    assert_ptr_equal(directory.find(0, 1250, 8), &wide);
}

void ranges_that_share_a_byte_share_a_stripe(void ** /*state*/)
{
    constexpr uint64_t stripe = stripe_turn_bytes;
    assert_int_equal(stripes_of(0, stripe), 1);
    assert_int_equal(stripes_of(stripe - 4, 8), 3);
    assert_int_equal(stripes_of(64 * stripe - 4, 8), (StripeSet{1} << 63) | 1);
    assert_int_equal(stripes_of(stripe, 63 * stripe), ~StripeSet{1});
    assert_int_equal(stripes_of(5 * stripe, 1000 * stripe), ~StripeSet{0});
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(free_list_never_overlaps_and_joins_again),
        cmocka_unit_test(directory_finds_whole_ranges_only),
        cmocka_unit_test(newest_of_overlapping_segments_serves),
        cmocka_unit_test(ranges_that_share_a_byte_share_a_stripe),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests_name("memory", tests, nullptr, nullptr);
}
