#include "rma/device_route.hpp"

#include "rma/device_pipeline.hpp"
#include "rma/engine.hpp"

namespace ofishim {
namespace {

// Finds where the local rows of an action's blocks lie.
class Locator {
public:
    Locator(device::Devices &devices, const Action &action) noexcept
        : devices_(devices), action_(action)
    {
    }

    DevicePipeline::Ends ends_of(const Block &block)
    {
        return {action_.sends() ? locate(source_, block) : nullptr,
                action_.receives() ? locate(destination_, action_.destination(block)) : nullptr};
    }
    // Of the last block of a put or get.
    [[nodiscard]] const device::Location &last() const noexcept
    {
        return action_.sends() ? source_ : destination_;
    }

private:
    // The last allocation usually holds the next rows too.
    device::Gpu *locate(device::Location &last, const Block &block)
    {
        const size_t extent = block.local_extent();
        if (!last.covers(reinterpret_cast<uint64_t>(block.local), extent))
            last = devices_.locate(block.local, extent);
        return last.gpu;
    }

    device::Devices &devices_;
    const Action &action_;
    device::Location source_;
    device::Location destination_;
};

bool has_device_end(const Segment &segment, DevicePipeline::Ends ends)
{
    return segment.device != nullptr || ends != DevicePipeline::Ends{};
}

// Whether any row shares a byte with its own source, which neither a kernel nor slots can cope
// with.
bool overlaps_itself(const Segment &segment, const Block &block)
{
    const auto local = reinterpret_cast<uint64_t>(block.local);
    const uint64_t remote = local_address(segment, block.remote);
    if (remote == 0 || local >= remote + block.remote_extent() ||
        remote >= local + block.local_extent())
        return false;
    for (size_t row = 0; row < block.rows; ++row) {
        const auto [low, high] =
            std::minmax({local + row * block.local_stride, remote + row * block.remote_stride});
        if (high - low < block.width) return true;
    }
    return false;
}

} // namespace

bool DeviceRoute::finds_device_memory(Operation &operation) const
{
    Locator locator(engine_.devices(), operation.action);
    bool found = false;
    operation.for_each_block([&](const Block &block) {
        found = has_device_end(*operation.segment, locator.ends_of(block)) || found;
    });
    operation.rewind();
    return found;
}

RouteKind DeviceRoute::start(Operation &operation, Submission * /*submission*/)
{
    const Action &action = operation.action;
    Locator locator(engine_.devices(), action);
    RouteKind taken = RouteKind::none;
    std::optional<DevicePipeline> pipeline;
    const auto finish = [&] {
        if (pipeline) taken = pipeline->finish();
        pipeline.reset();
    };
    const auto try_without_pipeline = [&](const Block &block, device::Gpu *local_gpu) {
        finish();
        Operation step(*operation.segment, action, block);
        step.local_gpu = local_gpu;
        taken = engine_.dispatch(step, nullptr);
        return taken != RouteKind::none;
    };
    operation.for_each_block([&](const Block &block) {
        const Segment &segment = *operation.segment;
        const DevicePipeline::Ends ends = locator.ends_of(block);
        if (!has_device_end(segment, ends) && try_without_pipeline(block, nullptr)) return;
        if (action.copies() && overlaps_itself(segment, block)) {
            finish();
            taken = RouteKind::shared_memory;
            return copy_row_by_row(segment, action.verb, block);
        }
        // The pages of managed memory move, so it is never registered.
        if (const device::Location &local = locator.last();
            action.copies() && !local.allocation.managed &&
            engine_.router().suits_nic_access(segment, block)) {
            local.gpu->context().prepare_for_nic(local.allocation.start);
            if (try_without_pipeline(block, local.gpu)) return;
        }
        if (pipeline && !pipeline->serves(segment, ends)) finish();
        if (!pipeline) {
            if (segment.device != nullptr) engine_.keep_order_in_memory(segment);
            pipeline.emplace(engine_.kernels(), &engine_, segment, action, ends);
        }
        pipeline->add(block);
    });
    finish();
    return taken;
}

void DeviceRoute::copy_row_by_row(const Segment &segment, Verb verb, const Block &block) const
{
    engine_.keep_order_in_memory(segment);
    for (size_t index = 0; index < block.rows; ++index) {
        const Block row = block.row(index);
        void *local = row.local;
        auto *remote = reinterpret_cast<void *>(local_address(segment, row.remote));
        engine_.devices().copy(verb == Verb::put ? remote : local,
                               verb == Verb::put ? local : remote, block.width);
    }
}

} // namespace ofishim
