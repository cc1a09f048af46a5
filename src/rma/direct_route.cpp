#include "rma/direct_route.hpp"

namespace ofishim {
namespace {

void run_kernel(Kernel kernel, const Action &action, const Places &remote, const Places &local,
                size_t width, size_t count)
{
    const bool get = action.verb == Verb::get;
    kernel(get ? local : remote, get ? remote : local, width, count, action.scale);
}

[[gnu::always_inline]] inline void apply_spaced(const Kernels &kernels, const Segment &segment,
                                                const Action &action, const Block &block)
{
    run_kernel(action.applier(kernels), action,
               Places::spaced(segment.mapped(block.remote), block.remote_stride),
               block.local_places(), block.width, block.rows);
}

[[gnu::noinline]] void accumulate_spaced(const Kernels &kernels, const Segment &segment,
                                         const Action &action, const Block &block)
{
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        const Block slice = slicer.next(stripe_turn_bytes);
        const StripeLock lock(*segment.stripes, stripes_of(slice.remote, slice.remote_extent()));
        if (action.verb == Verb::atomic)
            return direct::update_row(kernels, segment.mapped(slice.remote), action, slice);
        if (action.fetches()) apply_spaced(kernels, segment, {Verb::get}, slice.results());
        apply_spaced(kernels, segment, action, slice);
    }
}

[[gnu::noinline]] void transfer_listed(const Kernels &kernels, const Segment &segment,
                                       const Action &action, const Block &block)
{
    if (block.width > stripe_turn_bytes) {
        for (size_t row = 0; row < block.rows; ++row)
            direct::transfer(kernels, segment, action, block.row(row));
        return;
    }
    const auto &[local, remote, bounds] = *block.list;
    const Kernel kernel = action.applier(kernels);
    Places mapped = remote;
    mapped.bias += reinterpret_cast<uint64_t>(segment.local) - segment.base;
    if (action.copies()) return run_kernel(kernel, action, mapped, local, block.width, block.rows);
    const size_t turn = stripe_turn_bytes / block.width;
    for (size_t done = 0; done < block.rows; done += turn) {
        const size_t count = std::min(turn, block.rows - done);
        const StripeLock lock(*segment.stripes,
                              stripes_of(remote.from(done), count, block.width, bounds));
        run_kernel(kernel, action, mapped.from(done), local.from(done), block.width, count);
    }
}

} // namespace

void direct::transfer(const Kernels &kernels, const Segment &segment, const Action &action,
                      const Block &block)
{
    if (block.list != nullptr) return transfer_listed(kernels, segment, action, block);
    // A long accumulate takes its stripe in turns, so that others get theirs.
    if (block.rows == 1 && (action.copies() || block.width <= stripe_turn_bytes) &&
        try_row(kernels, segment, action, block))
        return;
    if (action.copies()) return apply_spaced(kernels, segment, action, block);
    accumulate_spaced(kernels, segment, action, block);
}

RouteKind DirectRoute::start(Operation &operation, Submission * /*submission*/)
{
    do direct::transfer(kernels_, *operation.segment, operation.action, operation.block);
    while (operation.next_block());
    return RouteKind::shared_memory;
}

} // namespace ofishim
