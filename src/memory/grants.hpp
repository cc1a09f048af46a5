// The ranges of a rank's private memory that its neighbours may reach by cross-memory attach. The
// owner does not see those accesses, so it lists the ranges in shared memory, and a neighbour
// counts itself into one for the length of each copy or update.
#pragma once

#include "base/mutex.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

namespace ofishim {

class LocalRanks;

struct Grant {
    uint64_t region; // The window's name.
    uint64_t start;
    uint64_t end;
    bool writes;
};

// Zeroed memory is an empty table.
class alignas(64) GrantTable {
public:
    // The slot that covers `wanted`. It looks at `guess` first.
    [[nodiscard]] std::optional<uint32_t> find(const Grant &wanted, uint32_t guess) const noexcept;
    // False if the slot no longer covers it. Otherwise it does until leave().
    [[nodiscard]] bool enter(uint32_t slot, const Grant &wanted) noexcept;
    void leave(uint32_t slot) noexcept { --visitors_[slot]; }

private:
    friend class Grants;
    static constexpr uint32_t capacity = 256;

    struct Slot {
        std::atomic<uint64_t> region; // 0 if the slot is free. It is set last.
        std::atomic<uint64_t> start;
        std::atomic<uint64_t> end;
        std::atomic<bool> writes;

        [[nodiscard]] bool covers(const Grant &wanted) const noexcept
        {
            return region == wanted.region && start <= wanted.start && wanted.end <= end &&
                   (writes || !wanted.writes);
        }
    };

    std::atomic<uint32_t> used_; // No slot from this one on has ever been.
    std::array<Slot, capacity> slots_;
    std::array<std::atomic<uint32_t>, capacity> visitors_;
};

// The owner's side of its table.
class Grants {
public:
    Grants(const LocalRanks &local_ranks, GrantTable &table) noexcept
        : local_ranks_(local_ranks), table_(table)
    {
    }

    // If the table is full, the range is left to messages.
    void add(const Grant &grant) noexcept;
    // The region's grants, or only those at `start`. It waits for the neighbours that are in them.
    void revoke(uint64_t region, std::optional<uint64_t> start = {}) noexcept;

private:
    void await_departure(const std::atomic<uint32_t> &visitors) const noexcept;

    Mutex mutex_;
    const LocalRanks &local_ranks_;
    GrantTable &table_;
};

} // namespace ofishim
