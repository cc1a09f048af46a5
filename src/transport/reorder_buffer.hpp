// Copies of one peer's batches that cannot be applied yet, by position.
#pragma once

#include "transport/wire.hpp"

#include <array>
#include <map>
#include <vector>

namespace ofishim {

using ReorderBuffer = std::map<uint64_t, std::vector<std::byte>>;

// Keeps the memory of entries, so that a steady stream of operations allocates nothing.
class ReorderEntries {
public:
    // `buffer` has nothing at `position`. Throws if there is no memory.
    void add(ReorderBuffer &buffer, uint64_t position, wire::Bytes batch)
    {
        if (spare_count_ == 0) {
            buffer.try_emplace(position, batch.begin(), batch.end());
            return;
        }
        ReorderBuffer::node_type entry = std::move(spares_[--spare_count_]);
        entry.key() = position;
        entry.mapped().assign(batch.begin(), batch.end());
        buffer.insert(std::move(entry));
    }

    void recycle(ReorderBuffer::node_type entry) noexcept
    {
        if (spare_count_ < spares_.size()) spares_[spare_count_++] = std::move(entry);
    }

private:
    std::array<ReorderBuffer::node_type, 32> spares_;
    size_t spare_count_ = 0;
};

} // namespace ofishim
