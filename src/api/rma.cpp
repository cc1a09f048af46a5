#include "api/one_sided.hpp"

using namespace ofishim;

namespace {

// What the caller asked for, before it is checked.
struct Request {
    Verb verb;
    unsigned type = OFISHIM_INT32;
    const void *scale = nullptr;

    [[nodiscard]] OFISHIM_INLINE Action action() const
    {
        if (type >= type_count)
            fail(OFISHIM_ERR_ARGUMENT, "%d is not a type", static_cast<int>(type));
        const auto known = static_cast<ofishim_type>(type);
        return {verb, known, scale == nullptr || is_one(known, scale) ? nullptr : scale};
    }
};

OFISHIM_INLINE inline size_t element_of(const Action &action)
{
    return action.verb == Verb::accumulate ? size_of(action.type) : 1;
}

// Only a get writes to its buffer, and only a get is given a writable one.
OFISHIM_INLINE inline void *local_buffer(const Action &action, const void *local)
{
    return const_cast<void *>(required(local, action.verb == Verb::get ? "destination" : "source"));
}

[[gnu::noinline]] ofishim_status contiguous(const char *function, ofishim_window *window, int rank,
                                            uint64_t place, const void *local, size_t length,
                                            Request request, ofishim_ticket *ticket) noexcept
{
    return on(function, window, [&](const TargetMap &space) {
        const Action action = request.action();
        if (length == 0) return space.require_rank(rank);
        const Segment segment = space.locate(rank, place, length, action.verb);
        require_whole_elements(length, element_of(action));
        space.engine().contiguous(segment, action, place, local_buffer(action, local), length,
                                  ticket);
    });
}

// Out of line and with the entry point's own arguments, so that the shortcut needs no stack frame.
template <Verb verb>
[[gnu::noinline]] ofishim_status copy_in_full(ofishim_window *window, int rank, uint64_t offset,
                                              const void *local, size_t length,
                                              ofishim_ticket *ticket) noexcept
{
    if (verb == Verb::put && window != nullptr && local != nullptr && length != 0) {
        uint64_t address = offset;
        const Segment segment = unwrap(window)->find(rank, address, length);
        if (segment.peer != nullptr && !unwrap(window)->engine().lease().closes_shortcuts() &&
            unwrap(window)->engine().try_continue_puts(segment, address, local, length)) {
            return OFISHIM_OK;
        }
    }
    return contiguous(verb == Verb::put ? "ofishim_put" : "ofishim_get", window, rank, offset,
                      local, length, {verb}, ticket);
}

template <Verb verb>
OFISHIM_INLINE inline ofishim_status copy(ofishim_window *window, int rank, uint64_t offset,
                                          const void *local, size_t length,
                                          ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    uint64_t address = offset;
    const Segment *segment = shortcut(window, rank, address, local, length);
    if (segment != nullptr &&
        Engine::try_copy(*segment, verb, address, const_cast<void *>(local), length)) [[likely]] {
        return OFISHIM_OK;
    }
    return copy_in_full<verb>(window, rank, offset, local, length, ticket);
}

ofishim_status strided(const char *function, ofishim_window *window, int rank, uint64_t place,
                       const void *local, size_t width, const ofishim_level *levels,
                       size_t level_count, Request request, ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(function, window, [&](const TargetMap &space) {
        const Action action = request.action();
        const Shape shape(width, levels, level_count);
        if (shape.bytes() == 0) return space.require_rank(rank);
        const Segment segment = space.locate(rank, place, shape.remote_extent(), action.verb);
        require_whole_elements(width, element_of(action));
        space.engine().strided(segment, action, place, local_buffer(action, local), shape, ticket);
    });
}

ofishim_status vector(const char *function, ofishim_window *window, int rank,
                      const ofishim_pieces *lists, size_t list_count, Request request,
                      ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(function, window, [&](const TargetMap &space) {
        const Action action = request.action();
        if (list_count > PTRDIFF_MAX / sizeof *lists) {
            fail(OFISHIM_ERR_ARGUMENT, "the count of lists is negative: %zd",
                 static_cast<ssize_t>(list_count));
        }
        if (list_count != 0) required(lists, "lists");
        PieceLists pieces(space, rank, {lists, list_count}, action.verb, element_of(action));
        space.engine().vector(pieces, action, ticket);
    });
}

OFISHIM_INLINE inline size_t atomic_size(unsigned type)
{
    return type == OFISHIM_INT64 ? sizeof(int64_t) : sizeof(int32_t);
}

[[gnu::noinline]] ofishim_status atomic_in_full(const char *function, ofishim_window *window,
                                                int rank, uint64_t place, AtomicVerb verb,
                                                unsigned type, int64_t operand, int64_t expected,
                                                void *previous, ofishim_ticket *ticket) noexcept
{
    return on(function, window, [&](const TargetMap &space) {
        if (type > OFISHIM_INT64) {
            fail(OFISHIM_ERR_ARGUMENT,
                 "the type of an atomic must be OFISHIM_INT32 or OFISHIM_INT64");
        }
        const Segment segment = locate_word(space, rank, place, atomic_size(type));
        space.engine().atomic(segment, place,
                              {verb, static_cast<ofishim_type>(type), operand, expected},
                              required(previous, "previous"), ticket);
    });
}

OFISHIM_INLINE inline ofishim_status atomic(const char *function, ofishim_window *window, int rank,
                                            uint64_t offset, AtomicVerb verb, unsigned type,
                                            int64_t operand, int64_t expected, void *previous,
                                            ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    uint64_t address = offset;
    const Segment *segment = shortcut(window, rank, address, previous, atomic_size(type));
    if (segment != nullptr && type <= OFISHIM_INT64 && (address & (atomic_size(type) - 1)) == 0 &&
        unwrap(window)->engine().try_atomic(
            *segment, address, {verb, static_cast<ofishim_type>(type), operand, expected},
            previous)) [[likely]] {
        return OFISHIM_OK;
    }
    return atomic_in_full(function, window, rank, offset, verb, type, operand, expected, previous,
                          ticket);
}

} // namespace

