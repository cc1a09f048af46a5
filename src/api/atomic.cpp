#include "api/one_sided.hpp"
#include "device/host_copy.hpp"

using namespace ofishim;

namespace {

// Whether a shortcut may trust the numbers.
OFISHIM_INLINE inline bool is_ordinary(unsigned type, unsigned op, size_t length)
{
    return type < type_count && op < op_count &&
           applies(static_cast<ofishim_op>(op), static_cast<ofishim_type>(type)) &&
           (length & (type_sizes[type] - 1U)) == 0;
}

[[gnu::noinline]] ofishim_status accumulate_in_general(const char *function, ofishim_window *window,
                                                       int rank, uint64_t offset,
                                                       const void *source, size_t length,
                                                       unsigned type, unsigned op,
                                                       ofishim_ticket *ticket) noexcept
{
    return on(function, window, [&](const TargetMap &space) {
        const Action action = checked_accumulate(type, op);
        if (length == 0) return space.require_rank(rank);
        const Segment segment = space.locate(rank, offset, length, Verb::accumulate);
        require_whole_elements(length, size_of(action.type));
        if (action.op == OFISHIM_OP_NONE) return;
        space.engine().contiguous(segment, action, offset,
                                  const_cast<void *>(required(source, "source")), length, ticket);
    });
}

[[gnu::noinline]] ofishim_status fetch_in_general(const char *function, ofishim_window *window,
                                                  int rank, uint64_t offset, const void *source,
                                                  void *previous, size_t length, unsigned type,
                                                  unsigned op, ofishim_ticket *ticket) noexcept
{
    return on(function, window, [&](const TargetMap &space) {
        const Action action = checked_accumulate(type, op);
        if (length == 0) return space.require_rank(rank);
        const Segment segment = space.locate(rank, offset, length, Verb::accumulate);
        require_whole_elements(length, size_of(action.type));
        if (action.op != OFISHIM_OP_NONE) required(source, "source");
        space.engine().fetch(segment, action, offset, source, required(previous, "previous"),
                             length, ticket);
    });
}

OFISHIM_INLINE inline ofishim_status fetch(const char *function, ofishim_window *window, int rank,
                                           uint64_t offset, const void *source, void *previous,
                                           size_t length, unsigned type, unsigned op,
                                           ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    uint64_t address = offset;
    const Segment *mapped = shortcut(window, rank, address, previous, length);
    if (mapped != nullptr && is_ordinary(type, op, length) &&
        (source != nullptr || op == OFISHIM_OP_NONE) &&
        unwrap(window)->engine().try_fetch(*mapped,
                                           {Verb::accumulate, static_cast<ofishim_type>(type),
                                            nullptr, static_cast<ofishim_op>(op)},
                                           address, source, previous, length)) {
        return OFISHIM_OK;
    }
    return fetch_in_general(function, window, rank, offset, source, previous, length, type, op,
                            ticket);
}

// The signed integer of that size, as which any element is compared and swapped.
ofishim_type word_type(size_t size)
{
    switch (size) {
    case 1: return OFISHIM_INT8;
    case 2: return OFISHIM_INT16;
    case 4: return OFISHIM_INT32;
    default: return OFISHIM_INT64;
    }
}

int64_t load_word(const TargetMap &space, const void *word, size_t size)
{
    const device::HostView view(space.engine().devices(), word, size);
    const void *from = view.data();
    switch (size) {
    case 1: return load<uint8_t>(from);
    case 2: return load<uint16_t>(from);
    case 4: return load<uint32_t>(from);
    default: return load<int64_t>(from);
    }
}

} // namespace

ofishim_status ofishim_accumulate_op(ofishim_window *window, int rank, uint64_t offset,
                                     const void *source, size_t length, ofishim_type type,
                                     ofishim_op op, ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    uint64_t address = offset;
    const Segment *mapped = shortcut(window, rank, address, source, length);
    if (mapped != nullptr && is_ordinary(number_in(type), number_in(op), length) &&
        unwrap(window)->engine().try_accumulate(*mapped, {Verb::accumulate, type, nullptr, op},
                                                address, source, length)) {
        return OFISHIM_OK;
    }
    return accumulate_in_general(__func__, window, rank, offset, source, length, number_in(type),
                                 number_in(op), ticket);
}

ofishim_status ofishim_get_accumulate(ofishim_window *window, int rank, uint64_t offset,
                                      const void *source, void *previous, size_t length,
                                      ofishim_type type, ofishim_op op,
                                      ofishim_ticket *ticket) noexcept
{
    return fetch(__func__, window, rank, offset, source, previous, length, number_in(type),
                 number_in(op), ticket);
}

ofishim_status ofishim_fetch_op(ofishim_window *window, int rank, uint64_t offset,
                                const void *operand, void *previous, ofishim_type type,
                                ofishim_op op, ofishim_ticket *ticket) noexcept
{
    const size_t size = number_in(type) < type_count ? size_of(type) : 1;
    std::array<std::byte, size_of(OFISHIM_COMPLEX_DOUBLE)> copy{};
    if (operand != nullptr && operand == previous) {
        clear(ticket);
        const ofishim_status copied = on(__func__, window, [&](const TargetMap &space) {
            space.engine().devices().copy(&copy, operand, size);
        });
        if (copied != OFISHIM_OK) return copied;
        operand = &copy;
    }
    return fetch(__func__, window, rank, offset, operand, previous, size, number_in(type),
                 number_in(op), ticket);
}

ofishim_status ofishim_compare_swap_typed(ofishim_window *window, int rank, uint64_t offset,
                                          const void *expected, const void *operand, void *previous,
                                          ofishim_type type, ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(__func__, window, [&](const TargetMap &space) {
        const ofishim_type known = checked_accumulate(number_in(type), OFISHIM_OP_REPLACE).type;
        if (is_complex(known))
            fail(OFISHIM_ERR_ARGUMENT, "compare-and-swap does not apply to %s", name_of(known));
        const size_t size = size_of(known);
        const Segment segment = locate_word(space, rank, offset, size);
        const Atomic atomic{AtomicVerb::compare_swap, word_type(size),
                            load_word(space, required(operand, "operand"), size),
                            load_word(space, required(expected, "expected"), size)};
        space.engine().atomic(segment, offset, atomic, required(previous, "previous"), ticket);
    });
}
