#include "memory/directory.hpp"

#include <algorithm>

namespace ofishim {

Extent Directory::extent_of(Id id, int peer) const noexcept
{
    const PartTable &table = *tables_[id].table;
    const size_t rank = table.rank_of(peer);
    return {table.base(rank), table.length(rank)};
}

ptrdiff_t Directory::first_above(int peer, uint64_t address) const noexcept
{
    const std::vector<Id> &sorted = by_peer_[static_cast<size_t>(peer)].sorted;
    const auto start_of = [&](Id id) REQUIRES_SHARED(mutex_) { return extent_of(id, peer).offset; };
    return std::ranges::upper_bound(sorted, address, {}, start_of) - sorted.begin();
}

void Directory::remember(int peer, const PartTable *table) const noexcept
{
    constexpr auto release = std::memory_order_release;
    Recent &recent = recent_[static_cast<size_t>(peer) % recent_count];
    uint32_t version = recent.version.load() & ~1U;
    // Only another search can be in the way, and its find is as good as ours.
    if (!recent.version.compare_exchange_strong(version, version + 1)) return;
    const size_t rank = table == nullptr ? 0 : table->rank_of(peer);
    recent.peer.store(peer, release);
    recent.base.store(table == nullptr ? 0 : table->base(rank), release);
    recent.length.store(table == nullptr ? 0 : table->length(rank), release);
    recent.mapped.store(table == nullptr ? nullptr : table->mapped(rank), release);
    recent.table.store(table, release);
    recent.version.store(version + 2, release);
}

void Directory::add(const PartTable &table)
{
    const Lock lock(mutex_);
    if (free_ids_.empty()) {
        tables_.emplace_back();
        free_ids_.reserve(tables_.capacity()); // So that remove() cannot fail.
        free_ids_.push_back(static_cast<Id>(tables_.size() - 1));
    }
    const Id id = ids_[&table] = free_ids_.back();
    free_ids_.pop_back();
    tables_[id] = {&table, ++serial_};
    for (size_t rank = 0; rank < table.size(); ++rank) {
        if (table.length(rank) != 0) add_part(id, rank);
    }
}

void Directory::add_part(Id id, size_t rank)
{
    const PartTable &table = *tables_[id].table;
    const int peer = table.peer(rank).number;
    const uint64_t base = table.base(rank);
    by_peer_.resize(std::max(by_peer_.size(), static_cast<size_t>(peer) + 1));
    auto &[sorted, shadowed] = by_peer_[static_cast<size_t>(peer)];

    const auto last = sorted.begin() + first_above(peer, base + table.length(rank) - 1);
    auto first = last;
    while (first != sorted.begin() && extent_of(first[-1], peer).end() > base) --first;
    if (first != last) {
        shadowed.insert(shadowed.end(), first, last);
        std::ranges::sort(shadowed, {},
                          [&](Id one) REQUIRES(mutex_) { return tables_[one].serial; });
    }
    // After an erasure there is room, so no entry is ever lost to a failed allocation.
    sorted.insert(sorted.erase(first, last), id);
    remember(peer, nullptr);
}

void Directory::remove(const PartTable &table) noexcept
{
    const Lock lock(mutex_);
    const auto listed = ids_.extract(&table);
    if (listed.empty()) return;
    const Id id = listed.mapped();
    for (size_t rank = 0; rank < table.size(); ++rank) {
        const int peer = table.peer(rank).number;
        if (table.length(rank) == 0 || static_cast<size_t>(peer) >= by_peer_.size()) continue;
        auto &[sorted, shadowed] = by_peer_[static_cast<size_t>(peer)];
        remember(peer, nullptr);
        const auto above = sorted.begin() + first_above(peer, table.base(rank));
        if (above != sorted.begin() && above[-1] == id) {
            sorted.erase(above - 1);
        } else {
            std::erase(shadowed, id);
        }
    }
    free_ids_.push_back(id);
}

const PartTable *Directory::search(int peer, uint64_t address, uint64_t length) const noexcept
{
    const SharedLock lock(mutex_);
    if (static_cast<size_t>(peer) >= by_peer_.size()) return nullptr;
    const auto &[sorted, shadowed] = by_peer_[static_cast<size_t>(peer)];
    const auto holds = [&](Id id) REQUIRES_SHARED(mutex_) {
        const Extent part = extent_of(id, peer);
        return Segment{part.offset, part.length}.holds(address, length);
    };
    const auto above = sorted.begin() + first_above(peer, address);
    if (above != sorted.begin() && holds(above[-1])) {
        remember(peer, tables_[above[-1]].table);
        return tables_[above[-1]].table;
    }
    const auto older = std::find_if(shadowed.rbegin(), shadowed.rend(), holds);
    return older == shadowed.rend() ? nullptr : tables_[*older].table;
}

} // namespace ofishim
