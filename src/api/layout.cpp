#include "api/one_sided.hpp"

using namespace ofishim;

namespace {

// The remote end of an operation that is not empty.
struct RemoteEnd {
    RemoteEnd(const TargetMap &space, int rank, uint64_t offset, const Layout &layout,
              const Action &action)
        : base(offset + static_cast<uint64_t>(layout.lowest())),
          segment(space.locate(rank, base, layout.extent(), action.verb))
    {
        base -= static_cast<uint64_t>(layout.lowest());
    }

    uint64_t base; // The owner's address of the layout's base.
    Segment segment;
};

void require_room(const Layout &destination, const char *name, size_t bytes)
{
    if (destination.bytes() >= bytes) return;
    fail(OFISHIM_ERR_ARGUMENT, "`%s` lists %zu bytes, too few for the %zu that go there", name,
         destination.bytes(), bytes);
}

// Checking a long list can take longer than moving its bytes.
bool is_same(const ofishim_layout *one, const ofishim_layout &other)
{
    return one != nullptr && one->runs == other.runs && one->run_count == other.run_count &&
           one->repeats == other.repeats && one->extent == other.extent;
}

// A null base is for layouts that list addresses, none of which can be in the first page.
LayoutCursor local_cursor(const Layout &layout, const void *base, const char *name)
{
    constexpr int64_t first_page = 4096;
    if (layout.lowest() < first_page) required(base, name);
    return {layout, base};
}

// The shortcut for a put or get on mapped memory, of which one side is a single block, or both are
// `alike`.
bool try_pack(Engine &engine, const RemoteEnd &target, const Action &action, const Layout &remote,
              const Layout &local, uint64_t buffer, bool alike)
{
    if (!action.copies() || remote.bytes() != local.bytes() ||
        (remote.rows() != 1 && local.rows() != 1 && !alike) || engine.devices().in_use() ||
        !engine.enter_shortcut(target.segment, action))
        return false;
    const uint64_t mapped =
        target.base + reinterpret_cast<uint64_t>(target.segment.local) - target.segment.base;
    if (alike) {
        const bool gets = action.verb == Verb::get;
        remote.mirror(engine.kernels().copy, gets ? mapped : buffer, gets ? buffer : mapped);
        return true;
    }
    const bool is_remote = local.rows() == 1; // The side that is spread out.
    const Layout &spread = is_remote ? remote : local;
    const uint64_t packed = is_remote ? buffer + static_cast<uint64_t>(local.lowest())
                                      : mapped + static_cast<uint64_t>(remote.lowest());
    const auto copy = is_remote == (action.verb == Verb::get) ? &Layout::pack : &Layout::unpack;
    (spread.*copy)(engine.kernels().copy, is_remote ? mapped : buffer, packed);
    return true;
}

ofishim_status transfer(const char *function, ofishim_window *window, int rank, uint64_t offset,
                        const ofishim_layout *remote_layout, const void *buffer,
                        const ofishim_layout *local_layout, const UncheckedAction &given,
                        ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(function, window, [&](const TargetMap &space) {
        const Action action = given.checked();
        const bool get = action.verb == Verb::get;
        const Layout remote(remote_layout, "remote", action.element());
        const bool alike = is_same(local_layout, *remote_layout);
        const Layout local = alike ? remote : Layout(local_layout, "local", action.element());
        const size_t bytes = (get ? remote : local).bytes();
        require_room(get ? local : remote, get ? "local" : "remote", bytes);
        if (bytes == 0) return space.require_rank(rank);
        const RemoteEnd target(space, rank, offset, remote, action);
        if (action.op == OFISHIM_OP_NONE) return;
        const LayoutCursor there(remote, target.base);
        const LayoutCursor here = local_cursor(local, buffer, name_of_buffer(action));
        Engine &engine = space.engine();
        if (try_pack(engine, target, action, remote, local, reinterpret_cast<uint64_t>(buffer),
                     alike))
            return;
        // On a device, or by the provider's atomics, each piece would be a transfer of its own.
        const bool is_cpu_work = !target.segment.on_device && !engine.devices().in_use() &&
                                 !engine.router().is_native(action);
        const bool is_mapped = target.segment.local != nullptr;
        size_t grain =
            is_cpu_work ? PiecewiseOperation::grain_for(remote, local, get && !is_mapped) : 0;
        if (!is_whole(grain, action.element())) grain = 0;
        const bool is_one_copy = action.copies() && local.rows() == 1 && remote.runs() > 1;
        const bool is_listed =
            is_cpu_work && !is_mapped && (grain != 0 || is_one_copy) && RunList::can_list(remote);
        if (grain != 0 && !is_listed) {
            const uint64_t lowest = target.base + static_cast<uint64_t>(remote.lowest());
            PiecewiseOperation pieces(target.segment, action, {there, here},
                                      {lowest, lowest + remote.extent() - grain}, grain, bytes);
            return engine.issue(pieces, ticket);
        }
        const LayoutWalk walk(bytes, there, here);
        LayoutOperation operation(target.segment, action, walk,
                                  std::max(remote.rows(), local.rows()));
        if (!is_listed) return engine.issue(operation, ticket);
        if (local.rows() == 1) grain = 0;
        ListedTransfer listed{{remote, target.base, bytes, std::max(grain, action.element())},
                              here,
                              grain,
                              bytes / std::max(remote.runs(), local.runs())};
        operation.listed = &listed;
        engine.issue(operation, ticket);
    });
}

} // namespace

