// The locks that make accumulates and atomics on one rank's memory atomic with each other. They lie
// in memory that its host shares, and are chosen by the owner's address, so that every window,
// region and route agrees.
#pragma once

#include "kernels/places.hpp"

#include <array>
#include <atomic>
#include <bit>

namespace ofishim {

class LocalRanks;

using StripeSet = uint64_t; // One bit for each stripe.
constexpr unsigned stripe_count = 64;
constexpr unsigned stripe_shift = 16;

// Work under one set of locks is cut to this, so that nobody waits long.
constexpr size_t stripe_turn_bytes = size_t{1} << stripe_shift;

struct StripeTable {
    struct alignas(64) Stripe {
        std::atomic<uint64_t> holder; // The name of its file server, or 0.
    };
    std::array<Stripe, stripe_count> stripes;

    std::atomic<uint64_t> &lowest(StripeSet set) noexcept
    {
        return stripes[static_cast<size_t>(std::countr_zero(set))].holder;
    }
};

// The stripes that cover a range, which must not be empty.
inline StripeSet stripes_of(uint64_t address, uint64_t length) noexcept
{
    const uint64_t first = address >> stripe_shift;
    const uint64_t more = ((address + length - 1) >> stripe_shift) - first;
    if (more >= stripe_count - 1) return ~StripeSet{0};
    return std::rotl((StripeSet{2} << more) - 1, static_cast<int>(first % stripe_count));
}

// The stripes that cover pieces whose owner's addresses lie within `bounds`.
inline StripeSet stripes_of(const Places &places, size_t count, size_t width,
                            Bounds bounds) noexcept
{
    // With many pieces, a few needless locks cost less than finding out which they are.
    if (count >= stripe_count)
        return stripes_of(bounds.lowest, bounds.highest - bounds.lowest + width);
    StripeSet set = 0;
    for (size_t index = 0; index < count; ++index) set |= stripes_of(places.address(index), width);
    return set;
}

// One owner's table, as this process uses it.
struct Stripes {
    StripeTable *table = nullptr;
    uint64_t me = 0;
    int owner = 0;
    LocalRanks *local_ranks = nullptr;

    // Whether one of them has a holder that keeps it for long, as one that has lost its core does.
    [[nodiscard]] bool has_stalled_holder(StripeSet set) const noexcept;

    // Runs `work`, which cannot throw, if the bytes lie in one stripe and nobody holds it.
    template <class Work>
    [[gnu::always_inline]] bool try_under_one(uint64_t address, size_t length,
                                              Work &&work) const noexcept
    {
        const uint64_t stripe = address >> stripe_shift;
        if ((address + length - 1) >> stripe_shift != stripe) return false;
        std::atomic<uint64_t> &holder = table->stripes[stripe % stripe_count].holder;
        uint64_t free = 0;
        if (!holder.compare_exchange_strong(free, me, std::memory_order_acquire)) return false;
        work();
        holder.store(0, std::memory_order_release);
        return true;
    }
};

class StripeLock {
public:
    // It waits for them only in rising order, which rules out deadlock. Fails, holding none, if a
    // holder has died (its stripe is set free) or outlasts the timeout.
    StripeLock(const Stripes &stripes, StripeSet set) : table_(*stripes.table), held_(set)
    {
        if (const StripeSet held = take_free(stripes, set); held != set) [[unlikely]]
            contend(stripes, set, held);
    }
    StripeLock(const StripeLock &) = delete;
    StripeLock &operator=(const StripeLock &) = delete;
    ~StripeLock() { release(table_, held_); }

private:
    static void release(StripeTable &table, StripeSet set) noexcept
    {
        for (; set != 0; set &= set - 1) table.lowest(set).store(0, std::memory_order_release);
    }
    // Takes them from the lowest, up to the first that is held, and gives those that it took.
    static StripeSet take_free(const Stripes &stripes, StripeSet set) noexcept
    {
        StripeSet left = set;
        for (uint64_t free = 0; left != 0 && stripes.table->lowest(left).compare_exchange_strong(
                                                 free, stripes.me, std::memory_order_acquire);)
            left &= left - 1;
        return set & ~left;
    }
    static void contend(const Stripes &stripes, StripeSet set, StripeSet held);
    static void await_lowest(const Stripes &stripes, StripeSet wanted, StripeSet &held);

    StripeTable &table_;
    StripeSet held_;
};

} // namespace ofishim
