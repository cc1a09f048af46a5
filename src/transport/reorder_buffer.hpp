// Copies of the batches that cannot be applied yet. Their memory is used again, so that a steady
// stream of operations allocates nothing.
#pragma once

#include "transport/wire.hpp"

#include <array>
#include <map>
#include <vector>

namespace ofishim {

using ParkedBatches = std::map<uint64_t, std::vector<std::byte>>; // By position.

class Parking {
public:
    // `parked` has nothing at `position`. Throws if there is no memory.
    void add(ParkedBatches &parked, uint64_t position, wire::Bytes batch)
    {
        if (spare_count_ == 0) {
            parked.try_emplace(position, batch.begin(), batch.end());
            return;
        }
        ParkedBatches::node_type place = std::move(spares_[--spare_count_]);
        place.key() = position;
        place.mapped().assign(batch.begin(), batch.end());
        parked.insert(std::move(place));
    }

    void recycle(ParkedBatches::node_type place) noexcept
    {
        if (spare_count_ < spares_.size()) spares_[spare_count_++] = std::move(place);
    }

private:
    std::array<ParkedBatches::node_type, 32> spares_;
    size_t spare_count_ = 0;
};

} // namespace ofishim
