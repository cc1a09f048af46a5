#include "transport/receiver.hpp"

#include "transport/transport.hpp"

namespace ofishim {

Receiver::Receiver(Transport &transport)
    : transport_(transport), states_(transport.peers()), backlog_(transport.peers())
{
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
    header.refusal = static_cast<uint16_t>(state.refusal);
}

void Receiver::retry() noexcept
{
    backlog_.sweep([this](Peer &peer) LOCKED {
        apply_deferred(peer);
        const State &state = states_[peer];
        return state.deferred.contains(state.applied);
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
    if (header.to != transport_.peers().self().address.token)
        return drop("it is meant for another job");
    Peer *peer = sender_of(header, rest);
    if (peer == nullptr || peer->failed()) return drop("its sender is not a peer");

    Sender &sender = transport_.sender();
    const uint64_t applied = states_[*peer].applied;
    const bool is_reply = (header.flags & wire::is_reply) != 0;
    if (!is_reply && (header.position - applied > transport_.credit() ||
                      header.reply_bytes > sender.batch_capacity().reply)) {
        return drop("it is a repeat, or beyond its sender's credit");
    }
    if (!peer->in_shared_memory && !is_connected(*peer))
        transport_.endpoint()->note_first_contact();
    if (!sender.take_ack(*peer, header)) return drop("it acknowledges what was never sent");
    transport_.liveness().heard_from(*peer);

    if (is_reply) return sender.take_reply(*peer, header.position, rest);
    if (header.position != applied || !try_apply(*peer, message))
        return defer(*peer, header.position, message);
    apply_deferred(*peer);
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
        return address.token == header.from ? &transport_.peers().add(std::move(address)) : nullptr;
    } catch (const std::exception &) {
        return nullptr;
    }
}

// False, having done nothing, if there is no buffer for the reply yet.
bool Receiver::try_apply(Peer &peer, wire::Bytes message) noexcept
{
    wire::Bytes records = message;
    wire::Header header{};
    (void)wire::take(records, header);
    if ((header.flags & wire::has_address) != 0) records = records.subspan(sizeof(ofishim_address));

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
    states_[peer].applied += wire::weight(message.size());
    ++transport_.counters().batches_applied;

    if (buffer != nullptr) {
        sender.send_reply(*buffer, header.position, reply.used());
    } else if ((header.flags & wire::wants_ack) != 0) {
        sender.send_ack(peer);
    }
    if ((header.flags & wire::disconnects) != 0)
        transport_.fail_peer(peer, OFISHIM_ERR_PEER,
                             "has closed its context, or removed this rank");
    return true;
}

void Receiver::apply_records(Peer &peer, wire::Bytes records, Reply &reply) noexcept
{
    while (!records.empty()) {
        wire::Bytes peeked = records;
        wire::Record head{};
        const bool whole =
            wire::take(peeked, head) && head.length >= sizeof head && head.length <= records.size();
        Handler *handler = whole ? transport_.handler(head.family) : nullptr;
        const ofishim_status status =
            handler != nullptr ? handler->on_record(peer, records.first(head.length), reply)
                               : OFISHIM_ERR_ARGUMENT;
        if (status != OFISHIM_OK) {
            State &state = states_[peer];
            ++state.refused;
            state.refusal = status;
            ++transport_.counters().records_refused;
        }
        if (!whole) return;
        records = records.subspan(std::min(wire::padded(head.length), records.size()));
    }
}

void Receiver::defer(Peer &peer, uint64_t position, wire::Bytes message) noexcept
{
    State &state = states_[peer];
    // A sender may start its last batch just short of its credit.
    if (state.deferred_weight > transport_.credit() + wire::weight(transport_.traits().batch_size))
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
    if (position == state.applied) backlog_.add(peer);
}

void Receiver::apply_deferred(Peer &peer) noexcept
{
    State &state = states_[peer];
    while (!state.deferred.empty() && state.deferred.begin()->first <= state.applied) {
        // Taken out first, since failing the peer while applying it clears the rest.
        auto batch = state.deferred.extract(state.deferred.begin());
        if (batch.key() == state.applied && !try_apply(peer, batch.mapped())) {
            state.deferred.insert(std::move(batch));
            return backlog_.add(peer);
        }
        state.deferred_weight -= wire::weight(batch.mapped().size());
        entries_.recycle(std::move(batch));
    }
}

} // namespace ofishim
