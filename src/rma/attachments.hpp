// The ranges of this process that are attached to a dynamic window. They may overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace ofishim {

class Attachments {
public:
    // Nothing is ever mapped below this.
    static constexpr uint64_t lowest_address = 4096;

    void add(uint64_t start, uint64_t length)
    {
        ends_.emplace(start, start + length);
        longest_ = std::max(longest_, length);
    }
    bool remove(uint64_t start) noexcept
    {
        const auto found = ends_.find(start);
        if (found == ends_.end()) return false;
        ends_.erase(found);
        return true;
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
    uint64_t longest_ = 0;
};

} // namespace ofishim
