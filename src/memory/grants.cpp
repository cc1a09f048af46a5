#include "memory/grants.hpp"

#include "base/clock.hpp"

#include <algorithm>
#include <thread>

namespace ofishim {
namespace {

// A neighbour that stays longer in one system call has died or been stopped.
constexpr Duration longest_visit = std::chrono::seconds(1);

} // namespace

std::optional<uint32_t> GrantTable::find(const Grant &wanted, uint32_t guess) const noexcept
{
    if (slots_[guess].covers(wanted)) return guess;
    const uint32_t used = std::min(used_.load(), capacity);
    for (uint32_t slot = 0; slot < used; ++slot) {
        if (slots_[slot].covers(wanted)) return slot;
    }
    return std::nullopt;
}

// The owner clears the slot before it reads the count: one of us sees the other.
bool GrantTable::enter(uint32_t slot, const Grant &wanted) noexcept
{
    ++visitors_[slot];
    if (slots_[slot].covers(wanted)) return true;
    leave(slot);
    return false;
}

void Grants::add(const Grant &grant) noexcept
{
    const Lock lock(mutex_);
    for (uint32_t index = 0; index < GrantTable::capacity; ++index) {
        GrantTable::Slot &slot = table_.slots_[index];
        if (slot.region != 0 || table_.visitors_[index] != 0) continue;
        slot.start = grant.start;
        slot.end = grant.end;
        slot.writes = grant.writes;
        slot.region = grant.region;
        if (index >= table_.used_) table_.used_ = index + 1;
        return;
    }
}

void Grants::revoke(uint64_t region, std::optional<uint64_t> start) noexcept
{
    const Lock lock(mutex_);
    const uint32_t used = std::min(table_.used_.load(), GrantTable::capacity);
    for (uint32_t index = 0; index < used; ++index) {
        GrantTable::Slot &slot = table_.slots_[index];
        if (slot.region != region || (start && slot.start != *start)) continue;
        slot.region = 0;
        for (const Instant limit = Clock::now() + longest_visit;
             table_.visitors_[index] != 0 && Clock::now() < limit;)
            std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
}

} // namespace ofishim
