#include "transport/receiver.hpp"

#include "transport/transport.hpp"

namespace ofishim {

Receiver::Receiver(Transport &transport)
    : transport_(transport), states_(transport.peers()), backlog_(transport.peers()),
      hold_(transport)
{
}

Notices &Receiver::notices() noexcept
{
    const ShmEndpoint *shm = transport_.shm_endpoint();
    return shm != nullptr ? shm->own_notices() : unshared_notices_;
}

bool Receiver::is_connected(const Peer &peer) const noexcept
{
    return states_[peer].applied != 0 || transport_.sender().stream(peer).acknowledged != 0;
}

void Receiver::acknowledge_in(wire::Header &header, const Peer &peer) const noexcept
{
    const State &state = states_[peer];
    header.applied = state.applied;
    header.refused = state.refused;
    if (hold_.is_stopping(peer)) header.flags |= wire::is_holding;
}

size_t Receiver::take_refusals(const Peer &peer, std::span<std::byte> room) noexcept
{
    std::vector<wire::Refusal> &refusals = states_[peer].refusals;
    size_t used = 0;
    for (; !refusals.empty() && room.size() - used >= sizeof(wire::Refusal); refusals.pop_back()) {
        std::memcpy(&room[used], &refusals.back(), sizeof(wire::Refusal));
        used += sizeof(wire::Refusal);
    }
    return used;
}

uint64_t Receiver::credit_of(const Peer &peer) const noexcept
{
    const uint64_t applied = states_[peer].applied;
    return std::max(applied + transport_.credit(), hold_.credit_end(peer)) - applied;
}

void Receiver::retry() noexcept
{
    backlog_.sweep([this](Peer &peer) LOCKED {
        apply_deferred(peer);
        const State &state = states_[peer];
        return state.deferred.contains(state.applied) && hold_.is_due(peer);
    });
}

void Receiver::drop(const char *why) noexcept
{
    ++transport_.counters().messages_dropped;
    transport_.options().log(OFISHIM_LOG_DEBUG, "dropped a message: %s", why);
}

void Receiver::receive(wire::Bytes message) noexcept
{
    wire::Bytes rest = message;
    wire::Header header{};
    if (!wire::take(rest, header) || header.version != wire::version) return drop("it is not ours");
    if (header.to != transport_.peers().self().address.token) {
        if (Rails *rails = transport_.rails(); rails == nullptr || !rails->relay(header, message))
            drop("it is meant for another job");
        return;
    }
    Peer *peer = sender_of(header, rest);
    if (peer == nullptr || peer->failed()) return drop("its sender is not a peer");

    Sender &sender = transport_.sender();
    const bool is_reply = (header.flags & wire::is_reply) != 0;
    if (transport_.links(*peer).stream != nullptr && !is_reply) follow_rail(*peer, header);
    const uint64_t applied = states_[*peer].applied;
    if (!is_reply && (header.position - applied > credit_of(*peer) ||
                      header.reply_bytes > sender.batch_capacity().reply)) {
        return drop("it is a repeat, or beyond its sender's credit");
    }
    if (!peer->in_shared_memory &&
        (is_reply ? transport_.links(*peer).rail : transport_.links(*peer).reply_rail) == nullptr &&
        (!is_connected(*peer) || (header.flags & wire::leaves_rail) != 0))
        transport_.endpoint()->note_first_contact();
    if (!sender.take_ack(*peer, header)) return drop("it acknowledges what was never sent");
    const bool is_from_rail = (header.flags & wire::is_from_rail) != 0;
    is_from_rail ? transport_.liveness().heard_from_rail(*peer)
                 : transport_.liveness().heard_from(*peer);

    if (is_from_rail && (header.flags & wire::disconnects) != 0)
        return transport_.fail_peer(*peer, OFISHIM_ERR_PEER, "has died or closed its context");
    if (is_reply) return sender.take_reply(*peer, header.position, rest);
    if ((header.flags & wire::has_fence) != 0) {
        wire::Fence fence;
        if (!wire::take(rest, fence)) return drop("it lacks its fence");
        if (fence.name == 0) hold_.bound(*peer, header.position, fence.bound);
    }
    if (header.position != applied || !try_apply(*peer, message))
        return defer(*peer, header, message);
    apply_deferred(*peer);
}

inline void Receiver::count_applied(const Peer &peer, size_t bytes) noexcept
{
    State &state = states_[peer];
    state.applied += wire::weight(bytes);
    ++transport_.counters().batches_applied;
    // A short batch has no room for a count of refusals.
    if (Bypass *bypass = peer.bypass.load(std::memory_order_relaxed))
        bypass->applied.store(state.refused == 0 ? state.applied : 0, std::memory_order_relaxed);
}

void Receiver::receive_from_ring(wire::Bytes message) noexcept
{
    wire::Bytes records = message;
    wire::ShortHeader head{};
    if (!wire::take(records, head) || head.acknowledges > 1) return receive(message);
    if (latest_ == nullptr || latest_->address.token != head.from)
        latest_ = transport_.peers().find(head.from);
    if (latest_ == nullptr || latest_->failed()) return drop("its sender is not a peer");
    Peer &peer = *latest_;
    State &state = states_[peer];
    Sender &sender = transport_.sender();
    wire::Header header{};
    header.position = wire::widen(head.position, state.applied);
    if (head.acknowledges != 0)
        header.applied = wire::widen(head.applied, sender.rough_position(peer));
    if (header.position != state.applied || !state.deferred.empty())
        return receive_in_full(peer, header, records);
    if (!sender.take_ack(peer, header)) return drop("it acknowledges what was never sent");
    transport_.liveness().heard_from(peer);
    Reply none({});
    apply_records(peer, records, none);
    count_applied(peer, sizeof(wire::Header) + records.size());
    if (!state.refusals.empty()) sender.send_ack(peer);
}

// A short batch that must wait for its turn is kept like any other.
void Receiver::receive_in_full(Peer &peer, wire::Header header, wire::Bytes records) noexcept
try {
    header.to = transport_.peers().self().address.token;
    header.from = peer.address.token;
    header.version = wire::version;
    std::vector<std::byte> whole(sizeof header + records.size());
    std::memcpy(whole.data(), &header, sizeof header);
    std::ranges::copy(records, whole.begin() + sizeof header);
    receive(whole);
} catch (const std::bad_alloc &) {
    transport_.fail_peer(peer, OFISHIM_ERR_MEMORY, "sent a batch that there was no memory to keep");
}

// Catches up with what the peer's rail has applied in our place.
void Receiver::follow_rail(Peer &peer, const wire::Header &header) noexcept
{
    State &state = states_[peer];
    const RailStream &shared = *transport_.links(peer).stream;
    if (const uint64_t applied = shared.applied.load(std::memory_order_acquire);
        applied > state.applied) {
        state.applied = applied;
        state.refused = shared.refused.load(std::memory_order_relaxed);
    }
    if ((header.flags & wire::leaves_rail) == 0) return;
    transport_.links(peer).keep_rail_from_serving();
    transport_.links(peer).stream = nullptr;
    transport_.links(peer).reply_rail = nullptr;
    state.applied = std::max(state.applied, header.position);
}

Peer *Receiver::sender_of(const wire::Header &header, wire::Bytes &rest) noexcept
{
    Peer *peer = transport_.peers().find(header.from);
    if ((header.flags & wire::has_address) == 0) return peer;
    ofishim_address encoded;
    if (!wire::take(rest, encoded)) return nullptr;
    if (peer != nullptr || !transport_.options().open_membership) return peer;
    try {
        Address address = decode(encoded);
        return address.token == header.from ? &transport_.add_peer(std::move(address)) : nullptr;
    } catch (const std::exception &) {
        return nullptr;
    }
}

// False, having done nothing, if it is held, or there is no buffer for the reply yet.
bool Receiver::try_apply(Peer &peer, wire::Bytes message) noexcept
{
    wire::Bytes records = message;
    wire::Header header{};
    (void)wire::take(records, header);
    if ((header.flags & wire::has_address) != 0) records = records.subspan(sizeof(ofishim_address));
    if (wire::Fence fence; (header.flags & wire::has_fence) != 0 && wire::take(records, fence) &&
                           hold_.stops(peer, header.position, fence))
        return false;

    Sender &sender = transport_.sender();
    Message *buffer = nullptr;
    std::span<std::byte> room;
    if (header.reply_bytes != 0) {
        buffer = sender.try_reply_buffer(peer);
        if (buffer == nullptr) return false;
        room = {buffer->buffer.data() + sizeof header, header.reply_bytes};
    }
    Reply reply(room);
    apply_records(peer, records, reply);
    if (!peer.in_shared_memory) reply.settle(); // A provider would read borrowed bytes later.
    State &state = states_[peer];
    count_applied(peer, message.size());
    if (RailStream *shared = transport_.links(peer).stream; shared != nullptr && !peer.failed()) {
        shared->refused.store(state.refused, std::memory_order_relaxed);
        shared->applied.store(state.applied, std::memory_order_release);
    }

    if (buffer != nullptr) sender.send_reply(*buffer, header.position, reply);
    if (has_refusals(peer) || (buffer == nullptr && (header.flags & wire::wants_ack) != 0))
        sender.send_ack(peer);
    if ((header.flags & wire::disconnects) != 0)
        transport_.fail_peer(peer, OFISHIM_ERR_PEER,
                             "has closed its context, or removed this rank");
    return true;
}

void Receiver::apply_records(Peer &peer, wire::Bytes records, Reply &reply) noexcept
{
    const bool whole = wire::for_each_record(records, [&](wire::Family family, wire::Bytes record) {
        assert_locked();
        reply.settle();
        Handler *handler = transport_.handler(family);
        const ofishim_status status =
            handler != nullptr ? handler->on_record(peer, record, reply) : OFISHIM_ERR_ARGUMENT;
        if (status != OFISHIM_OK)
            refuse(peer, handler != nullptr ? handler->region_of(record) : 0, status);
    });
    if (!whole) refuse(peer, 0, OFISHIM_ERR_ARGUMENT);
}

void Receiver::refuse(Peer &peer, uint64_t region, ofishim_status status) noexcept
{
    ++transport_.counters().records_refused;
    State &state = states_[peer];
    try {
        if (state.refusals.empty() || state.refusals.back().region != region ||
            state.refusals.back().status != status)
            state.refusals.push_back({region, status, 0});
    } catch (const std::bad_alloc &) {
        return transport_.fail_peer(peer, OFISHIM_ERR_MEMORY,
                                    "sent a bad request that there was no memory to refuse");
    }
    ++state.refusals.back().count;
    ++state.refused;
}

void Receiver::defer(Peer &peer, const wire::Header &header, wire::Bytes message) noexcept
{
    State &state = states_[peer];
    const uint64_t position = header.position;
    // A sender may start its last batch just short of its credit.
    if (state.deferred_weight > credit_of(peer) + wire::weight(transport_.traits().batch_size))
        return drop("it is beyond its sender's credit");
    if (state.deferred.contains(position)) return drop("it is a repeat");
    try {
        entries_.add(state.deferred, position, message);
    } catch (const std::bad_alloc &) {
        return transport_.fail_peer(peer, OFISHIM_ERR_MEMORY,
                                    "sent a batch that there was no memory to keep");
    }
    state.deferred_weight += wire::weight(message.size());
    ++transport_.counters().batches_deferred;
    if (hold_.is_stopping(peer)) {
        hold_.note_kept(peer, state.deferred_weight);
        // The answer grants the larger credit.
        if ((header.flags & wire::wants_ack) != 0) transport_.sender().send_ack(peer);
    }
    if (state.deferred.contains(state.applied) && hold_.is_due(peer)) backlog_.add(peer);
}

void Receiver::apply_deferred(Peer &peer) noexcept
{
    State &state = states_[peer];
    while (!state.deferred.empty() && state.deferred.begin()->first <= state.applied) {
        // Taken out first, since failing the peer while applying it clears the rest.
        auto batch = state.deferred.extract(state.deferred.begin());
        if (batch.key() == state.applied && !try_apply(peer, batch.mapped())) {
            state.deferred.insert(std::move(batch));
            hold_.note_kept(peer, state.deferred_weight);
            if (hold_.is_due(peer)) backlog_.add(peer);
            return;
        }
        state.deferred_weight -= wire::weight(batch.mapped().size());
        entries_.recycle(std::move(batch));
    }
}

} // namespace ofishim
