#include "rma/target.hpp"

#include "rma/direct_route.hpp"
#include "rma/operation.hpp"

namespace ofishim {
namespace {

using wire::Kind;

constexpr size_t worth_borrowing = 2048;

// Runs `work`, which gives a status, and which can also fail at a stripe or a device.
template <class Work> ofishim_status attempt(Work &&work, std::byte *data) noexcept
{
    try {
        return work(data);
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

// Empty unless the record's `detail` and `width` make sense for the verb.
std::optional<Action> action_of(Verb verb, unsigned detail, size_t width) noexcept
{
    const unsigned type = detail & wire::type_mask;
    const unsigned op = detail >> wire::op_shift;
    if (type >= type_count || op >= op_count || width == 0) return {};
    const Action action{verb, static_cast<ofishim_type>(type), static_cast<ofishim_op>(op)};
    const bool valid = action.copies()
                           ? op == 0
                           : applies(action.op, action.type) && is_whole(width, action.element());
    return valid ? std::optional(action) : std::nullopt;
}

// False if its last row would lie beyond all addresses.
bool measure(const Block &block, Bounds &bounds)
{
    bounds = block.list != nullptr ? block.list->bounds : Bounds{block.remote, 0};
    return block.list != nullptr ||
           (!__builtin_mul_overflow(block.rows - 1, block.remote_stride, &bounds.highest) &&
            !__builtin_add_overflow(bounds.highest, block.remote, &bounds.highest));
}

bool holds(const Segment &memory, Bounds bounds, size_t width)
{
    return memory.holds(bounds.lowest, width) && memory.holds(bounds.highest, width);
}

bool is_atomic_word(unsigned type)
{
    return type <= OFISHIM_INT64 || type == OFISHIM_INT8 || type == OFISHIM_INT16;
}

// All that the record may lock, and perhaps more.
StripeSet stripes_for(wire::Bytes record) noexcept
{
    switch (static_cast<Kind>(load<wire::Record>(record.data()).kind)) {
    case Kind::add_block:
    case Kind::fetch_block:
        if (wire::BlockRecord block{}; wire::take(record, block))
            return stripes_of(block.address, (block.rows - 1) * block.stride + block.width);
        return 0;
    case Kind::fetch_add:
    case Kind::swap:
    case Kind::compare_swap:
    case Kind::compare_store:
        if (wire::AtomicRecord word{}; wire::take(record, word)) return stripes_of(word.address, 1);
        return 0;
    case Kind::add_runs:
    case Kind::add_pieces: return ~StripeSet{0};
    default: return 0;
    }
}

} // namespace

void Target::open(Region region)
{
    Segment &memory = region.memory;
    if (memory.device == nullptr) memory.local = reinterpret_cast<std::byte *>(memory.base);
    memory.stripes = &stripes_;
    regions_.emplace(memory.region, region);
}

const Segment *Target::part_of(const Peer &neighbour, uint64_t name) const noexcept
{
    const auto found = regions_.find(name);
    if (found == regions_.end() || found->second.parts == nullptr) return nullptr;
    const PartTable &parts = *found->second.parts;
    const size_t rank = parts.rank_of(neighbour.number);
    const Segment *part = rank < parts.size() ? parts.mapped(rank) : nullptr;
    return part != nullptr && part->local != nullptr ? part : nullptr;
}

// A rail that waited for a stopped rank's lock would fall silent, and be blamed in its place.
bool Target::can_serve_part(const Segment *part, wire::Bytes record) noexcept
{
    return part != nullptr &&
           static_cast<Kind>(load<wire::Record>(record.data()).kind) != Kind::bar &&
           !part->stripes->has_stalled_holder(stripes_for(record));
}

ofishim_status Target::serve_part(const Segment &part, wire::Bytes record, Reply &reply) noexcept
{
    part_ = &part;
    const ofishim_status status = serve(record, reply, false);
    reply.settle();
    part_ = nullptr;
    return status;
}

inline Target::Found Target::find(uint64_t name, const Block &block, bool writes) const noexcept
{
    Bounds bounds;
    if (!measure(block, bounds)) return {OFISHIM_ERR_RANGE};
    const size_t width = block.width;
    if (part_ != nullptr)
        return holds(*part_, bounds, width) ? Found{OFISHIM_OK, part_} : Found{OFISHIM_ERR_RANGE};
    const auto found = regions_.find(name);
    if (found == regions_.end())
        return {std::ranges::count(abandoned_, name) != 0 ? OFISHIM_ERR_CLOSED : OFISHIM_ERR_RANGE};
    const auto &[memory, of_window, attached, serves_barred, parts] = found->second;
    if (barred_ && !serves_barred) return {OFISHIM_ERR_LOCK_LOST};
    if (memory.read_only && writes) return {OFISHIM_ERR_RANGE};
    bool held = holds(memory, bounds, width);
    if (attached == nullptr) return held ? Found{OFISHIM_OK, &memory} : Found{OFISHIM_ERR_RANGE};

    const auto allows = [&, &ranges = *attached](uint64_t start, uint64_t length) {
        return ranges.cover(start, length) && (!writes || !ranges.any_read_only(start, length));
    };
    if (held && !allows(bounds.lowest, bounds.highest - bounds.lowest + width)) {
        for (size_t index = 0; held && index < block.rows; ++index)
            held = allows(block.row(index).remote, width);
    }
    return held ? Found{OFISHIM_OK, &memory, attached} : Found{OFISHIM_ERR_ARGUMENT};
}

std::byte *Target::host_bytes(uint64_t name, uint64_t address, size_t length,
                              bool writes) const noexcept
{
    const Found found = find(name, Block::one_row(nullptr, address, length), writes);
    return found.status == OFISHIM_OK && !found.has_device() ? found.memory->mapped(address)
                                                             : nullptr;
}

ofishim_status Target::apply(uint64_t name, const Action &action, const Block &block,
                             bool more_follows)
{
    if (action.suits_nic_atomics() && !cpu_atomics_) return OFISHIM_ERR_UNSUPPORTED;
    const Found found = find(name, block, action.sends() || !action.receives());
    if (found.status != OFISHIM_OK) return found.status;
    if (found.has_device()) {
        devices_.apply(*found.memory, found.attached, action, block, more_follows);
    } else {
        direct::transfer(kernels_, *found.memory, action, block);
    }
    return OFISHIM_OK;
}

ofishim_status Target::apply(uint64_t name, const Action &action, const Layout &layout,
                             uint64_t base, std::byte *data)
{
    const auto lowest = static_cast<uint64_t>(layout.lowest());
    if (std::byte *first = action.copies()
                               ? host_bytes(name, base + lowest, layout.extent(), action.sends())
                               : nullptr) {
        const auto copy = action.sends() ? &Layout::unpack : &Layout::pack;
        (layout.*copy)(kernels_.copy, reinterpret_cast<uint64_t>(first) - lowest,
                       reinterpret_cast<uint64_t>(data));
        return OFISHIM_OK;
    }
    // The gaps between the runs need not be attached, so each block is looked up.
    const auto apply_each = [&](Operation &&blocks) {
        ofishim_status status = apply(name, action, blocks.block);
        while (status == OFISHIM_OK && blocks.next_block())
            status = apply(name, action, blocks.block);
        return status;
    };
    const ofishim_run whole{0, layout.bytes(), 1, 0};
    const ofishim_layout adjacent{&whole, 1, 1, 0};
    const Layout packed(&adjacent, "data", 1);
    const Segment unused;
    const size_t grain = PiecewiseOperation::grain_for(layout, packed);
    if (grain != 0 && is_whole(grain, action.element())) {
        if (layout.extent() > ~(base + lowest)) return OFISHIM_ERR_RANGE;
        return apply_each(PiecewiseOperation(
            unused, action, {{layout, base}, {packed, data}},
            {base + lowest, base + lowest + layout.extent() - grain}, grain, layout.bytes()));
    }
    const LayoutWalk walk(layout.bytes(), {layout, base}, {packed, data});
    return apply_each(LayoutOperation(unused, action, walk, layout.rows()));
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
    case Kind::get_if_changed: return serve_if_changed(record, reply);
    case Kind::add_block: return serve_block(record, Verb::accumulate, reply);
    case Kind::put_pieces: return serve_pieces(record, Verb::put, reply);
    case Kind::get_pieces: return serve_pieces(record, Verb::get, reply);
    case Kind::add_pieces: return serve_pieces(record, Verb::accumulate, reply);
    case Kind::put_runs: return serve_runs(record, Verb::put, reply);
    case Kind::get_runs: return serve_runs(record, Verb::get, reply);
    case Kind::add_runs: return serve_runs(record, Verb::accumulate, reply);
    case Kind::fetch_block: return serve_block(record, Verb::get_accumulate, reply);
    case Kind::fetch_add:
    case Kind::swap:
    case Kind::compare_swap:
    case Kind::compare_store: return serve_atomic(record, reply);
    case Kind::bar: break;
    }
    return OFISHIM_ERR_ARGUMENT;
}

ofishim_status Target::serve_block(wire::Bytes bytes, Verb verb, Reply &reply) noexcept
{
    wire::BlockRecord record{};
    if (!wire::take(bytes, record) || record.rows == 0) return OFISHIM_ERR_ARGUMENT;
    const std::optional<Action> action = action_of(verb, record.head.detail, record.width);
    if (!action) return OFISHIM_ERR_ARGUMENT;
    const size_t data_bytes = size_t{record.width} * record.rows;
    const bool has_data = action->sends() || !action->receives();
    if (bytes.size() != (has_data ? data_bytes : 0)) return OFISHIM_ERR_ARGUMENT;

    // The rows lie packed, in the record and in the reply.
    const auto work = [&](std::byte *results) {
        if (verb == Verb::get && record.rows == 1 && data_bytes >= worth_borrowing) {
            if (std::byte *source = host_bytes(record.region, record.address, data_bytes, false)) {
                reply.borrow({source, data_bytes});
                return OFISHIM_OK;
            }
        }
        const Block block{has_data ? as_source(bytes) : results,
                          record.address,
                          record.width,
                          record.stride,
                          record.width,
                          record.rows,
                          reinterpret_cast<uint64_t>(results),
                          record.width};
        return apply(record.region, *action, block,
                     record.head.kind == static_cast<uint8_t>(Kind::put_part));
    };
    return action->receives() ? reply_with(reply, data_bytes, work) : attempt(work, nullptr);
}

// The digest is of the very bytes that would be sent, whatever is stored to them meanwhile.
ofishim_status Target::serve_if_changed(wire::Bytes bytes, Reply &reply) noexcept
{
    if (bytes.size() != sizeof(wire::ConditionalRecord)) return OFISHIM_ERR_ARGUMENT;
    const auto record = load<wire::ConditionalRecord>(bytes.data());
    const ofishim_status status = serve_block(bytes.first(sizeof record.block), Verb::get, reply);
    if (status != OFISHIM_OK) return status;
    reply.settle();
    const size_t length = size_t{record.block.width} * record.block.rows;
    std::byte *outcome = reply.last(sizeof(wire::ReplyStatus) + length).data();
    if (load<wire::ReplyStatus>(outcome) == OFISHIM_OK &&
        digest_of(reply.last(length), record.seed) == record.digest) {
        store(outcome, wire::unchanged);
        reply.drop_last(length);
    }
    return OFISHIM_OK;
}

ofishim_status Target::serve_pieces(wire::Bytes bytes, Verb verb, Reply &reply) noexcept
{
    wire::PiecesRecord record{};
    if (!wire::take(bytes, record) || record.count == 0) return OFISHIM_ERR_ARGUMENT;
    const std::optional<Action> action = action_of(verb, record.head.detail, record.width);
    const size_t entry = sizeof(uint64_t) + (verb == Verb::get ? 0 : record.width);
    if (!action || record.count > bytes.size() || bytes.size() != record.count * entry)
        return OFISHIM_ERR_ARGUMENT;

    const auto work = [&](std::byte *data) {
        const Places remote = Places::table(bytes.data(), entry);
        const RowList list{Places::spaced(data, verb == Verb::get ? record.width : entry), remote,
                           bounds_of(remote, record.count)};
        return apply(record.region, *action, Block::listed(list, record.width, record.count));
    };
    if (verb == Verb::get) return reply_with(reply, size_t{record.count} * record.width, work);
    return attempt(work, as_source(bytes) + sizeof(uint64_t));
}

ofishim_status Target::serve_runs(wire::Bytes bytes, Verb verb, Reply &reply) noexcept
{
    wire::RunsRecord record{};
    const bool has_data = verb != Verb::get;
    if (!wire::take(bytes, record) || (has_data && record.bytes > bytes.size()))
        return OFISHIM_ERR_ARGUMENT;
    const std::optional<Action> action = action_of(verb, record.head.detail, record.bytes);
    if (!action) return OFISHIM_ERR_ARGUMENT;
    const wire::Bytes list = bytes.first(bytes.size() - (has_data ? record.bytes : 0));

    const auto work = [&](std::byte *data) {
        if (!RunList::decode(list, runs_)) return OFISHIM_ERR_ARGUMENT;
        const ofishim_layout given{runs_.data(), runs_.size(), record.repeats, record.extent};
        const Layout layout(&given, "runs", action->element());
        return layout.bytes() == record.bytes
                   ? apply(record.region, *action, layout, record.address, data)
                   : OFISHIM_ERR_ARGUMENT;
    };
    return has_data ? attempt(work, as_source(bytes) + list.size())
                    : reply_with(reply, record.bytes, work);
}

ofishim_status Target::serve_atomic(wire::Bytes bytes, Reply &reply) noexcept
{
    wire::AtomicRecord record{};
    if (!wire::take(bytes, record) || !bytes.empty() || !is_atomic_word(record.head.detail)) {
        return OFISHIM_ERR_ARGUMENT;
    }
    const auto kind = static_cast<Kind>(record.head.kind);
    const bool compares = kind == Kind::compare_swap || kind == Kind::compare_store;
    const Action action{Verb::atomic, static_cast<ofishim_type>(record.head.detail),
                        kind == Kind::fetch_add ? OFISHIM_OP_SUM : OFISHIM_OP_REPLACE, nullptr,
                        compares ? &record.expected : nullptr};
    const size_t size = size_of(action.type);
    if (record.address % size != 0) return OFISHIM_ERR_ARGUMENT;
    const auto work = [&](std::byte *previous) {
        return apply(record.region, action,
                     Block::one_row(&record.operand, record.address, size, previous));
    };
    std::array<std::byte, sizeof(int64_t)> unwanted{};
    return kind == Kind::compare_store ? attempt(work, unwanted.data())
                                       : reply_with(reply, size, work);
}

} // namespace ofishim
