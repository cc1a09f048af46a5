#include "memory/free_list.hpp"

namespace ofishim {

FreeList::FreeList(size_t length)
{
    insert(receipt_for({0, length}));
}

FreeList::Receipt FreeList::receipt_for(Extent extent)
{
    decltype(by_offset_) offsets{{0, 0}};
    decltype(by_length_) lengths{{0, 0}};
    return {extent, offsets.extract(offsets.begin()), lengths.extract(lengths.begin())};
}

FreeList::Receipt FreeList::remove(size_t offset) noexcept
{
    auto node = by_offset_.extract(offset);
    const size_t length = node.mapped();
    return {{offset, length}, std::move(node), by_length_.extract({length, offset})};
}

void FreeList::insert(Receipt receipt) noexcept
{
    receipt.by_offset.key() = receipt.extent.offset;
    receipt.by_offset.mapped() = receipt.extent.length;
    receipt.by_length.value() = {receipt.extent.length, receipt.extent.offset};
    by_offset_.insert(std::move(receipt.by_offset));
    by_length_.insert(std::move(receipt.by_length));
}

std::optional<FreeList::Receipt> FreeList::take(size_t length)
{
    const auto best = by_length_.lower_bound({length, 0});
    if (best == by_length_.end()) return std::nullopt;
    Receipt taken = receipt_for({best->second, length});
    Receipt rest = remove(taken.extent.offset);
    rest.extent = {taken.extent.end(), rest.extent.length - length};
    if (rest.extent.length != 0) insert(std::move(rest));
    return taken;
}

Extent FreeList::give(Receipt receipt) noexcept
{
    Extent &extent = receipt.extent;
    if (by_offset_.contains(extent.end())) extent.length += remove(extent.end()).extent.length;
    if (auto before = by_offset_.lower_bound(extent.offset); before != by_offset_.begin()) {
        --before;
        if (before->first + before->second == extent.offset) {
            const Extent joined = remove(before->first).extent;
            extent = {joined.offset, joined.length + extent.length};
        }
    }
    const Extent whole = extent;
    insert(std::move(receipt));
    return whole;
}

} // namespace ofishim
