#include "rma/device_pipeline.hpp"

#include "memory/device_memory.hpp"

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

Work work_for(const Action &action, bool fetches)
{
    if (action.verb != Verb::accumulate) return {};
    Work work{.kind = Work::combine,
              .op = action.op,
              .type = action.type,
              .unit = static_cast<uint32_t>(size_of(action.type)),
              .previous_at = fetches ? previous_at : 0};
    if (action.scale != nullptr) {
        work.kind = action.op == OFISHIM_OP_REPLACE ? Work::compare_swap : Work::add_scaled;
        std::memcpy(work.constant, action.scale, work.unit);
    }
    return work;
}

} // namespace

uint64_t local_address(const Segment &segment, uint64_t address)
{
    if (segment.device != nullptr) return segment.device->address() + (address - segment.base);
    return segment.local == nullptr ? 0 : reinterpret_cast<uint64_t>(segment.mapped(address));
}

DevicePipeline::DevicePipeline(const Kernels &kernels, HostRoutes *host, const Segment &segment,
                               const Action &action, bool fetches, Ends ends)
    : kernels_(kernels), host_(host), segment_(segment), action_(action), fetches_(fetches),
      sends_(action.verb != Verb::get && action.op != OFISHIM_OP_NONE),
      receives_(action.verb == Verb::get || fetches), ends_(ends),
      in_place_(segment.device != nullptr && !fetches &&
                &segment.device->gpu() == (sends_ ? ends.source : ends.destination)),
      capacity_(fetches ? previous_at : Lane::slot_bytes)
{
    if (segment.device != nullptr) {
        segment.device->require_alive();
        lanes_[across].emplace(segment.device->gpu());
    } else {
        host->require_reachable(segment);
    }
    if (ends.source != nullptr && !in_place_) lanes_[in].emplace(*ends.source);
    if (ends.destination != nullptr && !in_place_) lanes_[out].emplace(*ends.destination);
    lead_ = lanes_[in] ? in : lanes_[across] ? across : out;
}

void DevicePipeline::add(const Step &step)
{
    if (in_place_) {
        if (chunks_[turn_].packed.size() == Lane::most_moves) advance();
        return chunks_[turn_].packed.push_back(step);
    }
    for (Slicer sources(step.block), results(step.previous); sources.remaining() != 0;) {
        const size_t room = capacity_ - chunks_[turn_].used;
        if (chunks_[turn_].packed.size() == Lane::most_moves ||
            room < std::min(sources.remaining(), Slicer::grain)) {
            advance();
            continue;
        }
        Chunk &chunk = chunks_[turn_];
        const Step given{sources.next(room), results.next(room)};
        Step packed{given.block, given.block};
        packed.block.local = (*lanes_[lead_])->slot(turn_) + chunk.used;
        packed.block.local_stride = packed.previous.local_stride = packed.block.width;
        packed.previous.local = packed.block.local + (fetches_ ? previous_at : 0);
        if (sends_ && !lanes_[in]) copy_rows(packed.block, given.block);
        chunk.given.push_back(given);
        chunk.packed.push_back(packed);
        // Aligned places let a kernel move 16 bytes at a time.
        chunk.used += (packed.block.bytes() + 15) / 16 * 16;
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

Route DevicePipeline::finish()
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
    if (stage == out && (!receives_ || in_place_)) return;
    moves_.clear();
    for (size_t index = 0; index < chunk.given.size(); ++index) {
        const Step &given = chunk.given[index];
        const Step &packed = chunk.packed[index];
        if (stage == in) {
            moves_.push_back(between(packed.block, given.block));
        } else if (lanes_[out]) {
            moves_.push_back(between(given.previous, packed.previous));
        } else {
            copy_rows(given.previous, packed.previous);
        }
    }
    if (lanes_[stage]) (*lanes_[stage])->start({}, moves_);
}

void DevicePipeline::run_across_on_host(const Chunk &chunk)
{
    try {
        route_ = host_->carry(segment_, action_, fetches_, chunk.packed);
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
    for (const auto &[block, previous] : chunk.packed) {
        Block there = block;
        there.local = reinterpret_cast<std::byte *>(local_address(segment_, block.remote));
        there.local_stride = block.remote_stride;
        moves_.push_back(action_.verb == Verb::get ? between(block, there) : between(there, block));
        stripes |= stripes_of(block.remote, block.remote_extent());
    }
    wait(across);
    if (action_.verb == Verb::accumulate) stripes_.emplace(*segment_.stripes, stripes);
    (*lanes_[across])->start(work_for(action_, fetches_), moves_);
}

void DevicePipeline::wait(Stage stage)
{
    if (lanes_[stage]) (*lanes_[stage])->wait();
    if (stage == across) stripes_.reset();
}

void DevicePipeline::copy_rows(const Block &to, const Block &from) const noexcept
{
    kernels_.copy(Places::spaced(to.local, to.local_stride),
                  Places::spaced(from.local, from.local_stride), to.width, to.rows, nullptr);
}

} // namespace ofishim
