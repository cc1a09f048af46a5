// The heap's bookkeeping, the directory, the choice of stripes and the log of copies.
#include "memory/copy_log.hpp"
#include "memory/directory.hpp"
#include "memory/free_list.hpp"

#include <algorithm>
#include <map>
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

// Each copy is one byte over and over, and its length follows from its key.
void copies_are_the_latest_and_pinned_ones_stay(void ** /*state*/)
{
    const auto length_of = [](uint32_t key) { return size_t{key} * 997; };
    CopyLog log;
    const auto holds = [&](uint64_t position, uint32_t key, std::byte value) {
        return log.at(position)[0] == value && log.at(position)[length_of(key) - 1] == value;
    };
    struct Pin {
        uint64_t position;
        uint32_t key;
        std::byte value;
    };
    std::mt19937 random(1); // NOLINT(cert-*)
    std::map<uint32_t, std::byte> latest;
    std::vector<Pin> pins;
    size_t found = 0;
    for (size_t step = 0; step < 4000; ++step) {
        if (step % 500 == 0) log.set_limit((step / 500 + 3) % 5 * CopyLog::chunk_bytes);
        const auto key = static_cast<uint32_t>(1 + random() % 120);
        const CopyLog::Entry *entry = log.find(key, length_of(key));
        found += entry != nullptr ? 1 : 0;
        if (entry != nullptr) assert_true(holds(entry->position, key, latest[key]));
        if (entry != nullptr && random() % 4 == 0) {
            log.pin(entry->position);
            pins.push_back({entry->position, key, latest[key]});
        }
        log.add(key, std::vector(length_of(key), latest[key] = static_cast<std::byte>(step)));
        for (const Pin &pin : pins) assert_true(holds(pin.position, pin.key, pin.value));
        for (; !pins.empty() && step % 20 == 19; pins.pop_back()) log.unpin(pins.back().position);
    }
    assert_true(found > 1000);
    log.set_limit(0);
    assert_int_equal(log.held(), 0);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(free_list_never_overlaps_and_joins_again),
        cmocka_unit_test(directory_finds_whole_ranges_only),
        cmocka_unit_test(newest_of_overlapping_segments_serves),
        cmocka_unit_test(copies_are_the_latest_and_pinned_ones_stay),
        cmocka_unit_test(ranges_that_share_a_byte_share_a_stripe),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests_name("memory", tests, nullptr, nullptr);
}
