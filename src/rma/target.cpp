#include "rma/target.hpp"

#include "rma/device_route.hpp"
#include "rma/direct_route.hpp"

namespace ofishim {
namespace {

using wire::Kind;

// Runs `work`, which gives false if its range is in no region, and which can fail at a stripe.
template <class Work> ofishim_status attempt(Work &&work, std::byte *data) noexcept
{
    try {
        return work(data) ? OFISHIM_OK : OFISHIM_ERR_RANGE;
    } catch (...) {
        return caught().status;
    }
}

// A read's failure goes in its reply, with no stale bytes beside it, and refuses nothing.
template <class Work> ofishim_status reply_with(Reply &reply, size_t bytes, Work &&work) noexcept
{
    std::byte *room = reply.claim(sizeof(wire::ReplyStatus) + bytes);
    if (room == nullptr) return OFISHIM_ERR_ARGUMENT;
    std::byte *data = room + sizeof(wire::ReplyStatus);
    const ofishim_status status = attempt(work, data);
    store<wire::ReplyStatus>(room, status);
    if (status != OFISHIM_OK) std::memset(data, 0, bytes);
    return OFISHIM_OK;
}

// The routes take a local buffer as writable, but a write only reads it.
std::byte *as_source(wire::Bytes bytes)
{
    return const_cast<std::byte *>(bytes.data());
}

// Of a `detail` that has been checked.
Action action_of(Verb verb, unsigned detail)
{
    return {verb, static_cast<ofishim_type>(detail & wire::type_mask), nullptr,
            static_cast<ofishim_op>(detail >> wire::op_shift)};
}

// Its rows lie packed at `data`.
Block block_of(const wire::BlockRecord &record, std::byte *data)
{
    return {data, record.address, record.width, record.stride, record.width, record.rows};
}

Places places_of(uint64_t address, size_t stride)
{
    return Places::spaced(reinterpret_cast<const void *>(address), stride);
}

std::vector<Step> steps_of(const PieceRun &run)
{
    std::vector<Step> steps(run.count);
    for (size_t index = 0; index < run.count; ++index)
        steps[index] = {run.block(index), run.block(index)};
    return steps;
}

bool is_atomic_word(unsigned type)
{
    return type <= OFISHIM_INT64 || type == OFISHIM_INT8 || type == OFISHIM_INT16;
}

} // namespace

void Target::open(uint64_t name, void *base, size_t length, bool of_window, bool read_only,
                  const DeviceMemory *device)
{
    Segment memory;
    memory.base = reinterpret_cast<uint64_t>(base);
    memory.length = length;
    memory.local = device == nullptr ? static_cast<std::byte *>(base) : nullptr;
    memory.device = device;
    memory.region = name;
    memory.read_only = read_only;
    memory.stripes = &stripes_;
    regions_.emplace(name, Region{memory, of_window});
}

void Target::open_dynamic(uint64_t name, uint64_t end, const Attachments &attached)
{
    constexpr uint64_t start = Attachments::lowest_address;
    open(name, reinterpret_cast<void *>(start), end - start, true);
    regions_.at(name).attached = &attached;
}

const Target::Region *Target::find(uint64_t name, const Places &places, size_t count, size_t width,
                                   Bounds bounds, Verb verb) const
{
    const auto found = regions_.find(name);
    if (found == regions_.end()) {
        if (std::ranges::count(abandoned_, name) != 0) fail(OFISHIM_ERR_CLOSED, "abandoned");
        return nullptr;
    }
    const auto &[memory, of_window, attached, serves_barred] = found->second;
    if (barred_ && !serves_barred) fail(OFISHIM_ERR_LOCK_LOST, "barred");
    if (memory.read_only && verb != Verb::get) return nullptr;
    bool held = memory.holds(bounds.lowest, width) && memory.holds(bounds.highest, width);
    if (attached == nullptr) return held ? &found->second : nullptr;

    const auto allows = [&, &ranges = *attached](uint64_t start, uint64_t length) {
        return ranges.cover(start, length) &&
               (verb == Verb::get || !ranges.any_read_only(start, length));
    };
    if (held && !allows(bounds.lowest, bounds.highest - bounds.lowest + width)) {
        for (size_t index = 0; held && index < count; ++index)
            held = allows(places.address(index), width);
    }
    if (!held) fail(OFISHIM_ERR_ARGUMENT, "not attached");
    return &found->second;
}

const Target::Region *Target::find(const wire::BlockRecord &record, Verb verb) const
{
    uint64_t highest = 0;
    if (__builtin_mul_overflow(record.rows - 1, record.stride, &highest) ||
        __builtin_add_overflow(highest, record.address, &highest)) {
        return nullptr;
    }
    return find(record.region, places_of(record.address, record.stride), record.rows, record.width,
                {record.address, highest}, verb);
}

ofishim_status Target::check(Verb verb, unsigned detail, size_t width) const noexcept
{
    const unsigned op = detail >> wire::op_shift;
    if ((detail & wire::type_mask) >= type_count || op >= op_count || width == 0)
        return OFISHIM_ERR_ARGUMENT;
    if (verb != Verb::accumulate) return op == 0 ? OFISHIM_OK : OFISHIM_ERR_ARGUMENT;
    const Action action = action_of(verb, detail);
    if (!applies(action.op, action.type) || width % size_of(action.type) != 0)
        return OFISHIM_ERR_ARGUMENT;
    return cpu_atomics_ ? OFISHIM_OK : OFISHIM_ERR_UNSUPPORTED;
}

ofishim_status Target::serve(wire::Bytes record, Reply &reply, bool barred) noexcept
{
    barred_ = barred;
    // Free on x86; elsewhere it keeps a flag behind its data, for a target that spins on it.
    std::atomic_thread_fence(std::memory_order_release);
    switch (static_cast<Kind>(load<wire::Record>(record.data()).kind)) {
    case Kind::put_part:
    case Kind::put_block: return serve_block(record, Verb::put, reply);
    case Kind::get_block: return serve_block(record, Verb::get, reply);
    case Kind::add_block: return serve_block(record, Verb::accumulate, reply);
    case Kind::put_pieces: return serve_pieces(record, Verb::put, reply);
    case Kind::get_pieces: return serve_pieces(record, Verb::get, reply);
    case Kind::add_pieces: return serve_pieces(record, Verb::accumulate, reply);
    case Kind::fetch_block: return serve_fetch(record, reply);
    case Kind::fetch_add: return serve_atomic(record, AtomicVerb::fetch_add, &reply);
    case Kind::swap: return serve_atomic(record, AtomicVerb::swap, &reply);
    case Kind::compare_swap: return serve_atomic(record, AtomicVerb::compare_swap, &reply);
    case Kind::compare_store: return serve_atomic(record, AtomicVerb::compare_swap, nullptr);
    case Kind::bar: break;
    }
    return OFISHIM_ERR_ARGUMENT;
}

ofishim_status Target::serve_block(wire::Bytes bytes, Verb verb, Reply &reply) noexcept
{
    wire::BlockRecord record{};
    if (!wire::take(bytes, record) || record.rows == 0) return OFISHIM_ERR_ARGUMENT;
    if (const auto status = check(verb, record.head.detail, record.width)) return status;
    const size_t data_bytes = size_t{record.width} * record.rows;
    if (bytes.size() != (verb == Verb::get ? 0 : data_bytes)) return OFISHIM_ERR_ARGUMENT;

    const auto work = [&](std::byte *data) {
        const Region *region = find(record, verb);
        if (region == nullptr) return false;
        const Action action = action_of(verb, record.head.detail);
        const Block block = block_of(record, data);
        if (!region->on_device()) {
            direct::transfer(kernels_, region->memory, action, block);
        } else if (record.head.kind == static_cast<uint8_t>(Kind::put_part) && !region->attached) {
            devices_.start_put(region->memory, block);
        } else {
            devices_.apply(region->memory, region->attached, action, false,
                           std::array{Step{block, block}});
        }
        return true;
    };
    return verb == Verb::get ? reply_with(reply, data_bytes, work)
                             : attempt(work, as_source(bytes));
}

ofishim_status Target::serve_pieces(wire::Bytes bytes, Verb verb, Reply &reply) noexcept
{
    wire::PiecesRecord record{};
    if (!wire::take(bytes, record) || record.count == 0) return OFISHIM_ERR_ARGUMENT;
    if (const auto status = check(verb, record.head.detail, record.width)) return status;
    const size_t entry = sizeof(uint64_t) + (verb == Verb::get ? 0 : record.width);
    if (record.count > bytes.size() || bytes.size() != record.count * entry)
        return OFISHIM_ERR_ARGUMENT;

    const auto work = [&](std::byte *data) {
        const Places remote = Places::table(bytes.data(), entry);
        const Bounds bounds = bounds_of(remote, record.count);
        const Region *region =
            find(record.region, remote, record.count, record.width, bounds, verb);
        if (region == nullptr) return false;
        const Places local = Places::spaced(data, verb == Verb::get ? record.width : entry);
        const Action action = action_of(verb, record.head.detail);
        const PieceRun run{local, remote, record.width, record.count, bounds};
        if (region->on_device()) {
            devices_.apply(region->memory, region->attached, action, false, steps_of(run));
        } else {
            direct::transfer(kernels_, region->memory, action, run);
        }
        return true;
    };
    if (verb == Verb::get) return reply_with(reply, size_t{record.count} * record.width, work);
    return attempt(work, as_source(bytes) + sizeof(uint64_t));
}

ofishim_status Target::serve_fetch(wire::Bytes bytes, Reply &reply) noexcept
{
    wire::BlockRecord record{};
    if (!wire::take(bytes, record) || record.rows == 0) return OFISHIM_ERR_ARGUMENT;
    const ofishim_status status = check(Verb::accumulate, record.head.detail, record.width);
    if (status == OFISHIM_ERR_ARGUMENT) return status;
    const Action action = action_of(Verb::accumulate, record.head.detail);
    const size_t data_bytes = size_t{record.width} * record.rows;
    const bool reads_only = action.op == OFISHIM_OP_NONE;
    if (bytes.size() != (reads_only ? 0 : data_bytes)) return OFISHIM_ERR_ARGUMENT;

    return reply_with(reply, data_bytes, [&](std::byte *previous) {
        if (status != OFISHIM_OK) throw Error(status, {});
        const Region *region = find(record, reads_only ? Verb::get : Verb::accumulate);
        if (region == nullptr) return false;
        const Step step{block_of(record, reads_only ? previous : as_source(bytes)),
                        block_of(record, previous)};
        if (region->on_device()) {
            devices_.apply(region->memory, region->attached, action, true, {&step, 1});
        } else {
            direct::fetch(kernels_, region->memory, action, step.block, step.previous);
        }
        return true;
    });
}

ofishim_status Target::serve_atomic(wire::Bytes bytes, AtomicVerb verb, Reply *reply) noexcept
{
    wire::AtomicRecord record{};
    if (!wire::take(bytes, record) || !bytes.empty() || !is_atomic_word(record.head.detail)) {
        return OFISHIM_ERR_ARGUMENT;
    }
    const auto type = static_cast<ofishim_type>(record.head.detail);
    if (record.address % size_of(type) != 0) return OFISHIM_ERR_ARGUMENT;
    const auto work = [&](std::byte *previous) {
        if (!cpu_atomics_) fail(OFISHIM_ERR_UNSUPPORTED, "atomics are the provider's");
        const Region *region = find(record.region, places_of(record.address, 0), 1, size_of(type),
                                    {record.address, record.address}, Verb::accumulate);
        if (region == nullptr) return false;
        const Atomic atomic{verb, type, record.operand, record.expected};
        if (region->attached != nullptr
                ? region->attached->device_of(record.address, size_of(type)) != nullptr
                : region->on_device()) {
            const AtomicStep one(record.address, atomic, previous);
            devices_.apply(region->memory, region->attached, one.action, true, {&one.step, 1});
        } else {
            direct::atomic(region->memory, record.address, atomic, previous);
        }
        return true;
    };
    std::array<std::byte, sizeof(int64_t)> unwanted{};
    return reply != nullptr ? reply_with(*reply, size_of(type), work)
                            : attempt(work, unwanted.data());
}

} // namespace ofishim
