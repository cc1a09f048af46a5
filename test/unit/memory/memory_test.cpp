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

// A region of one peer of four, which is named by its own address.
struct Region : PartTable {
    Region(int peer, uint64_t base, uint64_t length) : PartTable(peers(), nullptr)
    {
        start(reinterpret_cast<uint64_t>(this), {peers().member(peer)});
        set(0, base, length, KeyTable::none);
    }

    static PeerTable &peers()
    {
        static PeerTable table({{0, 1, {}, {}}, {0, 2, {}, {}}, {0, 3, {}, {}}, {0, 4, {}, {}}}, 0);
        return table;
    }
};

void directory_finds_whole_ranges_only(void ** /*state*/)
{
    const Region low(3, 1000, 100);
    const Region high(3, 1100, 100);
    Directory directory;
    directory.add(high);
    directory.add(low);
    assert_int_equal(directory.find(3, 1000, 100).region, low.region());
    assert_int_equal(directory.find(3, 1100, 1).region, high.region());
    assert_null(directory.find(3, 1099, 2).peer);
    assert_null(directory.find(3, 999, 1).peer);
    assert_null(directory.find(3, 1150, UINT64_MAX).peer);
    assert_null(directory.find(3 + 256, 1100, 1).peer);
    assert_null(directory.find(-5, 1100, 1).peer);

    // The memory of a find must not outlive the segment.
    assert_int_equal(directory.find(3, 1100, 1).region, high.region());
    directory.remove(high);
    assert_null(directory.find(3, 1100, 1).peer);
}

void newest_of_overlapping_segments_serves(void ** /*state*/)
{
    const Region wide(0, 1000, 1000);
    const Region inner(0, 1200, 100);
    const Region again(0, 1200, 100);
    Directory directory;
    for (const Region *region : {&wide, &inner, &again}) directory.add(*region);
    assert_int_equal(directory.find(0, 1250, 200).region, wide.region());
    assert_int_equal(directory.find(0, 1250, 8).region, again.region());
    directory.remove(again);
    assert_int_equal(directory.find(0, 1250, 8).region, inner.region());
    directory.remove(inner);
    assert_int_equal(directory.find(0, 1250, 8).region, wide.region());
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
