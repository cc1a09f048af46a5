#include "memory/host_file.hpp"

#include "memory/free_list.hpp"
#include "memory/system.hpp"

namespace ofishim {
namespace {

template <class Item> std::span<Item> items_at(std::byte *start, size_t bytes)
{
    return {reinterpret_cast<Item *>(start), bytes / sizeof(Item)};
}

} // namespace

HostFile::HostFile(Descriptor file, Shape shape, size_t place)
    : count_(shape.count), place_(place),
      control_bytes_(round_up(shape.control_bytes, page_size())),
      streams_bytes_(round_up(shape.origins * sizeof(RailStream), alignof(InboxFlags))),
      file_(open(std::move(file))), front_(file_, 0, ring_offset(0, 0))
{
    commit_pages(file_, control_offset(place), control_bytes_);
    const size_t rings = count_ * sizeof(Ring);
    own_.rings = items_at<Ring>(map(ring_offset(place, 0), rings), rings);
    streams_ = map(ring_offset(count_, 0), all_streams_bytes());
    own_.streams = streams(place, 0, count_);
}

// The file's size tells the others whether it has chunks.
Descriptor HostFile::open(Descriptor file)
{
    const size_t without_chunks = ring_offset(count_, 0) + all_streams_bytes();
    const size_t with_chunks = without_chunks + count_ * huge_page;
    if (file.get() < 0) {
        const bool has_room =
            count_ > 1 && with_chunks <= largest_file() && !is_address_space_rationed();
        file = create_memory_file(has_room ? with_chunks : without_chunks);
    }
    if (size_of(file) == with_chunks) chunk_bytes_ = huge_page;
    return file;
}

size_t HostFile::ring_offset(size_t owner, size_t sender) const noexcept
{
    return count_ * (chunk_bytes_ + control_bytes_) + (owner * count_ + sender) * sizeof(Ring);
}

size_t HostFile::all_streams_bytes() const noexcept
{
    return round_up(count_ * count_ * streams_bytes_, page_size());
}

std::span<RailStream> HostFile::streams(size_t owner, size_t rail, size_t rails) const noexcept
{
    return items_at<RailStream>(streams_ + (owner * count_ + rail) * streams_bytes_,
                                rails * streams_bytes_);
}

std::byte *HostFile::map(size_t offset, size_t length)
{
    if (length == 0) return nullptr;
    return mappings_.emplace_back(std::make_unique<Mapping>(file_, offset, length))->data();
}

Inbox HostFile::map_inbox(size_t place)
{
    return {.rings = items_at<Ring>(map(ring_offset(place, place_), sizeof(Ring)), sizeof(Ring)),
            .streams = streams(place, place_, 1),
            .bit = Inbox::bit_of(place_)};
}

} // namespace ofishim
