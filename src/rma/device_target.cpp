#include "rma/device_target.hpp"

#include "rma/direct_route.hpp"

namespace ofishim {
namespace {

constexpr DevicePipeline::Ends on_host{};

// Each row may lie in another attachment, on a device or not.
void apply_to_attached(const Kernels &kernels, const Segment &window, const Attachments &attached,
                       const Action &action, bool fetches, std::span<const Step> steps)
{
    std::optional<DevicePipeline> pipeline;
    for (const Step &step : steps) {
        for (size_t index = 0; index < step.block.rows; ++index) {
            const Step row{step.block.row(index), step.previous.row(index)};
            Segment segment = window;
            segment.device = attached.device_of(row.block.remote, row.block.width);
            if (segment.device == nullptr) {
                fetches ? direct::fetch(kernels, window, action, row.block, row.previous)
                        : direct::transfer(kernels, window, action, row.block);
                continue;
            }
            segment.base = segment.device->address();
            if (pipeline && !pipeline->serves(segment, on_host)) {
                pipeline->finish();
                pipeline.reset();
            }
            if (!pipeline) pipeline.emplace(kernels, nullptr, segment, action, fetches, on_host);
            pipeline->add(row);
        }
    }
    if (pipeline) pipeline->finish();
}

} // namespace

void DeviceTarget::apply(const Segment &segment, const Attachments *attached, const Action &action,
                         bool fetches, std::span<const Step> steps)
{
    if (attached != nullptr)
        return apply_to_attached(kernels_, segment, *attached, action, fetches, steps);
    const auto run = [&](DevicePipeline &pipeline) {
        for (const Step &step : steps) pipeline.add(step);
        pipeline.finish();
    };
    if (const auto started = started_.extract(segment.region)) {
        segment.device->require_alive();
        if (action.verb == Verb::put) return run(started.mapped());
        started.mapped().finish();
    }
    DevicePipeline pipeline(kernels_, nullptr, segment, action, fetches, on_host);
    run(pipeline);
}

void DeviceTarget::start_put(const Segment &segment, const Block &block)
{
    try {
        segment.device->require_alive();
        started_
            .try_emplace(segment.region, kernels_, nullptr, segment, Action{Verb::put}, false,
                         on_host)
            .first->second.add({block, block});
    } catch (...) {
        started_.erase(segment.region);
        throw;
    }
}

void DeviceTarget::finish_started() noexcept
{
    // A device that fails here also fails the rest of a living peer's put.
    for (auto &started : started_) const DeferredFailure landed([&] { started.second.finish(); });
    started_.clear();
}

// What has not been started belongs to a put that was never complete, and is dropped.
void DeviceTarget::close(uint64_t region) noexcept
{
    started_.erase(region);
}

} // namespace ofishim
