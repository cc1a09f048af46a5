#include "collective/team.hpp"

#include <algorithm>

namespace ofishim::collective {
namespace {

// Without shared memory, a segment only bounds what a leader may have to keep for a partner that is
// ahead.
constexpr size_t segment_by_messages = size_t{1} << 20;
// Up to this many bytes in all the slots of a node, reading them all beats a second meeting.
constexpr size_t most_read_whole = size_t{8} << 10;
constexpr size_t cache_line = 64;

void require_buffer(const void *buffer, size_t count, size_t unit, const char *name)
{
    if (count > PTRDIFF_MAX / unit) {
        fail(OFISHIM_ERR_ARGUMENT, "the length of `%s` is negative or too large: %zd", name,
             static_cast<ssize_t>(count));
    }
    if (buffer == nullptr && count != 0) fail(OFISHIM_ERR_ARGUMENT, "`%s` is null", name);
}

// `visit` gets an offset and a length. Nothing at all is one empty segment.
template <class Visit> void for_each_segment(size_t length, size_t longest, Visit &&visit)
{
    size_t offset = 0;
    do {
        const size_t part = std::min(longest, length - offset);
        visit(offset, part);
        offset += part;
    } while (offset < length);
}

void combine(Kernel reducer, wire::Bytes from, std::byte *to) noexcept
{
    reducer(Places::spaced(to, 0), Places::spaced(from.data(), 0), from.size(), 1, nullptr);
}

} // namespace

Team::Team(TeamServices &services, std::span<const int> peers, uint64_t tag, IdleHook idle)
    : services_(services), members_(services.dispatcher, peers, tag), waiter_(members_, idle),
      layout_(Layout::flat(members_.size(), members_.rank()))
{
    leaders_.emplace(members_, waiter_, layout_).list_partners(partners_);
}

template <class Body> void Team::run(const Call &call, Body &&body)
{
    OperationCounters::Sample sample(services_.counters, counted_as(call.kind));
    sample.add(call.bytes);
    try {
        waiter_.enter(call);
        body();
        waiter_.leave();
        members_.transport().progress().status().note_synchronisation();
    } catch (...) {
        waiter_.break_team(partners_);
        throw;
    }
}

void Team::connect()
{
    run({.kind = Kind::create}, [&] { form_nodes(); });
}

// Finds the members that share memory. Until then, each member is a node of its own.
void Team::form_nodes()
{
    const int rank = members_.rank();
    MemberInfo own{rank, 0, services_.dispatcher.new_serial(), {}};
    for (int other = members_.size() - 1; other >= 0; --other) {
        if (other == rank || !members_.peer(other).in_shared_memory) continue;
        own.label = std::min(other, rank);
        if (!host_group_)
            own.slots = host_group_.emplace(members_, waiter_, services_.slots).place();
    }
    const auto size = static_cast<size_t>(members_.size());
    std::vector<MemberInfo> infos(size);
    infos[static_cast<size_t>(rank)] = own;
    gather_between_nodes(std::as_writable_bytes(std::span(infos)), sizeof own);

    std::vector<int> labels(size);
    std::ranges::transform(infos, labels.begin(), &MemberInfo::label);
    const Layout proposed(labels, rank);
    if (!proposed.is_flat()) {
        std::vector<uint8_t> mapped(size);
        mapped[static_cast<size_t>(rank)] =
            host_group_ && std::ranges::all_of(proposed.local_members(), [&](int member) {
                return host_group_->add(services_.local_ranks, member,
                                        infos[static_cast<size_t>(member)].slots);
            });
        gather_between_nodes(std::as_writable_bytes(std::span(mapped)), 1);
        // If any member of a node cannot map the others' slots, each becomes a node of its own.
        std::vector<bool> apart(proposed.node_count());
        for (size_t member = 0; member < size; ++member) {
            if (mapped[member] == 0) apart[proposed.node_of(static_cast<int>(member))] = true;
        }
        for (int member = 0; member < members_.size(); ++member) {
            const size_t node = proposed.node_of(member);
            labels[static_cast<size_t>(member)] = apart[node] ? member : proposed.leader(node);
        }
    }
    waiter_.leave();
    members_.take_serial(infos.front().serial);
    use(Layout(labels, rank));
}

void Team::use(Layout layout)
{
    layout_ = std::move(layout);
    leaders_.emplace(members_, waiter_, layout_);
    const std::span<const int> local_members = layout_.local_members();
    if (local_members.size() > 1) {
        host_group_->open();
    } else if (host_group_) {
        host_group_->discard();
        host_group_.reset();
    }
    if (local_members.front() == members_.rank()) leaders_->list_partners(partners_);
    partners_.insert(partners_.end(), local_members.begin(), local_members.end());
    std::erase(partners_, members_.rank());
    std::ranges::sort(partners_);
    partners_.erase(std::unique(partners_.begin(), partners_.end()), partners_.end());
}

size_t Team::segment_size() const noexcept
{
    return layout_.is_flat() ? segment_by_messages : HostGroup::capacity;
}

// The node meets. If there are other nodes, its leader meanwhile runs `between` with them.
template <class Between> void Team::meet(Between &&between)
{
    if (!spans_nodes()) return host_group_ ? host_group_->meet() : void();
    if (host_group_) return host_group_->meet_through_leader(between);
    between();
}

Peer *Team::first_partner() const noexcept
{
    const bool leads = spans_nodes() && layout_.local_members().front() == members_.rank();
    return leads ? &members_.peer(leaders_->first_partner()) : nullptr;
}

void Team::barrier(const std::function<void()> &flush)
{
    run({}, [&] {
        if (host_group_) host_group_->begin_round();
        meet([&] { leaders_->barrier(flush); });
    });
}

void Team::broadcast(void *buffer, size_t length, int root)
{
    run({.bytes = length, .root = root, .kind = Kind::broadcast}, [&] {
        require_buffer(buffer, length, 1, "buffer");
        if (root < 0 || root >= members_.size()) {
            fail(OFISHIM_ERR_ARGUMENT, "the root %d is not in a team of %d", root, members_.size());
        }
        const Span data(static_cast<std::byte *>(buffer), length);
        for_each_segment(length, segment_size(), [&](size_t offset, size_t part) {
            broadcast_segment(data.subspan(offset, part), root);
        });
    });
}

void Team::broadcast_segment(Span data, int root)
{
    const size_t root_node = layout_.node_of(root);
    if (!host_group_) return meet([&] { leaders_->broadcast(data, root_node); });
    const std::span<const int> local_members = layout_.local_members();
    const auto holder = root_node == layout_.own_node()
                            ? static_cast<size_t>(std::ranges::lower_bound(local_members, root) -
                                                  local_members.begin())
                            : 0;
    host_group_->begin_round();
    const Span shared = host_group_->data(holder, data.size());
    if (root == members_.rank()) copy_bytes(data, shared.data());
    meet([&] { leaders_->broadcast(shared, root_node); });
    if (root != members_.rank()) copy_bytes(shared, data.data());
}

void Team::reduce(const void *source, void *result, size_t count, unsigned type, unsigned op)
{
    const bool known = type < type_count && op < op_count;
    const size_t element = known ? size_of(static_cast<ofishim_type>(type)) : 1;
    const Call call{.bytes = count * element,
                    .kind = Kind::reduce,
                    .type = static_cast<uint8_t>(type),
                    .op = static_cast<uint8_t>(op)};
    run(call, [&] {
        require_applies(op, type);
        if (op == OFISHIM_OP_REPLACE || op == OFISHIM_OP_NONE)
            fail(OFISHIM_ERR_ARGUMENT, "%s is no reduction", name_of(static_cast<ofishim_op>(op)));
        if (const auto given = static_cast<ofishim_type>(type); is_pair(given))
            fail(OFISHIM_ERR_ARGUMENT, "%s cannot be reduced", name_of(given));
        require_buffer(source, count, element, "source");
        const Kernel reducer =
            services_.kernels.reducer(static_cast<ofishim_op>(op), static_cast<ofishim_type>(type));
        for_each_segment(call.bytes, segment_size(), [&](size_t offset, size_t part) {
            const wire::Bytes from(static_cast<const std::byte *>(source) + offset, part);
            std::byte *to = result == nullptr ? nullptr : static_cast<std::byte *>(result) + offset;
            if (!host_group_) return reduce_alone(from, to, reducer);
            host_group_->begin_round();
            if (part * host_group_->size() <= most_read_whole)
                return reduce_short(from, to, reducer);
            reduce_in_slices(from, to, reducer);
        });
    });
}

void Team::reduce_alone(wire::Bytes source, std::byte *result, Kernel reducer)
{
    std::vector<std::byte> unwanted(result == nullptr ? source.size() : 0);
    const Span sum(result == nullptr ? unwanted.data() : result, source.size());
    copy_bytes(source, sum.data());
    meet([&] { leaders_->reduce(sum, reducer); });
}

// Every member that adds up the slots does so in the same order, and so gets the same bits.
void Team::reduce_short(wire::Bytes source, std::byte *result, Kernel reducer)
{
    const size_t bytes = source.size();
    const auto add_others = [&](std::byte *sum) {
        for (size_t member = 1; member < host_group_->size(); ++member)
            combine(reducer, host_group_->data(member, bytes), sum);
    };
    const Span first = host_group_->data(0, bytes);
    copy_bytes(source, host_group_->data(host_group_->own(), bytes).data());
    if (!spans_nodes() && host_group_->meets_without_leader()) {
        host_group_->meet();
        if (result == nullptr) return;
        copy_bytes(first, result);
        return add_others(result);
    }
    host_group_->meet_through_leader([&] {
        add_others(first.data());
        if (spans_nodes()) leaders_->reduce(first, reducer);
    });
    if (result != nullptr) copy_bytes(first, result);
}

// Each member adds up one slice, into the leader's slot.
void Team::reduce_in_slices(wire::Bytes source, std::byte *result, Kernel reducer)
{
    const size_t bytes = source.size();
    const size_t own = host_group_->own();
    const size_t width = (bytes / host_group_->size() / cache_line + 1) * cache_line;
    const size_t start = std::min(own * width, bytes);
    const size_t end = std::min(start + width, bytes);
    const Span sum = host_group_->data(0, bytes);
    const Span slot = host_group_->data(own, bytes);
    if (own == 0) {
        copy_bytes(source, slot.data());
    } else {
        copy_bytes(source.first(start), slot.data());
        copy_bytes(source.subspan(end), slot.data() + end);
    }
    host_group_->meet();
    for (size_t member = 1; member < host_group_->size(); ++member) {
        const wire::Bytes operand = member == own ? source : host_group_->data(member, bytes);
        combine(reducer, operand.first(end).subspan(start), sum.data() + start);
    }
    meet([&] { leaders_->reduce(sum, reducer); });
    if (result != nullptr) copy_bytes(sum, result);
}

void Team::allgather(const void *mine, void *all, size_t length)
{
    run({.bytes = length, .kind = Kind::allgather}, [&] {
        require_buffer(mine, length, 1, "mine");
        require_buffer(all, length, static_cast<size_t>(members_.size()), "all");
        gather(mine, all, length);
    });
}

void Team::gather(const void *mine, void *all, size_t length)
{
    const Span whole(static_cast<std::byte *>(all), length * static_cast<size_t>(members_.size()));
    const auto place_of = [&](int rank) {
        return whole.data() + static_cast<size_t>(rank) * length;
    };
    const wire::Bytes own(static_cast<const std::byte *>(mine), length);
    if (!host_group_) {
        copy_bytes(own, place_of(members_.rank()));
        return gather_between_nodes(whole, length);
    }
    const bool leads = host_group_->own() == 0;
    for_each_segment(length, HostGroup::capacity, [&](size_t offset, size_t part) {
        host_group_->begin_round();
        copy_bytes(own.subspan(offset, part), host_group_->data(host_group_->own(), part).data());
        host_group_->meet();
        if (spans_nodes() && !leads) return;
        size_t member = 0;
        for (const int rank : layout_.local_members())
            copy_bytes(host_group_->data(member++, part), place_of(rank) + offset);
    });
    if (!spans_nodes()) return;

    if (leads) gather_between_nodes(whole, length);
    for_each_segment(whole.size(), HostGroup::capacity, [&](size_t offset, size_t part) {
        host_group_->begin_round();
        const Span shared = host_group_->data(0, part);
        host_group_->meet_through_leader(
            [&] { copy_bytes(whole.subspan(offset, part), shared.data()); });
        if (!leads) copy_bytes(shared, whole.data() + offset);
    });
}

// For a leader, whose node's places in `all` are filled.
void Team::gather_between_nodes(Span all, size_t length)
{
    if (!spans_nodes()) return;
    if (layout_.is_in_rank_order()) return leaders_->allgather(all, length);
    std::vector<std::byte> by_node(all.size());
    const auto of_rank = [&](int rank) {
        return all.subspan(static_cast<size_t>(rank) * length, length);
    };
    size_t place = layout_.start(layout_.own_node());
    for (const int rank : layout_.local_members())
        copy_bytes(of_rank(rank), by_node.data() + length * place++);
    leaders_->allgather(by_node, length);
    place = 0;
    for (const int rank : layout_.order())
        copy_bytes({by_node.data() + length * place++, length}, of_rank(rank).data());
}

} // namespace ofishim::collective
