#include "memory/free_list.hpp"

#include "memory/mapping.hpp"

#include <algorithm>

namespace ofishim {

Extent pages_set_free(Extent freed, Extent around) noexcept
{
    const size_t page = page_size();
    const size_t start = std::max(round_up(around.offset, page), freed.offset / page * page);
    const size_t end = std::min(around.end() / page * page, round_up(freed.end(), page));
    return {start, end - std::min(start, end)};
}

FreeList::FreeList(size_t length)
{
    insert(reservation_for({0, length}));
}

FreeList::Reservation FreeList::reservation_for(Extent extent)
{
    decltype(by_offset_) offsets{{0, 0}};
    decltype(by_length_) lengths{{0, 0}};
    return {extent, offsets.extract(offsets.begin()), lengths.extract(lengths.begin())};
}

FreeList::Reservation FreeList::remove(size_t offset) noexcept
{
    auto node = by_offset_.extract(offset);
    const size_t length = node.mapped();
    return {{offset, length}, std::move(node), by_length_.extract({length, offset})};
}

void FreeList::insert(Reservation reservation) noexcept
{
    reservation.by_offset.key() = reservation.extent.offset;
    reservation.by_offset.mapped() = reservation.extent.length;
    reservation.by_length.value() = {reservation.extent.length, reservation.extent.offset};
    by_offset_.insert(std::move(reservation.by_offset));
    by_length_.insert(std::move(reservation.by_length));
}

std::optional<FreeList::Reservation> FreeList::take(size_t length)
{
    const auto best = by_length_.lower_bound({length, 0});
    if (best == by_length_.end()) return std::nullopt;
    Reservation taken = reservation_for({best->second, length});
    Reservation rest = remove(taken.extent.offset);
    rest.extent = {taken.extent.end(), rest.extent.length - length};
    if (rest.extent.length != 0) insert(std::move(rest));
    return taken;
}

std::optional<FreeList::Reservation> FreeList::take_longest() noexcept
{
    if (by_length_.empty()) return std::nullopt;
    return remove(by_length_.rbegin()->second);
}

Extent FreeList::give(Reservation reservation) noexcept
{
    Extent &extent = reservation.extent;
    if (by_offset_.contains(extent.end())) extent.length += remove(extent.end()).extent.length;
    if (auto before = by_offset_.lower_bound(extent.offset); before != by_offset_.begin()) {
        --before;
        if (before->first + before->second == extent.offset) {
            const Extent joined = remove(before->first).extent;
            extent = {joined.offset, joined.length + extent.length};
        }
    }
    const Extent whole = extent;
    insert(std::move(reservation));
    return whole;
}

} // namespace ofishim