int ofishim_op_applies(ofishim_op op, ofishim_type type) noexcept
{
    return number_in(op) < op_count && number_in(type) < type_count && applies(op, type) ? 1 : 0;
}

ofishim_status ofishim_put(ofishim_window *window, int rank, uint64_t offset, const void *source,
                           size_t length, ofishim_ticket *ticket) noexcept
{
    return copy<Verb::put>(window, rank, offset, source, length, ticket);
}

ofishim_status ofishim_get(ofishim_window *window, int rank, uint64_t offset, void *destination,
                           size_t length, ofishim_ticket *ticket) noexcept
{
    return copy<Verb::get>(window, rank, offset, destination, length, ticket);
}

ofishim_status ofishim_accumulate(ofishim_window *window, int rank, uint64_t offset,
                                  const void *source, size_t length, ofishim_type type,
                                  const void *scale, ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    const Request request{Verb::accumulate, number_in(type), scale};
    uint64_t address = offset;
    const Segment *segment = shortcut(window, rank, address, source, length);
    if (segment != nullptr && request.type < type_count && (length & (size_of(type) - 1)) == 0 &&
        unwrap(window)->engine().try_accumulate(*segment, request.action(), address, source,
                                                length)) [[likely]] {
        return OFISHIM_OK;
    }
    return contiguous(__func__, window, rank, offset, source, length, request, ticket);
}

ofishim_status ofishim_put_strided(ofishim_window *window, int rank, uint64_t offset,
                                   const void *source, size_t width, const ofishim_level *levels,
                                   size_t level_count, ofishim_ticket *ticket) noexcept
{
    return strided(__func__, window, rank, offset, source, width, levels, level_count, {Verb::put},
                   ticket);
}

