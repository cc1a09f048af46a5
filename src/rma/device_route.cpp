#include "rma/device_route.hpp"

namespace ofishim {
namespace {

// Remembers the last allocation, which usually holds the next rows too.
class Locator {
public:
    explicit Locator(device::Devices &devices) noexcept : devices_(devices) {}

    const device::Location &operator()(const Block &block)
    {
        const size_t extent = block.local_extent();
        if (!last_.covers(reinterpret_cast<uint64_t>(block.local), extent))
            last_ = devices_.locate(block.local, extent);
        return last_;
    }

private:
    device::Devices &devices_;
    device::Location last_;
};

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

AtomicStep::AtomicStep(uint64_t address, const Atomic &atomic, void *previous) noexcept
    : action{Verb::accumulate, atomic.type,
             atomic.verb == AtomicVerb::compare_swap ? &atomic.expected : nullptr,
             atomic.verb == AtomicVerb::fetch_add ? OFISHIM_OP_SUM : OFISHIM_OP_REPLACE},
      step{}
{
    static_assert(std::endian::native == std::endian::little, "a narrow word is its first bytes");
    auto *operand = reinterpret_cast<std::byte *>(const_cast<int64_t *>(&atomic.operand));
    step.previous = step.block = {operand, address, 0, 0, size_of(atomic.type), 1};
    step.previous.local = static_cast<std::byte *>(previous);
}

bool DeviceRoute::try_transfer(const Action &action, bool fetches, const Steps &steps,
                               OperationCounters::Sample &sample) const
{
    if (!devices_.in_use()) return false;
    Locator first(devices_);
    Locator second(devices_);
    const auto ends_of = [&](const Step &step) -> DevicePipeline::Ends {
        if (action.verb == Verb::get) return {nullptr, first(step.block).gpu};
        return {action.op == OFISHIM_OP_NONE ? nullptr : first(step.block).gpu,
                fetches ? second(step.previous).gpu : nullptr};
    };
    const auto on_device = [](const Segment &segment, DevicePipeline::Ends ends) {
        return segment.device != nullptr || ends != DevicePipeline::Ends{};
    };
    // This pass also refuses a bad buffer before anything has moved.
    bool any = false;
    steps([&](const Segment &segment, const Step &step) {
        any = on_device(segment, ends_of(step)) || any;
    });
    if (!any) return false;

    std::optional<DevicePipeline> pipeline;
    const auto finish = [&] {
        if (pipeline) sample.route = pipeline->finish();
        pipeline.reset();
    };
    steps([&](const Segment &segment, const Step &step) {
        const Block &block = step.block;
        const DevicePipeline::Ends ends = ends_of(step);
        sample.add(*segment.peer, block.bytes());
        if (!on_device(segment, ends)) {
            finish();
            sample.route = host_.carry(segment, action, fetches, {&step, 1});
            return;
        }
        const bool copies = action.verb != Verb::accumulate;
        if (copies && overlaps_itself(segment, block)) {
            finish();
            sample.route = Route::shared_memory;
            return copy_row_by_row(segment, action.verb, block);
        }
        if (copies && segment.device == nullptr && host_.may_carry_in_place(segment, block)) {
            finish();
            sample.route = Route::provider;
            if (host_.try_carry_in_place(segment, action.verb, block, first(block))) return;
        }
        if (pipeline && !pipeline->serves(segment, ends)) finish();
        if (!pipeline) {
            if (segment.device != nullptr) flusher_.order_direct_access(segment);
            pipeline.emplace(kernels_, &host_, segment, action, fetches, ends);
        }
        pipeline->add(step);
    });
    finish();
    return true;
}

void DeviceRoute::copy_row_by_row(const Segment &segment, Verb verb, const Block &block) const
{
    flusher_.order_direct_access(segment);
    for (size_t index = 0; index < block.rows; ++index) {
        const Block row = block.row(index);
        void *local = row.local;
        auto *remote = reinterpret_cast<void *>(local_address(segment, row.remote));
        devices_.copy(verb == Verb::put ? remote : local, verb == Verb::put ? local : remote,
                      block.width);
    }
}

} // namespace ofishim
