#include "collective/hypercube.hpp"

#include "base/scope.hpp"

#include <bit>

namespace ofishim::collective {
namespace {

// Up to here, the steps that halving adds cost more than the bytes that it saves.
constexpr size_t longest_whole = size_t{32} << 10;
constexpr size_t largest_element = 16;

constexpr size_t whole_elements(size_t bytes)
{
    return bytes / largest_element * largest_element;
}

} // namespace

Hypercube::Hypercube(const Members &members, Waiter &waiter, const Layout &layout) noexcept
    : members_(members), waiter_(waiter), layout_(layout),
      corners_(std::bit_floor(layout.node_count())), doubled_(layout.node_count() - corners_),
      corner_(corner_of(layout.own_node())), is_second_(layout.own_node() != first_node(corner_))
{
    if (corner_ < doubled_) paired_ = layout.leader(layout.own_node() ^ 1);
}

size_t Hypercube::first_node(size_t corner) const noexcept
{
    return corner + std::min(corner, doubled_);
}

size_t Hypercube::corner_of(size_t node) const noexcept
{
    return node < 2 * doubled_ ? node / 2 : node - doubled_;
}

int Hypercube::across(size_t bit) const noexcept
{
    return layout_.leader(first_node(corner_ ^ bit));
}

std::pair<Span, Span> Hypercube::own_and_other_half(Span data, size_t bit) const noexcept
{
    const Span low = data.first(whole_elements(data.size() / 2));
    const Span high = data.subspan(low.size());
    return (corner_ & bit) == 0 ? std::pair(low, high) : std::pair(high, low);
}

void Hypercube::list_partners(std::vector<int> &partners) const
{
    if (paired_ >= 0) partners.push_back(paired_);
    for (size_t bit = 1; bit < corners_ && !is_second_; bit *= 2) partners.push_back(across(bit));
}

int Hypercube::first_partner() const noexcept
{
    return is_second_ ? paired_ : across(1);
}

void Hypercube::barrier(const std::function<void()> &after_first)
{
    {
        ProgressLock lock(members_.transport().progress());
        if (paired_ >= 0 && !is_second_) exchange(lock, paired_, std::nullopt, Span{});
        wants_ack_ = after_first != nullptr;
        exchange(lock, first_partner(), Span{}, Span{});
        if (!after_first) return finish_barrier(lock);
    }
    after_first();
    ProgressLock lock(members_.transport().progress());
    finish_barrier(lock);
}

void Hypercube::finish_barrier(ProgressLock &lock)
{
    if (is_second_) return;
    for (size_t bit = 2; bit < corners_; bit *= 2) exchange(lock, across(bit), Span{}, Span{});
    if (paired_ >= 0) exchange(lock, paired_, Span{}, std::nullopt);
}

void Hypercube::broadcast(Span data, size_t root_node)
{
    ProgressLock lock(members_.transport().progress());
    const bool second_is_root = paired_ >= 0 && root_node == first_node(corner_) + 1;
    const Span inward = second_is_root ? data : Span{};
    const Span outward = second_is_root ? Span{} : data;
    if (is_second_) return exchange(lock, paired_, inward, outward);
    if (paired_ >= 0) exchange(lock, paired_, std::nullopt, inward);
    spread(lock, data, corner_of(root_node), 1);
    if (paired_ >= 0) exchange(lock, paired_, outward, std::nullopt);
}

// The corners that differ from the root only below `bit` have `data` already. The others exchange
// empty messages meanwhile, which makes the call a barrier.
void Hypercube::spread(ProgressLock &lock, Span data, size_t root, size_t bit)
{
    if (bit >= corners_) return;
    const bool gives = (corner_ ^ root) < bit;
    const bool takes = !gives && (corner_ ^ root) < 2 * bit;
    if (data.size() <= longest_whole || 2 * bit == corners_) {
        exchange(lock, across(bit), gives ? data : Span{}, takes ? data : Span{});
        return spread(lock, data, root, 2 * bit);
    }
    const auto [own, other] = own_and_other_half(data, bit);
    exchange(lock, across(bit), gives ? other : Span{}, takes ? own : Span{});
    spread(lock, own, root, 2 * bit);
    exchange(lock, across(bit), takes ? Span{} : own, gives ? Span{} : other);
}

void Hypercube::reduce(Span data, Kernel reducer)
{
    scratch_.resize(std::max(scratch_.size(), std::min(data.size(), longest_whole)));
    ProgressLock lock(members_.transport().progress());
    if (is_second_) {
        exchange(lock, paired_, data, std::nullopt);
        return exchange(lock, paired_, std::nullopt, data);
    }
    if (paired_ >= 0) exchange(lock, paired_, std::nullopt, data, reducer);
    combine(lock, data, reducer, 1);
    if (paired_ >= 0) exchange(lock, paired_, data, std::nullopt);
}

void Hypercube::combine(ProgressLock &lock, Span data, Kernel reducer, size_t bit)
{
    if (bit >= corners_) return;
    if (data.size() > longest_whole) {
        const auto [own, other] = own_and_other_half(data, bit);
        exchange(lock, across(bit), other, own, reducer);
        combine(lock, own, reducer, 2 * bit);
        return exchange(lock, across(bit), own, other);
    }
    // Both ends put the lower corner's operand first, or NaNs and zeros could come out differently.
    const Span theirs(scratch_.data(), data.size());
    exchange(lock, across(bit), data, theirs);
    const bool lower = (corner_ & bit) == 0;
    reducer(Places::spaced((lower ? data : theirs).data(), 0),
            Places::spaced((lower ? theirs : data).data(), 0), data.size(), 1, nullptr);
    if (!lower) copy_bytes(theirs, data.data());
    combine(lock, data, reducer, 2 * bit);
}

void Hypercube::allgather(Span all, size_t length)
{
    const auto of_nodes = [&](size_t first, size_t end) {
        return all.first(layout_.start(end) * length).subspan(layout_.start(first) * length);
    };
    // Of the `count` corners, aligned, that `corner` is among.
    const auto of_corners = [&](size_t corner, size_t count) {
        const size_t first = corner / count * count;
        return of_nodes(first_node(first), first_node(first + count));
    };
    ProgressLock lock(members_.transport().progress());
    if (paired_ >= 0) {
        const size_t second = first_node(corner_) + 1;
        if (is_second_) {
            exchange(lock, paired_, of_nodes(second, second + 1), std::nullopt);
            return exchange(lock, paired_, std::nullopt, all);
        }
        exchange(lock, paired_, std::nullopt, of_nodes(second, second + 1));
    }
    for (size_t bit = 1; bit < corners_; bit *= 2)
        exchange(lock, across(bit), of_corners(corner_, bit), of_corners(corner_ ^ bit, bit));
    if (paired_ >= 0) exchange(lock, paired_, all, std::nullopt);
}

// An empty Span is a message too. Both may be reused once this returns.
void Hypercube::exchange(ProgressLock &lock, int rank, std::optional<Span> out,
                         std::optional<Span> in, Kernel reducer)
{
    ReceiveQueue &queue = members_.source(rank).queue;
    Receive receive{waiter_.call(), in.value_or(Span{}), reducer, !in};
    const ScopeExit cancel([&queue] { queue.cancel(); });
    if (in) queue.post(receive);
    if (out) send(lock, rank, *out);
    waiter_.wait(lock, rank, [&] { return receive.done; });
    if (receive.other_call) waiter_.fail_mismatch(rank, *receive.other_call);

    // With no thread to post it later, its receiver would wait for our next call.
    const Peer &peer = members_.peer(rank);
    const Sender &sender = members_.transport().sender();
    const auto is_posted = [&]() LOCKED { return !sender.has_unposted(peer); };
    waiter_.wait(lock, rank, is_posted, true);
    const auto is_sent = [&]() LOCKED { return members_.dispatcher().zero_copy_sends(peer) == 0; };
    waiter_.wait(lock, rank, is_sent);
}

void Hypercube::send(ProgressLock &lock, int rank, Span data)
{
    Dispatcher &dispatcher = members_.dispatcher();
    Sender &sender = members_.transport().sender();
    Peer &peer = members_.peer(rank);
    // Records of equal length, since a short last one would cost as much as a long one.
    const size_t most = whole_elements(sender.batch_capacity().records - sizeof(DataRecord));
    size_t records = std::max<size_t>((data.size() + most - 1) / most, 1);
    lock.begin_polling();
    for (; records != 0; --records) {
        const size_t share = whole_elements((data.size() - 1) / records + largest_element);
        const Span piece = data.first(records == 1 ? data.size() : share);
        data = data.subspan(piece.size());
        Message *batch = nullptr;
        waiter_.wait(lock, rank, [&]() LOCKED {
            batch = sender.try_batch(peer, {sizeof(DataRecord) + piece.size()});
            return batch != nullptr;
        });
        const bool zero_copy = sender.suits_zero_copy(piece.size()) && !batch->has_zero_copy();
        std::byte *place = batch->add(DataRecord{
            head_of<DataRecord>(RecordKind::data, members_.id(), zero_copy ? 0 : piece.size()),
            waiter_.call()});
        if (zero_copy) {
            batch->add_zero_copy(piece, 0);
            ++dispatcher.zero_copy_sends(peer);
        } else {
            copy_bytes(piece, place);
        }
        const bool closing = dispatcher.is_closing() && !peer.in_shared_memory;
        if (closing) dispatcher.note_sent_while_closing(peer);
        sender.send(peer, std::exchange(wants_ack_, false) || closing);
    }
}

} // namespace ofishim::collective
