#include "api/one_sided.hpp"
#include "device/host_copy.hpp"

using namespace ofishim;

namespace {

OFISHIM_INLINE inline ofishim_status fetch(const char *function, ofishim_window *window, int rank,
                                           uint64_t offset, const void *source, void *previous,
                                           size_t length, unsigned type, unsigned op,
                                           ofishim_ticket *ticket) noexcept
{
    const void *local = op == OFISHIM_OP_NONE ? previous : source;
    const RowCall<Verb::get_accumulate> call{window, rank, offset,  local,   length,
                                             type,   op,   nullptr, previous};
    return call.run(function, ticket);
}

OFISHIM_INLINE inline ofishim_status atomic(const char *function, ofishim_window *window, int rank,
                                            uint64_t offset, unsigned type, ofishim_op op,
                                            const int64_t *operand, const int64_t *expected,
                                            void *previous, ofishim_ticket *ticket) noexcept
{
    static_assert(std::endian::native == std::endian::little, "a narrow word is its first bytes");
    const size_t size = type == OFISHIM_INT64 ? sizeof(int64_t) : sizeof(int32_t);
    const RowCall<Verb::atomic> call{window, rank, offset,  operand,  size,
                                     type,   op,   nullptr, previous, expected};
    return call.run(function, ticket);
}

// The signed integer of that size, as which any element is compared and swapped.
ofishim_type word_type(size_t size)
{
    constexpr std::array types{OFISHIM_INT8, OFISHIM_INT16, OFISHIM_INT32, OFISHIM_INT64};
    return types[static_cast<size_t>(std::countr_zero(size))];
}

} // namespace

ofishim_status ofishim_fetch_add(ofishim_window *window, int rank, uint64_t offset,
                                 ofishim_type type, int64_t operand, void *previous,
                                 ofishim_ticket *ticket) noexcept
{
    return atomic(__func__, window, rank, offset, number_in(type), OFISHIM_OP_SUM, &operand,
                  nullptr, previous, ticket);
}

ofishim_status ofishim_swap(ofishim_window *window, int rank, uint64_t offset, ofishim_type type,
                            int64_t operand, void *previous, ofishim_ticket *ticket) noexcept
{
    return atomic(__func__, window, rank, offset, number_in(type), OFISHIM_OP_REPLACE, &operand,
                  nullptr, previous, ticket);
}

ofishim_status ofishim_compare_swap(ofishim_window *window, int rank, uint64_t offset,
                                    ofishim_type type, int64_t expected, int64_t operand,
                                    void *previous, ofishim_ticket *ticket) noexcept
{
    return atomic(__func__, window, rank, offset, number_in(type), OFISHIM_OP_REPLACE, &operand,
                  &expected, previous, ticket);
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
        const ofishim_type known =
            UncheckedAction{Verb::accumulate, number_in(type), OFISHIM_OP_REPLACE}.checked().type;
        if (is_complex(known) || is_pair(known) || known == OFISHIM_LONG_DOUBLE)
            fail(OFISHIM_ERR_ARGUMENT, "compare-and-swap does not apply to %s", name_of(known));
        const size_t size = size_of(known);
        const Segment segment = locate_word(space, rank, offset, size);
        // Either word may be on a device.
        Engine &engine = space.engine();
        const device::HostView wanted(engine.devices(), required(operand, "operand"), size);
        const device::HostView compared(engine.devices(), required(expected, "expected"), size);
        const Action action{Verb::atomic, word_type(size), OFISHIM_OP_REPLACE, nullptr,
                            compared.data()};
        const Block word =
            Block::one_row(wanted.data(), offset, size, required(previous, "previous"));
        if (engine.enter_shortcut(segment, action) && engine.devices().are_host_memory(previous))
            return direct::transfer(engine.kernels(), segment, action, word);
        Operation operation(segment, action, word);
        engine.issue(operation, ticket);
    });
}