ofishim_status ofishim_put_layout(ofishim_window *window, int rank, uint64_t offset,
                                  const ofishim_layout *remote, const void *source,
                                  const ofishim_layout *local, ofishim_ticket *ticket) noexcept
{
    return transfer(__func__, window, rank, offset, remote, source, local, {Verb::put}, ticket);
}

ofishim_status ofishim_get_layout(ofishim_window *window, int rank, uint64_t offset,
                                  const ofishim_layout *remote, void *destination,
                                  const ofishim_layout *local, ofishim_ticket *ticket) noexcept
{
    return transfer(__func__, window, rank, offset, remote, destination, local, {Verb::get},
                    ticket);
}

ofishim_status ofishim_accumulate_layout(ofishim_window *window, int rank, uint64_t offset,
                                         const ofishim_layout *remote, const void *source,
                                         const ofishim_layout *local, ofishim_type type,
                                         ofishim_op op, ofishim_ticket *ticket) noexcept
{
    return transfer(__func__, window, rank, offset, remote, source, local,
                    {Verb::accumulate, number_in(type), number_in(op)}, ticket);
}

ofishim_status ofishim_get_accumulate_layout(ofishim_window *window, int rank, uint64_t offset,
                                             const ofishim_layout *remote, const void *source,
                                             const ofishim_layout *source_layout, void *previous,
                                             const ofishim_layout *previous_layout,
                                             ofishim_type type, ofishim_op op,
                                             ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(__func__, window, [&](const TargetMap &space) {
        const Action action =
            UncheckedAction{Verb::get_accumulate, number_in(type), number_in(op)}.checked();
        const size_t element = size_of(action.type);
        const bool reads_only = action.op == OFISHIM_OP_NONE;
        const Layout elements(remote, "remote", element);
        const Layout results(previous_layout, "previous_layout", element);
        const Layout operands =
            reads_only ? results : Layout(source_layout, "source_layout", element);
        require_room(results, "previous_layout", elements.bytes());
        if (!reads_only && operands.bytes() != elements.bytes()) {
            fail(OFISHIM_ERR_ARGUMENT, "`source_layout` lists %zu bytes, and `remote` %zu",
                 operands.bytes(), elements.bytes());
        }
        if (elements.bytes() == 0) return space.require_rank(rank);
        const RemoteEnd target(space, rank, offset, elements, action);
        const LayoutCursor fetched = local_cursor(results, previous, "previous");
        const LayoutWalk walk(elements.bytes(), {elements, target.base},
                              reads_only ? fetched : local_cursor(operands, source, "source"),
                              fetched);
        LayoutOperation operation(target.segment, action, walk, elements.rows());
        space.engine().issue(operation, ticket);
    });
}
