// The ranges of this process that are attached to a dynamic window. They may overlap.
#pragma once

#include "memory/device_memory.hpp"
#include "memory/system.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace ofishim {

class Attachments {
public:
    // Nothing is ever mapped below this.
    static constexpr uint64_t lowest_address = 4096;

    using Ranges = std::vector<std::pair<uint64_t, uint64_t>>; // Each a start and an end.

    // `device` is null for host memory. `read_only` lists the pieces that may not be changed.
    void add(uint64_t start, uint64_t length, std::unique_ptr<DeviceMemory> device,
             Ranges read_only = {})
    {
        const auto added = ends_.emplace(start, start + length);
        try {
            if (!read_only.empty()) read_only_.emplace(start, std::move(read_only));
            if (device) on_devices_.emplace(start, std::move(device));
        } catch (...) {
            ends_.erase(added);
            throw;
        }
        longest_ = std::max(longest_, length);
    }
    bool remove(uint64_t start) noexcept
    {
        const auto found = ends_.find(start);
        if (found == ends_.end()) return false;
        ends_.erase(found);
        if (const auto device = on_devices_.find(start); device != on_devices_.end())
            on_devices_.erase(device);
        if (!ends_.contains(start)) read_only_.erase(start);
        return true;
    }

    [[nodiscard]] bool any_on_device() const noexcept { return !on_devices_.empty(); }
    // Of bytes that are covered; null if they are the host's. Fails if they leave an allocation.
    [[nodiscard]] const DeviceMemory *device_of(uint64_t start, uint64_t length) const
    {
        const auto above = on_devices_.upper_bound(start + length - 1);
        if (above == on_devices_.begin()) return nullptr;
        const DeviceMemory &nearest = *std::prev(above)->second;
        const device::Allocation &allocation = nearest.location().allocation;
        if (allocation.start + allocation.length <= start) return nullptr;
        if (!allocation.holds(start) || !allocation.holds(start + length - 1))
            fail(OFISHIM_ERR_ARGUMENT, "not attached as one");
        return &nearest;
    }

    // Adjacent ranges cover together.
    [[nodiscard]] bool cover(uint64_t start, uint64_t length) const noexcept
    {
        for (const uint64_t end = start + length; start < end;) {
            const uint64_t reached = end_of_one_holding(start);
            if (reached == 0) return false;
            start = reached;
        }
        return true;
    }

    // The program may have changed the protection since, so a yes is checked with the system.
    [[nodiscard]] bool any_read_only(uint64_t start, uint64_t length) const
    {
        const auto overlaps = [&](const auto &range) {
            return range.first < start + length && range.second > start;
        };
        for (auto &[attachment, ranges] : read_only_) {
            if (std::ranges::none_of(ranges, overlaps)) continue;
            const uint64_t first = ranges.front().first;
            ranges =
                read_only_ranges(reinterpret_cast<void *>(first), ranges.back().second - first);
            if (std::ranges::any_of(ranges, overlaps)) return true;
        }
        return false;
    }

private:
    [[nodiscard]] uint64_t end_of_one_holding(uint64_t address) const noexcept
    {
        for (auto range = ends_.upper_bound(address); range != ends_.begin();) {
            --range;
            if (range->second > address) return range->second;
            if (address - range->first >= longest_) break;
        }
        return 0;
    }

    std::multimap<uint64_t, uint64_t> ends_; // By start.
    std::multimap<uint64_t, std::unique_ptr<DeviceMemory>> on_devices_;
    mutable std::multimap<uint64_t, Ranges> read_only_; // By the start of their attachment.
    uint64_t longest_ = 0;
};

} // namespace ofishim