ofishim_status ofishim_get_strided(ofishim_window *window, int rank, uint64_t offset,
                                   void *destination, size_t width, const ofishim_level *levels,
                                   size_t level_count, ofishim_ticket *ticket) noexcept
{
    return strided(__func__, window, rank, offset, destination, width, levels, level_count,
                   {Verb::get}, ticket);
}

ofishim_status ofishim_accumulate_strided(ofishim_window *window, int rank, uint64_t offset,
                                          const void *source, size_t width,
                                          const ofishim_level *levels, size_t level_count,
                                          ofishim_type type, const void *scale,
                                          ofishim_ticket *ticket) noexcept
{
    return strided(__func__, window, rank, offset, source, width, levels, level_count,
                   {Verb::accumulate, number_in(type), scale}, ticket);
}

ofishim_status ofishim_put_vector(ofishim_window *window, int rank, const ofishim_pieces *lists,
                                  size_t list_count, ofishim_ticket *ticket) noexcept
{
    return vector(__func__, window, rank, lists, list_count, {Verb::put}, ticket);
}

ofishim_status ofishim_get_vector(ofishim_window *window, int rank, const ofishim_pieces *lists,
                                  size_t list_count, ofishim_ticket *ticket) noexcept
{
    return vector(__func__, window, rank, lists, list_count, {Verb::get}, ticket);
}

ofishim_status ofishim_accumulate_vector(ofishim_window *window, int rank,
                                         const ofishim_pieces *lists, size_t list_count,
                                         ofishim_type type, const void *scale,
                                         ofishim_ticket *ticket) noexcept
{
    return vector(__func__, window, rank, lists, list_count,
                  {Verb::accumulate, number_in(type), scale}, ticket);
}

ofishim_status ofishim_fetch_add(ofishim_window *window, int rank, uint64_t offset,
                                 ofishim_type type, int64_t operand, void *previous,
                                 ofishim_ticket *ticket) noexcept
{
    return atomic(__func__, window, rank, offset, AtomicVerb::fetch_add, number_in(type), operand,
                  0, previous, ticket);
}

ofishim_status ofishim_swap(ofishim_window *window, int rank, uint64_t offset, ofishim_type type,
                            int64_t operand, void *previous, ofishim_ticket *ticket) noexcept
{
    return atomic(__func__, window, rank, offset, AtomicVerb::swap, number_in(type), operand, 0,
                  previous, ticket);
}

ofishim_status ofishim_compare_swap(ofishim_window *window, int rank, uint64_t offset,
                                    ofishim_type type, int64_t expected, int64_t operand,
                                    void *previous, ofishim_ticket *ticket) noexcept
{
    return atomic(__func__, window, rank, offset, AtomicVerb::compare_swap, number_in(type),
                  operand, expected, previous, ticket);
}

ofishim_status ofishim_wait(ofishim_context *context, ofishim_ticket ticket) noexcept
{
    return on(__func__, context, [&](Context &self) { self.engine().flusher().wait(ticket); });
}

ofishim_status ofishim_test(ofishim_context *context, ofishim_ticket ticket) noexcept
{
    return on(__func__, context, [&](Context &self) {
        return self.engine().flusher().test(ticket) ? OFISHIM_OK : OFISHIM_AGAIN;
    });
}

ofishim_status ofishim_wait_all(ofishim_context *context) noexcept
{
    return on(__func__, context, [](Context &self) { self.engine().flusher().wait_all(); });
}

ofishim_status ofishim_flush_peer(ofishim_context *context, int peer) noexcept
{
    return on(__func__, context,
              [&](Context &self) OFISHIM_INLINE { self.engine().flusher().flush_peer(peer); });
}

ofishim_status ofishim_flush_window(ofishim_window *window) noexcept
{
    return on(__func__, window, [](const TargetMap &space) { space.flush(); });
}

ofishim_status ofishim_flush_all(ofishim_context *context) noexcept
{
    return on(__func__, context, [](Context &self) { self.engine().flusher().flush_all(); });
}
