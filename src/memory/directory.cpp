#include "memory/directory.hpp"

#include <algorithm>

namespace ofishim {
namespace {

// The first entry that starts above `address`.
template <class Entries> auto first_above(Entries &entries, uint64_t address)
{
    return std::upper_bound(entries.begin(), entries.end(), address,
                            [](uint64_t value, const auto &entry) { return value < entry.base; });
}

} // namespace

void Directory::remember(int peer, Segment *segment) const noexcept
{
    constexpr auto release = std::memory_order_release;
    Recent &recent = recent_[static_cast<size_t>(peer) % recent_count];
    uint32_t version = recent.version.load() & ~1U;
    // Only another search can be in the way, and its find is as good as ours.
    if (!recent.version.compare_exchange_strong(version, version + 1)) return;
    recent.peer.store(peer, release);
    recent.base.store(segment == nullptr ? 0 : segment->base, release);
    recent.length.store(segment == nullptr ? 0 : segment->length, release);
    recent.segment.store(segment, release);
    recent.version.store(version + 2, release);
}

void Directory::add(Segment &segment)
{
    if (segment.length == 0) return;
    const Lock lock(mutex_);
    const auto peer = static_cast<size_t>(segment.peer->number);
    if (peer >= by_peer_.size()) by_peer_.resize(peer + 1);
    auto &[sorted, shadowed] = by_peer_[peer];

    const auto last = first_above(sorted, segment.base + segment.length - 1);
    auto first = last;
    while (first != sorted.begin() && first[-1].base + first[-1].segment->length > segment.base)
        --first;
    if (first != last) {
        shadowed.insert(shadowed.end(), first, last);
        std::sort(shadowed.begin(), shadowed.end(),
                  [](const Entry &left, const Entry &right) { return left.serial < right.serial; });
    }
    // After an erasure there is room, so no entry is ever lost to a failed allocation.
    sorted.insert(sorted.erase(first, last), {segment.base, ++serial_, &segment});
    remember(segment.peer->number, nullptr);
}

void Directory::remove(Segment &segment) noexcept
{
    const Lock lock(mutex_);
    if (segment.peer == nullptr || static_cast<size_t>(segment.peer->number) >= by_peer_.size())
        return;
    auto &[sorted, shadowed] = by_peer_[static_cast<size_t>(segment.peer->number)];
    remember(segment.peer->number, nullptr);
    const auto above = first_above(sorted, segment.base);
    if (above != sorted.begin() && above[-1].segment == &segment) {
        sorted.erase(above - 1);
    } else {
        std::erase_if(shadowed, [&](const Entry &entry) { return entry.segment == &segment; });
    }
}

Segment *Directory::search(int peer, uint64_t address, uint64_t length) const noexcept
{
    const SharedLock lock(mutex_);
    if (static_cast<size_t>(peer) >= by_peer_.size()) return nullptr;
    const auto &[sorted, shadowed] = by_peer_[static_cast<size_t>(peer)];
    const auto above = first_above(sorted, address);
    if (above != sorted.begin() && above[-1].segment->holds(address, length)) {
        remember(peer, above[-1].segment);
        return above[-1].segment;
    }
    const auto older = std::find_if(shadowed.rbegin(), shadowed.rend(), [&](const Entry &entry) {
        return entry.segment->holds(address, length);
    });
    return older == shadowed.rend() ? nullptr : older->segment;
}

} // namespace ofishim
