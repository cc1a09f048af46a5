// Finds the descriptor of a local buffer that lies in memory which is registered already.
#pragma once

#include "ofi/operation.hpp"

#include <map>

namespace ofishim {

class DescriptorMap {
public:
    // The range must overlap none that was added.
    void add(LocalBuffer whole) { by_start_[static_cast<const std::byte *>(whole.data)] = whole; }

    void remove(const void *start, const void *descriptor) noexcept
    {
        const auto found = by_start_.find(static_cast<const std::byte *>(start));
        if (found != by_start_.end() && found->second.descriptor == descriptor)
            by_start_.erase(found);
    }

    // Null if there is none.
    [[nodiscard]] void *find(const std::byte *data, size_t length) const noexcept
    {
        const auto above = by_start_.upper_bound(data);
        if (above == by_start_.begin()) return nullptr;
        const auto &[start, whole] = *std::prev(above);
        return data + length <= start + whole.length ? whole.descriptor : nullptr;
    }

private:
    std::map<const std::byte *, LocalBuffer> by_start_;
};

} // namespace ofishim
