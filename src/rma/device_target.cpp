#include "rma/device_target.hpp"

#include "rma/direct_route.hpp"

namespace ofishim {
namespace {

constexpr DevicePipeline::Ends on_host{};

} // namespace

void DeviceTarget::apply(const Segment &memory, const Attachments *attached, const Action &action,
                         const Block &block, bool more_follows)
{
    // It is out of the table meanwhile, so that a failure drops it.
    std::unique_ptr<DevicePipeline> pipeline;
    if (const auto started = started_.extract(memory.region); started && memory.device != nullptr) {
        memory.device->require_alive();
        pipeline = std::move(started.mapped());
        if (action.verb != Verb::put) std::exchange(pipeline, nullptr)->finish();
    }
    const bool by_rows = attached != nullptr || block.list != nullptr;
    for (size_t index = 0; index < (by_rows ? block.rows : 1); ++index) {
        const Block rows = by_rows ? block.row(index) : block;
        Segment segment = memory;
        // Each row may lie in another attachment, on a device or not.
        if (attached != nullptr) {
            segment.device = attached->device_of(rows.remote, rows.width);
            if (segment.device == nullptr) {
                direct::transfer(kernels_, memory, action, rows);
                continue;
            }
            segment.base = segment.device->address();
        }
        if (pipeline && !pipeline->serves(segment, on_host))
            std::exchange(pipeline, nullptr)->finish();
        if (!pipeline)
            pipeline =
                std::make_unique<DevicePipeline>(kernels_, nullptr, segment, action, on_host);
        pipeline->add(rows);
    }
    if (more_follows && attached == nullptr) {
        started_.emplace(memory.region, std::move(pipeline));
    } else if (pipeline) {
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
