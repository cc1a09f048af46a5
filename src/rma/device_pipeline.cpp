#include "rma/device_pipeline.hpp"

#include "memory/device_memory.hpp"
#include "rma/engine.hpp"

namespace ofishim {
namespace {

using device::Lane;
using device::Move;
using device::Work;

// What a fetch gets lies this far after what it sends.
constexpr size_t previous_at = Lane::slot_bytes / 2;

uint64_t address_of(const std::byte *pointer)
{
    return reinterpret_cast<uint64_t>(pointer);
}

Move between(const Block &to, const Block &from)
{
    return {address_of(to.local),
            address_of(from.local),
            to.local_stride,
            from.local_stride,
            to.width,
            to.rows};
}

bool has_no_kernel(const Action &action)
{
    return !action.copies() && action.type == OFISHIM_LONG_DOUBLE;
}

// The earlier values of the segment come into the slot.
bool reads_back(const Action &action)
{
    return action.fetches() || has_no_kernel(action);
}

Work work_for(const Action &action)
{
    if (action.copies()) return {};
    Work work{.kind = action.expected != nullptr ? Work::compare_swap
                      : action.scale != nullptr  ? Work::add_scaled
                                                 : Work::combine,
              .op = action.op,
              .type = action.type,
              .unit = static_cast<uint32_t>(size_of(action.type)),
              .previous_at = action.fetches() ? previous_at : 0};
    if (work.kind == Work::compare_swap) std::memcpy(work.constant, action.expected, work.unit);
    if (work.kind == Work::add_scaled) std::memcpy(work.constant, action.scale, work.unit);
    return work;
}

// The blocks in a slot, on their way to or from a segment in host memory.
class SlotOperation final : public Operation {
public:
    SlotOperation(const Segment &target, const Action &what, std::span<const Block> blocks) noexcept
        : Operation(target, what, blocks.front()), rest_(blocks.subspan(1)),
          several_(!rest_.empty())
    {
        if (several_) span = 0;
        // Packing has made the local rows adjacent, so these are one.
        if (!several_ && block.remote_stride == block.width) {
            block.width = bytes;
            block.rows = rows = 1;
        }
    }

    bool next_block() noexcept override
    {
        if (rest_.empty()) return false;
        block = rest_.front();
        rest_ = rest_.subspan(1);
        return true;
    }
    [[nodiscard]] bool rows_apart() const noexcept override
    {
        return !several_ && Operation::rows_apart();
    }

private:
    std::span<const Block> rest_;
    bool several_;
};

} // namespace

uint64_t local_address(const Segment &segment, uint64_t address)
{
    if (segment.device != nullptr) return segment.device->address() + (address - segment.base);
    return segment.local == nullptr ? 0 : reinterpret_cast<uint64_t>(segment.mapped(address));
}

DevicePipeline::DevicePipeline(const Kernels &kernels, Engine *engine, const Segment &segment,
                               const Action &action, Ends ends)
    : kernels_(kernels), engine_(engine), segment_(segment), action_(action), ends_(ends),
      in_place_(segment.device != nullptr && !reads_back(action) &&
                &segment.device->gpu() == (action.sends() ? ends.source : ends.destination)),
      capacity_(reads_back(action) ? previous_at : Lane::slot_bytes)
{
    if (segment.device != nullptr) {
        segment.device->require_alive();
        lanes_[across].emplace(segment.device->gpu());
    } else {
        // Failing later would retire a lane at each attempt.
        const ProgressGuard guard(engine->transport().mutex());
        require_usable(*segment.peer);
    }
    if (ends.source != nullptr && !in_place_) lanes_[in].emplace(*ends.source);
    if (ends.destination != nullptr && !in_place_) lanes_[out].emplace(*ends.destination);
    lead_ = lanes_[in] ? in : lanes_[across] ? across : out;
}

void DevicePipeline::add(const Block &block)
{
    if (in_place_) {
        if (chunks_[turn_].packed.size() == Lane::most_moves) advance();
        return chunks_[turn_].packed.push_back(block);
    }
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        const size_t room = capacity_ - chunks_[turn_].used;
        if (chunks_[turn_].packed.size() == Lane::most_moves ||
            room < std::min(slicer.remaining(), Slicer::grain)) {
            advance();
            continue;
        }
        Chunk &chunk = chunks_[turn_];
        const Block given = slicer.next(room);
        Block packed = given;
        packed.local = (*lanes_[lead_])->slot(turn_) + chunk.used;
        packed.previous = address_of(packed.local) + previous_at;
        packed.local_stride = packed.previous_stride = packed.width;
        if (action_.sends() && !lanes_[in]) copy_rows(packed, given);
        chunk.given.push_back(given);
        chunk.packed.push_back(packed);
        // Aligned places let a kernel move 16 bytes at a time.
        chunk.used += (packed.bytes() + 15) / 16 * 16;
    }
}

