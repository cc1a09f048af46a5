#include "memory/grants.hpp"

#include "memory/local_ranks.hpp"

#include <algorithm>
#include <thread>

namespace ofishim {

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
        await_departure(table_.visitors_[index]);
    }
}

// A neighbour that was stopped may still resume its system call. One that died is counted for good.
void Grants::await_departure(const std::atomic<uint32_t> &visitors) const noexcept
{
    constexpr Duration longest_call = std::chrono::seconds(1);
    const Duration timeout = local_ranks_.timeout();
    for (const Instant start = Clock::now(); visitors != 0;) {
        const Duration waited = Clock::now() - start;
        if (waited > longest_call) {
            bool may_be_dead = timeout != Duration::zero() && waited > timeout;
            local_ranks_.for_each_ended([&](int /*rank*/) { may_be_dead = true; });
            if (may_be_dead) return;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(20) + waited / 16);
    }
}

} // namespace ofishim
