// Applies peers' records to this rank's device memory.
#pragma once

#include "rma/attachments.hpp"
#include "rma/device_pipeline.hpp"

#include <unordered_map>

namespace ofishim {

class DeviceTarget {
public:
    explicit DeviceTarget(const Kernels &kernels) noexcept : kernels_(kernels) {}

    // The local rows are in host memory. `attached` is null unless `memory` is a dynamic window.
    // With `more_follows`, a put's rows may land only with the next record for that region. So a
    // long put's many records make few copies, which overlap their arrival.
    void apply(const Segment &memory, const Attachments *attached, const Action &action,
               const Block &block, bool more_follows);
    // For when a peer is lost, whose put would otherwise land at some much later time.
    void finish_started() noexcept;
    // Once this returns, nothing more lands in that region.
    void close(uint64_t region) noexcept;

private:
    const Kernels &kernels_;
    std::unordered_map<uint64_t, std::unique_ptr<DevicePipeline>> started_; // By region.
};

} // namespace ofishim