void DevicePipeline::advance()
{
    const Chunk &filled = chunks_[turn_];
    if (lead_ == out) run(across, filled);
    run(lead_, filled); // It first waits for the chunk before.
    turn_ ^= 1;
    drain(chunks_[turn_]);
}

// Takes a chunk whose leading stage has ended through the others.
void DevicePipeline::drain(Chunk &chunk)
{
    if (chunk.packed.empty()) return;
    for (const Stage stage : {across, out}) {
        if (stage <= lead_) continue;
        run(stage, chunk);
        wait(stage);
    }
    chunk.clear();
}

RouteKind DevicePipeline::finish()
{
    if (!chunks_[turn_].packed.empty()) advance();
    wait(lead_);
    drain(chunks_[turn_ ^ 1]);
    return route_;
}

void DevicePipeline::run(Stage stage, const Chunk &chunk)
{
    if (stage == across)
        return lanes_[across] ? run_across_on_device(chunk) : run_across_on_host(chunk);
    if (stage == out && (!action_.receives() || in_place_)) return;
    moves_.clear();
    for (size_t index = 0; index < chunk.given.size(); ++index) {
        const Block &given = chunk.given[index];
        const Block &packed = chunk.packed[index];
        if (stage == in) {
            moves_.push_back(between(packed, given));
        } else if (lanes_[out]) {
            moves_.push_back(between(action_.destination(given), action_.destination(packed)));
        } else {
            copy_rows(action_.destination(given), action_.destination(packed));
        }
    }
    if (lanes_[stage]) (*lanes_[stage])->start({}, moves_);
}

void DevicePipeline::run_across_on_host(const Chunk &chunk)
{
    try {
        SlotOperation operation(segment_, action_, chunk.packed);
        route_ = engine_->dispatch(operation, nullptr);
    } catch (const Error &error) {
        if (error.status() == OFISHIM_ERR_PEER || error.status() == OFISHIM_ERR_TIMEOUT)
            lanes_[lead_]->retire();
        throw;
    }
}

// The stripes are held until the kernel has ended, so it needs no atomic instructions.
void DevicePipeline::run_across_on_device(const Chunk &chunk)
{
    moves_.clear();
    StripeSet stripes = 0;
    for (const Block &block : chunk.packed) {
        Block there = block;
        there.local = reinterpret_cast<std::byte *>(local_address(segment_, block.remote));
        there.local_stride = block.remote_stride;
        moves_.push_back(action_.verb == Verb::get ? between(block, there) : between(there, block));
        stripes |= stripes_of(block.remote, block.remote_extent());
    }
    wait(across);
    if (!action_.copies()) stripes_.emplace(*segment_.stripes, stripes);
    if (has_no_kernel(action_)) return combine_on_host();
    (*lanes_[across])->start(work_for(action_), moves_);
}

// Each move has a slot's operands as its source. Their results replace them before it is made.
void DevicePipeline::combine_on_host()
{
    device::Gpu::Lease &lane = *lanes_[across];
    std::vector<std::byte> values;
    for (Move write : moves_) {
        // A row must find what the earlier ones have written.
        const uint64_t turns = write.to_stride < write.width ? std::exchange(write.rows, 1) : 1;
        for (uint64_t turn = 0; turn < turns; ++turn) {
            const Move read{write.from + previous_at, write.to,    write.from_stride,
                            write.to_stride,          write.width, write.rows};
            lane->start({}, {&read, 1});
            lane->wait();
            auto *operands = reinterpret_cast<std::byte *>(write.from);
            values.assign(operands + previous_at,
                          operands + previous_at + write.width * write.rows);
            action_.applier(kernels_)(Places::spaced(values.data(), 0), Places::spaced(operands, 0),
                                      values.size(), 1, action_.scale);
            copy_bytes(values, operands);
            if (action_.sends()) lane->start({}, {&write, 1});
            write.to += write.to_stride;
            write.from += write.from_stride;
        }
    }
}

void DevicePipeline::wait(Stage stage)
{
    if (lanes_[stage]) (*lanes_[stage])->wait();
    if (stage == across) stripes_.reset();
}

void DevicePipeline::copy_rows(const Block &to, const Block &from) const noexcept
{
    kernels_.copy(to.local_places(), from.local_places(), to.width, to.rows, nullptr);
}

} // namespace ofishim
