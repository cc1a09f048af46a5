#include "dropin/mpi/access.hpp"

#include "dropin/mpi/family.hpp"

#include <ofishim/device.h>
#include <ofishim/sync.h>

#include <cstring>
#include <span>

namespace ofishim::mpi {
namespace {

// The MPIs do not compare the two sides, and stop where the destination ends.
Buffer cut_to_fit(const Buffer &source, const Buffer &destination)
{
    Buffer cut = source;
    cut.count = destination.bytes / static_cast<size_t>(source.type.size);
    cut.bytes = cut.count * static_cast<size_t>(source.type.size);
    if (source.type.contiguous && destination.type.contiguous) cut.bytes = destination.bytes;
    if (cut.bytes != destination.bytes) {
        fail(MPI_ERR_TYPE, "%zu bytes do not fit into the %zu of their destination", source.bytes,
             destination.bytes);
    }
    return cut;
}

bool is_integer(const Datatype &type)
{
    return type.element_type && ofishim_op_applies(OFISHIM_OP_BIT_OR, *type.element_type) != 0;
}

// Only a derived type can reach anything from MPI_BOTTOM.
const Buffer &require_base(const Buffer &local)
{
    if (local.base == nullptr && local.type.contiguous && local.bytes != 0) [[unlikely]]
        fail(MPI_ERR_BUFFER, "a buffer is null");
    return local;
}

// MPICH takes signed integers for unsigned ones.
void require_same_elements(const Datatype &local, const Datatype &remote)
{
    if (local.element_type ? local.element_type == remote.element_type
                           : local.element == remote.element)
        return;
    if (!is_integer(local) || !is_integer(remote) ||
        Datatype::of(local.element).size != Datatype::of(remote.element).size)
        fail(MPI_ERR_TYPE, "the origin's and the target's elements differ in type");
}

template <class Visit> void for_each_block(const Buffer &buffer, Visit &&visit)
{
    const ofishim_layout layout = buffer.layout();
    auto base = reinterpret_cast<intptr_t>(buffer.base);
    for (size_t repeat = 0; repeat < layout.repeats; ++repeat, base += layout.extent) {
        for (const ofishim_run &run : std::span(layout.runs, layout.run_count)) {
            for (int64_t block = 0; block < static_cast<int64_t>(run.count); ++block)
                visit(reinterpret_cast<std::byte *>(base + run.offset + block * run.stride),
                      run.length);
        }
    }
}

// Both list equally many bytes. `from` may be on a device, and `to` is of a predefined type.
void copy_between(ofishim_context *context, const Buffer &from, const Buffer &to)
{
    // Elements that lie alike are copied at once, with the gaps between them.
    if (&from.type == &to.type && from.count != 0) {
        const ofishim_run last = std::span(from.layout().runs, from.layout().run_count).back();
        const auto start = static_cast<size_t>(
            last.offset + from.type.extent * static_cast<int64_t>(from.count - 1));
        return check(ofishim_copy(context, to.base, from.base,
                                  start + last.length +
                                      (last.count - 1) * static_cast<size_t>(last.stride)));
    }
    std::vector<std::byte> packed;
    for_each_block(from, [&](const std::byte *block, size_t length) {
        packed.resize(packed.size() + length);
        check(ofishim_copy(context, packed.data() + packed.size() - length, block, length));
    });
    const std::byte *next = packed.data();
    for_each_block(to, [&](std::byte *block, size_t length) {
        std::memcpy(block, std::exchange(next, next + length), length);
    });
}

} // namespace

void Access::put(const Buffer &origin, const Buffer &remote) const
{
    require_base(origin);
    const auto [memory, part, offset] = target_;
    if (origin.type.contiguous && remote.type.contiguous) {
        // Between plain blocks, MPICH writes all of the origin whatever the target's count.
        const bool is_cut = origin.bytes > remote.bytes && (remote.bytes == 0 || is_open_mpi());
        return check(ofishim_put(memory, part, offset, origin.base,
                                 (is_cut ? remote : origin).bytes, ticket_));
    }
    if (origin.bytes > remote.bytes) [[unlikely]]
        return put(cut_to_fit(origin, remote), remote);
    const ofishim_layout there = remote.layout();
    const ofishim_layout here = origin.layout();
    check(ofishim_put_layout(memory, part, offset, &there, origin.base, &here, ticket_));
}

void Access::get(const Buffer &origin, const Buffer &remote) const
{
    if (remote.bytes > require_base(origin).bytes) [[unlikely]]
        return get(origin, cut_to_fit(remote, origin));
    const auto [memory, part, offset] = target_;
    ofishim_ticket *ticket = ticket_of_get();
    if (origin.type.contiguous && remote.type.contiguous)
        return check(ofishim_get(memory, part, offset, origin.base, remote.bytes, ticket));
    const ofishim_layout there = remote.layout();
    const ofishim_layout here = origin.layout();
    check(ofishim_get_layout(memory, part, offset, &there, origin.base, &here, ticket));
}

void Access::accumulate(const Buffer *origin, const Buffer *result, const Buffer &remote,
                        MPI_Op op) const
{
    const Predefined::Operator &known = operator_of(op);
    if (remote.bytes == 0) return;
    if (result != nullptr && require_base(*result).bytes < remote.bytes)
        fail(MPI_ERR_TYPE, "the result's %zu bytes cannot hold %zu", result->bytes, remote.bytes);
    if (origin != nullptr && require_base(*origin).bytes > remote.bytes) {
        const Buffer fitting = cut_to_fit(*origin, remote);
        return accumulate(&fitting, result, remote, op);
    }
    if (origin != nullptr && origin->bytes != 0 && op != MPI_REPLACE)
        require_same_elements(origin->type, remote.type);
    if (!remote.type.element_type) return accumulate_serially(origin, result, remote, op);
    const ofishim_type type = *remote.type.element_type;
    if (!known.applies_to(type)) {
        const bool is_real =
            type == OFISHIM_FLOAT || type == OFISHIM_DOUBLE || type == OFISHIM_LONG_DOUBLE;
        if (op != MPI_LXOR || !is_real || is_open_mpi())
            fail(MPI_ERR_OP, "the operator is not defined for that datatype");
        accumulate_serially(origin, result, remote, op); // MPICH accepts it.
        return window_.epochs().serial_updates().finish();
    }

    const auto [memory, part, offset] = target_;
    const auto is_block = [](const Buffer *side) {
        return side == nullptr || side->type.contiguous;
    };
    const bool blocks = is_block(origin) && is_block(result) && is_block(&remote);
    const void *source = origin != nullptr ? origin->base : nullptr;
    const ofishim_layout there = remote.layout();
    const ofishim_layout operands = origin != nullptr ? origin->layout() : ofishim_layout{};
    if (result == nullptr) {
        return check(blocks ? ofishim_accumulate_op(memory, part, offset, source, origin->bytes,
                                                    type, known.op, ticket_)
                            : ofishim_accumulate_layout(memory, part, offset, &there, source,
                                                        &operands, type, known.op, ticket_));
    }
    if (origin != nullptr && origin->bytes != remote.bytes) { // All is fetched, and a part updated.
        Access(*this, Blocking{}).accumulate(nullptr, result, remote, MPI_NO_OP);
        return accumulate(origin, nullptr, remote, op);
    }
    if (blocks) {
        return check(ofishim_get_accumulate(memory, part, offset, source, result->base,
                                            remote.bytes, type, known.op, ticket_));
    }
    const ofishim_layout results = result->layout();
    check(ofishim_get_accumulate_layout(memory, part, offset, &there, source, &operands,
                                        result->base, &results, type, known.op, ticket_));
}

// For the types that the library cannot compute with, such as MPI_REAL16 and MPI_SHORT_INT.
// By default MPI asks for atomicity only among operations with one type and operator, and all of
// those come here.
void Access::accumulate_serially(const Buffer *origin, const Buffer *result, const Buffer &remote,
                                 MPI_Op op) const
{
    const bool computes = op != MPI_REPLACE && op != MPI_NO_OP;
    MPI_Datatype element = remote.type.element;
    if (computes && element == MPI_DATATYPE_NULL)
        fail(MPI_ERR_TYPE, "the datatype has elements of several types");
    if (computes && is_pair_type(element) != locates(op))
        fail(MPI_ERR_OP, "the operator is not defined for that datatype");

    // The operands are copied: as bytes to be put, or as an array for the MPI's operator.
    MPI_Datatype unit = computes ? element : MPI_BYTE;
    const Datatype &one = Datatype::of(unit);
    if (computes && static_cast<int64_t>(remote.bytes) / one.size > INT32_MAX)
        fail(MPI_ERR_COUNT, "at most 2^31 - 1 such elements can be combined");
    const int64_t given = origin != nullptr ? static_cast<int64_t>(origin->bytes) / one.size : 0;
    std::vector<std::byte> operands(static_cast<size_t>(given * one.extent));
    if (given != 0)
        copy_between(window_.team().context(), *origin, Buffer(operands.data(), given, unit));

    SerialUpdates &updates = window_.epochs().serial_updates();
    const Access blocking(*this, Blocking{});
    if (result != nullptr || mapped_bytes(0) != nullptr) {
        return updates.run(rank_, [&] {
            if (result != nullptr) blocking.get(*result, remote);
            blocking.update(Buffer(operands.data(), given, unit), remote, op);
        });
    }
    const size_t bytes = operands.size() + remote.layout().run_count * sizeof(ofishim_run);
    updates.postpone(rank_, bytes,
                     [=, operands = std::move(operands), type = remote.type, count = remote.count] {
                         blocking.update(Buffer(operands.data(), given, unit), Buffer(type, count),
                                         op);
                     });
}

void Access::update(const Buffer &operands, const Buffer &remote, MPI_Op op) const
{
    if (operands.count == 0) return;
    if (op == MPI_REPLACE) return put(operands, remote);
    const Datatype &one = operands.type;
    const auto count = static_cast<int64_t>(remote.bytes) / one.size;
    const auto given = static_cast<int>(operands.count);
    if (void *mapped = &remote.type == &one ? mapped_bytes(count * one.extent) : nullptr) {
        check(ofishim_flush_rank(target_.memory, target_.part));
        return check_mpi(PMPI_Reduce_local(operands.base, mapped, given, one.element, op));
    }
    std::vector<std::byte> values(static_cast<size_t>(count * one.extent));
    get(Buffer(values.data(), count, one.element), remote);
    check_mpi(PMPI_Reduce_local(operands.base, values.data(), given, one.element, op));
    put(Buffer(values.data(), given, one.element), remote);
}

void *Access::mapped_bytes(int64_t length) const
{
    ofishim_window_part part{};
    part.struct_size = sizeof part;
    check(ofishim_window_get_part(target_.memory, target_.part, &part));
    if (part.local == nullptr || target_.offset > part.length ||
        static_cast<uint64_t>(length) > part.length - target_.offset)
        return nullptr;
    return static_cast<std::byte *>(part.local) + target_.offset;
}

void Access::compare_and_swap(const void *operand, const void *expected, const Buffer &result) const
{
    required(operand, "origin_addr");
    required(expected, "compare_addr");
    const Datatype &type = require_base(result).type;
    if (!type.contiguous || type.size > 8 || type.element == MPI_DATATYPE_NULL ||
        Datatype::of(type.element).size != type.size)
        fail(MPI_ERR_TYPE, "compare-and-swap needs one element of at most 8 bytes");
    if (type.element_type) {
        ofishim_type word = *type.element_type;
        if (!is_integer(type)) { // Open MPI compares the bits.
            fail_unless_open_mpi(MPI_ERR_TYPE,
                                 "compare-and-swap needs an integer, logical or byte type");
            word = type.size == 8 ? OFISHIM_UINT64 : OFISHIM_UINT32;
        }
        const auto [memory, part, offset] = target_;
        return check(ofishim_compare_swap_typed(memory, part, offset, expected, operand,
                                                result.base, word, ticket_));
    }
    const Access blocking(*this, Blocking{});
    window_.epochs().serial_updates().run(rank_, [&] {
        ofishim_context *context = window_.team().context();
        uint64_t found = 0;
        uint64_t wanted = 0;
        check(ofishim_copy(context, &wanted, expected, result.bytes));
        blocking.get(Buffer(&found, 1, type.element), result);
        if (found == wanted) blocking.put(Buffer(operand, 1, type.element), result);
        check(ofishim_copy(context, result.base, &found, result.bytes));
    });
}

} // namespace ofishim::mpi
