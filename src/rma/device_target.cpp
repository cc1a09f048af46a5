#include "rma/device_target.hpp"

#include "rma/direct_route.hpp"

namespace ofishim {
namespace {

constexpr DevicePipeline::Ends on_host{};

// Each row may lie in another attachment, on a device or not.
void apply_to_attached(const Kernels &kernels, const Segment &window, const Attachments &attached,
                       const Action &action, const Block &block)
{
    std::optional<DevicePipeline> pipeline;
    for (size_t index = 0; index < block.rows; ++index) {
        const Block row = block.row(index);
        Segment segment = window;
        segment.device = attached.device_of(row.remote, row.width);
        if (segment.device == nullptr) {
            direct::transfer(kernels, window, action, row);
            continue;
        }
        segment.base = segment.device->address();
        if (pipeline && !pipeline->serves(segment, on_host)) {
            pipeline->finish();
            pipeline.reset();
        }
        if (!pipeline) pipeline.emplace(kernels, nullptr, segment, action, on_host);
        pipeline->add(row);
    }
    if (pipeline) pipeline->finish();
}

} // namespace

void DeviceTarget::apply(const Segment &segment, const Attachments *attached, const Action &action,
                         const Block &block, bool more_follows)
{
    if (attached != nullptr) return apply_to_attached(kernels_, segment, *attached, action, block);
    // It is out of the table meanwhile, so that a failure drops it.
    std::unique_ptr<DevicePipeline> pipeline;
    if (const auto started = started_.extract(segment.region)) {
        segment.device->require_alive();
        pipeline = std::move(started.mapped());
        if (action.verb != Verb::put) std::exchange(pipeline, nullptr)->finish();
    }
    if (!pipeline)
        pipeline = std::make_unique<DevicePipeline>(kernels_, nullptr, segment, action, on_host);
    Operation(segment, action, block).for_each_block([&](const Block &rows) {
        pipeline->add(rows);
    });
    if (more_follows) {
        started_.emplace(segment.region, std::move(pipeline));
    } else {
        pipeline->finish();
    }
}

void DeviceTarget::finish_started() noexcept
{
    // A device that fails here also fails the rest of a living peer's put.
    for (auto &started : started_) const DeferredFailure landed([&] { started.second->finish(); });
    started_.clear();
}

// What has not been started belongs to a put that was never complete, and is dropped.
void DeviceTarget::close(uint64_t region) noexcept
{
    started_.erase(region);
}

} // namespace ofishim
