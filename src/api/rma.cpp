#include "api/one_sided.hpp"

using namespace ofishim;

namespace {

ofishim_status strided(const char *function, ofishim_window *window, int rank, uint64_t place,
                       const void *local, size_t width, const ofishim_level *levels,
                       size_t level_count, const UncheckedAction &given,
                       ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(function, window, [&](const TargetMap &space) {
        const Action action = given.checked();
        const Shape shape(width, levels, level_count);
        if (shape.bytes() == 0) return space.require_rank(rank);
        const Segment segment = space.locate(rank, place, shape.remote_extent(), action.verb);
        require_whole_elements(width, action.element());
        Block block = shape.first_block(required(local, name_of_buffer(action)), place);
        Engine &engine = space.engine();
        // Each further block could lie in another kind of memory.
        if (engine.enter_shortcut(segment, action) &&
            (block.bytes() == shape.bytes() ? engine.devices().are_host_memory(local)
                                            : !engine.devices().in_use())) {
            Shape::Position position{};
            do direct::transfer(engine.kernels(), segment, action, block);
            while (shape.advance(block, position));
            return;
        }
        StridedOperation operation(segment, action, block, shape);
        engine.issue(operation, ticket);
    });
}

ofishim_status vector(const char *function, ofishim_window *window, int rank,
                      const ofishim_pieces *lists, size_t list_count, const UncheckedAction &given,
                      ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(function, window, [&](const TargetMap &space) {
        const Action action = given.checked();
        if (list_count > PTRDIFF_MAX / sizeof *lists) {
            fail(OFISHIM_ERR_ARGUMENT, "the count of lists is negative: %zd",
                 static_cast<ssize_t>(list_count));
        }
        if (list_count != 0) required(lists, "lists");
        VectorOperation operation(space, rank, action, {lists, list_count});
        if (operation.bytes != 0) space.engine().issue(operation, ticket);
    });
}

} // namespace

int ofishim_op_applies(ofishim_op op, ofishim_type type) noexcept
{
    return number_in(op) < op_count && number_in(type) < type_count && applies(op, type) ? 1 : 0;
}

ofishim_status ofishim_put(ofishim_window *window, int rank, uint64_t offset, const void *source,
                           size_t length, ofishim_ticket *ticket) noexcept
{
    return RowCall<Verb::put>{window, rank, offset, source, length}.run(__func__, ticket);
}

ofishim_status ofishim_get(ofishim_window *window, int rank, uint64_t offset, void *destination,
                           size_t length, ofishim_ticket *ticket) noexcept
{
    return RowCall<Verb::get>{window, rank, offset, destination, length}.run(__func__, ticket);
}

ofishim_status ofishim_accumulate(ofishim_window *window, int rank, uint64_t offset,
                                  const void *source, size_t length, ofishim_type type,
                                  const void *scale, ofishim_ticket *ticket) noexcept
{
    const RowCall<Verb::accumulate> call{window,          rank,           offset, source, length,
                                         number_in(type), OFISHIM_OP_SUM, scale};
    return call.run(__func__, ticket);
}

ofishim_status ofishim_accumulate_op(ofishim_window *window, int rank, uint64_t offset,
                                     const void *source, size_t length, ofishim_type type,
                                     ofishim_op op, ofishim_ticket *ticket) noexcept
{
    const RowCall<Verb::accumulate> call{window,          rank,         offset, source, length,
                                         number_in(type), number_in(op)};
    return call.run(__func__, ticket);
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
                   {Verb::accumulate, number_in(type), OFISHIM_OP_SUM, scale}, ticket);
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
                  {Verb::accumulate, number_in(type), OFISHIM_OP_SUM, scale}, ticket);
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
    return on(__func__, context,
              [](Context &self) { self.engine().flusher().wait_for(nullptr, nullptr); });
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
