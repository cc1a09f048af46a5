// The parts of one window by rank, or the one part of an imported region. A job may hold thousands
// of windows on thousands of ranks, so a part that is not mapped here takes only 16 bytes.
#pragma once

#include "memory/segment.hpp"

namespace ofishim {

class PartTable {
public:
    static constexpr uint64_t longest_part = (uint64_t{1} << 48) - 1;

    // `window` is null for an imported region.
    PartTable(const PeerTable &peers, FlushSet *window) noexcept : peers_(peers), window_(window) {}

    // These fill it: first all the members, then each one's part, then those that are mapped.
    void start(uint64_t region, std::vector<Peer *> members);
    void set(size_t rank, uint64_t base, uint64_t length, KeyTable::Index key) noexcept
    {
        parts_[rank] = {base, length & longest_part, 0, uint64_t{key} & KeyTable::none};
    }
    void set_read_only() noexcept { read_only_ = true; }
    void set_on_device(size_t rank)
    {
        on_device_.resize(parts_.size());
        on_device_[rank] = true;
    }
    void set_mapped(size_t rank, const Segment &segment);

    [[nodiscard]] size_t size() const noexcept { return parts_.size(); }
    [[nodiscard]] uint64_t region() const noexcept { return region_; }
    [[nodiscard]] uint64_t base(size_t rank) const noexcept { return parts_[rank].base; }
    [[nodiscard]] uint64_t length(size_t rank) const noexcept { return parts_[rank].length; }
    [[nodiscard]] Peer &peer(size_t rank) const noexcept
    {
        return members_.empty() ? peers_.member_at(rank) : *members_[rank];
    }
    // The rank of the member with this peer number, or at least size() if there is none.
    [[nodiscard]] size_t rank_of(int peer) const noexcept
    {
        if (members_.empty()) return static_cast<size_t>(peer);
        const auto number_of = [&](uint32_t rank) { return members_[rank]->number; };
        const auto found = std::ranges::lower_bound(by_number_, peer, {}, number_of);
        return found != by_number_.end() && number_of(*found) == peer ? *found : size();
    }

    // Null unless it is mapped here.
    [[nodiscard, gnu::always_inline]] const Segment *mapped(size_t rank) const noexcept
    {
        const Part &part = parts_[rank];
        return part.is_mapped != 0 ? &mapped_[part.index] : nullptr;
    }
    [[nodiscard]] Segment at(size_t rank) const noexcept
    {
        if (const Segment *segment = mapped(rank)) return *segment;
        const Part &part = parts_[rank];
        return {.base = part.base,
                .length = part.length,
                .peer = &peer(rank),
                .region = region_,
                .window = window_,
                .key = static_cast<KeyTable::Index>(part.index),
                .read_only = read_only_,
                .on_device = !on_device_.empty() && on_device_[rank]};
    }

private:
    struct Part {
        uint64_t base = 0;
        uint64_t length : 48 = 0;
        uint64_t is_mapped : 1 = 0;
        uint64_t index : KeyTable::index_bits =
                             KeyTable::none; // Into `mapped_`, or else the KeyTable.
    };

    std::vector<Part> parts_;
    std::vector<Segment> mapped_;
    std::vector<bool> on_device_; // Empty if no part is.
    // Both are empty if each rank is the peer of that number.
    std::vector<Peer *> members_;
    std::vector<uint32_t> by_number_;
    const PeerTable &peers_;
    FlushSet *window_;
    uint64_t region_ = 0;
    bool read_only_ = false;
};

} // namespace ofishim
