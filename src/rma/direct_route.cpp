#include "rma/direct_route.hpp"

namespace ofishim::direct {
namespace {

void apply(Kernel kernel, const Action &action, const Places &remote, const Places &local,
           size_t width, size_t count)
{
    const bool get = action.verb == Verb::get;
    kernel(get ? local : remote, get ? remote : local, width, count, action.scale);
}

void apply(Kernel kernel, const Segment &segment, const Action &action, const Block &block)
{
    apply(kernel, action, Places::spaced(segment.mapped(block.remote), block.remote_stride),
          Places::spaced(block.local, block.local_stride), block.width, block.rows);
}

} // namespace

void transfer(const Kernels &kernels, const Segment &segment, const Action &action,
              const Block &block)
{
    const Kernel kernel = action.applier(kernels);
    if (action.verb != Verb::accumulate) {
        if (block.rows == 1)
            return copy_row(segment, action.verb, block.remote, block.local, block.width);
        return apply(kernel, segment, action, block);
    }
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        const Block slice = slicer.next(stripe_turn_bytes);
        const StripeLock lock(*segment.stripes, stripes_of(slice.remote, slice.remote_extent()));
        apply(kernel, segment, action, slice);
    }
}

void transfer(const Kernels &kernels, const Segment &segment, const Action &action,
              const PieceRun &run)
{
    if (run.width > stripe_turn_bytes) {
        for (size_t piece = 0; piece < run.count; ++piece) {
            transfer(kernels, segment, action, run.block(piece));
        }
        return;
    }
    const Kernel kernel = action.applier(kernels);
    Places mapped = run.remote;
    mapped.bias += segment.mapping_bias();
    if (action.verb != Verb::accumulate) {
        return apply(kernel, action, mapped, run.local, run.width, run.count);
    }
    const size_t turn = stripe_turn_bytes / run.width;
    for (size_t done = 0; done < run.count; done += turn) {
        const size_t count = std::min(turn, run.count - done);
        const StripeLock lock(*segment.stripes,
                              stripes_of(run.remote.from(done), count, run.width, run.bounds));
        apply(kernel, action, mapped.from(done), run.local.from(done), run.width, count);
    }
}

void fetch(const Kernels &kernels, const Segment &segment, const Action &action,
           const Block &operands, const Block &previous)
{
    const Kernel kernel = action.applier(kernels);
    for (Slicer sources(operands), results(previous); results.remaining() != 0;) {
        const Block result = results.next(stripe_turn_bytes);
        const StripeLock lock(*segment.stripes, stripes_of(result.remote, result.remote_extent()));
        apply(kernels.copy, segment, {Verb::get}, result);
        apply(kernel, segment, action, sources.next(stripe_turn_bytes));
    }
}

} // namespace ofishim::direct
