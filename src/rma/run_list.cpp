#include "rma/run_list.hpp"

namespace ofishim {
namespace {

// Its stride follows, unless its count is 1.
struct Entry {
    int32_t offset;
    uint16_t length;
    uint16_t count;
};
static_assert(sizeof(Entry) + sizeof(int64_t) == RunList::longest_entry);

// Gives its end.
[[gnu::always_inline]] inline std::byte *add_entry(std::byte *to, ofishim_run run, int64_t origin)
{
    store(to, Entry{static_cast<int32_t>(run.offset - origin), static_cast<uint16_t>(run.length),
                    static_cast<uint16_t>(run.count)});
    if (run.count == 1) return to + sizeof(Entry);
    store(to + sizeof(Entry), run.stride);
    return to + RunList::longest_entry;
}

} // namespace

ofishim_run RunList::part_of(const ofishim_run &run, size_t room) const noexcept
{
    const size_t row = listed_ / run.length;
    const size_t column = listed_ % run.length;
    const int64_t offset =
        run.offset + static_cast<int64_t>(row) * run.stride + static_cast<int64_t>(column);
    const size_t widest = std::min<size_t>(room, UINT16_MAX);
    if (column != 0 || run.length > widest)
        return {offset, std::min(run.length - column, widest / unit_ * unit_), 1, 0};
    return {offset, run.length, std::min<size_t>({run.count - row, room / run.length, UINT16_MAX}),
            run.stride};
}

RunList::Slice RunList::next(std::span<std::byte> list, size_t room, bool shares_room) noexcept
{
    const ofishim_run *const end = layout_.runs + layout_.run_count;
    const auto bytes_of = [](const ofishim_run &run) { return run.length * run.count; };
    const bool starts_repeat = next_ == 0 && listed_ == 0;
    const ofishim_run *run = std::find_if(layout_.runs + next_, end, bytes_of);
    const int64_t origin = run->offset;
    const size_t remaining = remaining_; // The stores below could change a member.
    const size_t share = shares_room ? SIZE_MAX : 0;
    std::byte *to = list.data();
    size_t bytes = 0;
    while (run != end) {
        const auto taken = static_cast<size_t>(to - list.data()) + longest_entry;
        if (taken > list.size() || bytes + (taken & share) > room) break;
        const size_t left = std::min(remaining, room - (taken & share)) - bytes;
        const size_t size = bytes_of(*run);
        if (listed_ == 0 && size <= std::min<size_t>(left, UINT16_MAX)) [[likely]] {
            if (size != 0) to = add_entry(to, *run, origin);
            bytes += size;
            ++run;
            continue;
        }
        const ofishim_run part = part_of(*run, left);
        if (part.length == 0) break;
        to = add_entry(to, part, origin);
        bytes += bytes_of(part);
        listed_ = (listed_ + bytes_of(part)) % size;
        if (listed_ == 0) ++run;
    }

    const auto used = static_cast<size_t>(to - list.data());
    Slice slice{base_ + static_cast<uint64_t>(origin), used, bytes, 1, layout_.extent};
    if (std::none_of(run, end, bytes_of)) {
        if (starts_repeat) slice.repeats = std::min(remaining, room - (used & share)) / bytes;
        slice.bytes *= slice.repeats;
        base_ += slice.repeats * static_cast<uint64_t>(layout_.extent);
        run = layout_.runs;
    }
    next_ = static_cast<size_t>(run - layout_.runs);
    remaining_ -= slice.bytes;
    return slice;
}

bool RunList::decode(wire::Bytes list, std::vector<ofishim_run> &runs)
{
    runs.resize(list.size() / sizeof(Entry));
    auto run = runs.begin();
    for (Entry entry{}; wire::take(list, entry); ++run) {
        *run = {entry.offset, entry.length, entry.count, 0};
        if (entry.length == 0 || entry.count == 0) return false;
        if (entry.count != 1 && !wire::take(list, run->stride)) return false;
    }
    runs.erase(run, runs.end());
    return list.empty();
}

} // namespace ofishim
