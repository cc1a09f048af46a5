#include "memory/part_table.hpp"

#include <numeric>

namespace ofishim {

void PartTable::start(uint64_t region, std::vector<Peer *> members)
{
    region_ = region;
    const size_t count = members.size();
    const bool in_job_order = std::ranges::all_of(members, [&](Peer *const &member) {
        return member == peers_.member(static_cast<int>(&member - members.data()));
    });
    if (!in_job_order) {
        members_ = std::move(members);
        by_number_.resize(count);
        std::iota(by_number_.begin(), by_number_.end(), 0);
        std::ranges::sort(by_number_, {}, [&](uint32_t rank) { return members_[rank]->number; });
    }
    parts_.resize(count);
}

void PartTable::set_mapped(size_t rank, const Segment &segment)
{
    if (mapped_.size() == KeyTable::none) return; // The rest go by messages.
    mapped_.push_back(segment);
    parts_[rank].is_mapped = 1;
    parts_[rank].index = (mapped_.size() - 1) & KeyTable::none;
}

} // namespace ofishim
