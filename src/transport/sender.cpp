#include "transport/sender.hpp"

#include "transport/transport.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {
namespace {

constexpr size_t batch_count = 40;
constexpr size_t reply_count = 24;
constexpr size_t least_note_bytes = size_t{16} << 10;

BatchSpace capacity_for(size_t batch_size)
{
    const size_t body = (batch_size & ~size_t{7}) - sizeof(wire::Header);
    return {body - sizeof(ofishim_address), body, std::max(body, least_note_bytes)};
}

size_t shortest_zero_copy_for(const Traits &traits)
{
    return traits.registers_local || traits.iov_limit < 3 ? SIZE_MAX : size_t{32} << 10;
}

} // namespace

Sender::Sender(Transport &transport)
    : transport_(transport), capacity_(capacity_for(transport.traits().batch_size)),
      shortest_zero_copy_(shortest_zero_copy_for(transport.traits())),
      own_address_(transport.options().open_membership ? encode(transport.peers().self().address)
                                                       : ofishim_address{}),
      states_(transport.peers()),
      batches_(transport.liveness(), batch_count,
               [this] {
                   return make_message(
                       {sizeof(wire::Header) + capacity_.reply, capacity_.reply, capacity_.notes});
               }),
      replies_(transport.liveness(), reply_count,
               [this] { return make_message({transport_.traits().batch_size}); }),
      opened_(transport.peers()), backlog_(transport.peers()), unconfirmed_(transport.peers())
{
}

std::unique_ptr<Message> Sender::make_message(BatchSpace capacity)
{
    auto message = std::make_unique<Message>(transport_, transport_.endpoint(), capacity);
    message->finished = on_sent;
    return message;
}

bool Sender::expects_answer(const Peer &peer) const noexcept
{
    const State &state = states_[peer];
    return state.requested > state.acknowledged || state.replies_held != 0 ||
           state.batches_held > (state.open == nullptr ? 0U : 1U);
}

bool Sender::has_batches_to_spare(const Peer &peer) const noexcept
{
    const State &state = states_[peer];
    return state.awaiting_reply.empty() ||
           (state.batches_held < batches_per_peer - 2 && batches_.in_use() < batch_count / 2);
}

bool Sender::needs_our_address(const Peer &peer) const noexcept
{
    return !states_[peer].knows_us && transport_.peers().member(peer.number) == nullptr;
}

bool Sender::is_reachable(const Peer &peer, Peer &hop) noexcept
{
    if (!peer.failed() && !hop.in_shared_memory) transport_.resolve(hop);
    return !peer.failed();
}

Message *Sender::start_batch(Peer &peer) noexcept
{
    close_bypass(peer);
    send(peer);
    State &state = states_[peer];
    if (!is_reachable(peer,
                      transport_.links(peer).rail != nullptr ? *transport_.links(peer).rail : peer))
        return nullptr;
    const uint64_t credit = std::max(transport_.credit(), state.is_held ? Hold::credit : 0);
    if (state.sent - state.acknowledged >= credit || state.batches_held >= batches_per_peer)
        return nullptr;
    try {
        state.awaiting_reply.reserve(batches_per_peer); // So that send() cannot fail.
    } catch (...) {
        transport_.fail_peer(peer, OFISHIM_ERR_PEER, "cannot be addressed: %s", caught().message);
        return nullptr;
    }
    Message *batch = batches_.take(peer);
    if (batch == nullptr) return nullptr;

    ++state.batches_held;
    batch->header() = {};
    batch->header().position = state.sent;
    batch->used = {sizeof(wire::Header)};
    batch->last_record = nullptr;
    batch->zero_copy = {};
    batch->holds = 1;
    if (needs_our_address(peer)) {
        batch->header().flags = wire::has_address;
        std::memcpy(batch->buffer.data() + batch->used.records, &own_address_, sizeof own_address_);
        batch->used.records += sizeof own_address_;
    }
    state.open = batch;
    ++open_count_;
    opened_.add(peer);
    return batch;
}

Message &Sender::await_batch(ProgressLock &lock, Peer &peer, BatchSpace need)
{
    if (open_batch(peer) != nullptr) lock.begin_polling();
    Message *batch = nullptr;
    lock.wait_until({Call::wait, peer.number}, [&]() LOCKED {
        batch = try_batch(peer, need);
        require_usable(peer);
        return batch != nullptr;
    });
    return *batch;
}

void Sender::start_fenced_batch(ProgressLock &lock, Peer &peer, wire::Fence fence)
{
    // No open batch has this much room, so each try starts a new one.
    Message &batch = await_batch(lock, peer, {SIZE_MAX});
    batch.header().flags |= wire::has_fence;
    std::memcpy(batch.buffer.data() + batch.used.records, &fence, sizeof fence);
    batch.used.records += sizeof fence;
}

void Sender::send(Peer &peer, bool wants_ack) noexcept
{
    State &state = states_[peer];
    Message *batch = std::exchange(state.open, nullptr);
    if (batch == nullptr) return;
    --open_count_;
    state.sent += wire::weight(batch->used.records);
    if (batch->last_record != nullptr) state.filled = state.sent;

    wire::Header &header = batch->header();
    header.reply_bytes = static_cast<uint32_t>(batch->used.reply);
    if (header.reply_bytes != 0) {
        ++batch->holds;
        batch->early_reply.clear();
        state.awaiting_reply.push_back(batch);
    }
    if (wants_ack || is_low_on_credit(state) || header.reply_bytes != 0 ||
        needs_our_address(peer)) {
        header.flags |= wire::wants_ack;
        state.requested = state.sent;
    }
    ++transport_.counters().batches_sent;
    transmit(*batch);
}

// The batch that leaves the stream low on credit must ask for more, which a short one cannot.
uint64_t Sender::end_of_short_batches(const Peer &peer) const noexcept
{
    close_bypass(peer);
    const State &state = states_[peer];
    if (!peer.in_shared_memory || state.open != nullptr || state.first_unposted != nullptr ||
        peer.failed() || needs_our_address(peer))
        return 0;
    return std::min(low_on_credit_at(state), state.acknowledged + transport_.credit());
}

void Sender::count_short_batch(Peer &peer, uint64_t weight) noexcept
{
    State &state = states_[peer];
    state.filled = state.sent += weight;
    ++transport_.counters().batches_sent;
    if (is_low_on_credit(state) && !request_ack(peer, state.sent)) backlog_.add(peer);
}

void Sender::close(Bypass &bypass, State &state) const noexcept
{
    bypass.close();
    if (bypass.batches == 0) return;
    transport_.counters().batches_sent += std::exchange(bypass.batches, 0);
    state.filled = state.sent = bypass.position;
}

// Asking at half the credit means that some is on its way whenever it runs out.
uint64_t Sender::low_on_credit_at(const State &state) const noexcept
{
    return std::max(state.requested, state.acknowledged) + transport_.credit() / 2;
}

void Sender::send_open_batches() noexcept
{
    opened_.sweep([this](Peer &peer) LOCKED {
        send(peer);
        return false;
    });
}

bool Sender::request_ack(Peer &peer, uint64_t position) noexcept
{
    const State &state = states_[peer];
    if (peer.failed() || std::max(state.requested, state.acknowledged) >= position) return true;
    if (try_batch(peer, {}) == nullptr) return peer.failed();
    send(peer, true);
    return true;
}

bool Sender::probe(Peer &peer) noexcept
{
    Message *batch = try_batch(peer, {});
    if (batch == nullptr) return peer.failed();
    batch->header().flags |= wire::is_probe;
    send(peer, true);
    return true;
}

void Sender::await_ack(ProgressLock &lock, Peer &peer, uint64_t position)
{
    if (stream(peer).acknowledged >= position) return;
    lock.begin_polling();
    const WaitReason reason{Call::flush, peer.number};
    lock.wait_until(reason, [&]() LOCKED { return request_ack(peer, position); });
    lock.wait_until(
        reason, [&]() LOCKED { return stream(peer).acknowledged >= position || peer.failed(); });
}

void Sender::linger(ProgressLock &lock, const Peer &peer, uint64_t position, Instant deadline) const
{
    lock.wait_until([&]() LOCKED {
        return stream(peer).acknowledged >= position || peer.failed() || Clock::now() > deadline;
    });
}

bool Sender::try_disconnect(Peer &peer) noexcept
{
    Message *batch = try_batch(peer, {});
    if (batch == nullptr) return false;
    batch->header().flags |= wire::disconnects;
    send(peer, true);
    return true;
}

void Sender::transmit(Message &message) noexcept
{
    Peer &peer = *message.peer;
    State &state = states_[peer];
    wire::Header &header = message.header();
    header.version = wire::version;
    header.to = peer.address.token;
    header.from = transport_.peers().self().address.token;
    transport_.receiver().acknowledge_in(header, peer);
    // A batch that a rail serves tells its target nothing.
    if (transport_.links(peer).rail == nullptr || (header.flags & wire::is_reply) != 0)
        state.owes_ack = false;
    if (transport_.receiver().has_refusals(peer)) state.owes_ack = true;
    if (state.owes_ack) backlog_.add(peer);
    post(message);
}

void Sender::relay(Message &reply, size_t bytes) noexcept
{
    reply.used.records = bytes;
    reply.holds = 1;
    post(reply);
}

void Sender::post(Message &message) noexcept
{
    Peer &peer = *message.peer;
    State &state = states_[peer];
    transport_.liveness().start_timing(peer);
    if (state.first_unposted == nullptr && try_post(message)) return;
    message.next = nullptr;
    (state.first_unposted == nullptr ? state.first_unposted : state.last_unposted->next) = &message;
    state.last_unposted = &message;
    backlog_.add(peer);
}

// False if the provider has no room yet; otherwise the message is out of the caller's hands.
bool Sender::try_post(Message &message) noexcept
{
    Peer &peer = *message.peer;
    wire::Header &header = message.header();
    const bool is_batch = (header.flags & wire::is_reply) == 0;
    Peer *rail = is_batch ? transport_.links(peer).rail : transport_.links(peer).reply_rail;
    Peer &hop = *(message.hop = rail != nullptr ? rail : &peer);
    if (!is_reachable(peer, hop)) {
        release(message);
        return true;
    }
    if (hop.failed()) return false; // It goes directly next time.
    if (const State &state = states_[peer];
        state.has_left_rail && is_batch && header.position == state.railed)
        header.flags |= wire::leaves_rail | wire::wants_ack;
    std::array<LocalBuffer, 3> pieces{message.buffer.first(message.used.records)};
    size_t count = 1;
    if (message.has_zero_copy()) {
        const Message::ZeroCopy &part = message.zero_copy;
        const size_t rest = part.offset + part.bytes.size();
        pieces[0].length = part.offset;
        pieces[count++] = {part.bytes.data(), part.bytes.size(), nullptr};
        if (rest != message.used.records)
            pieces[count++] = {message.buffer.data() + rest, message.used.records - rest, nullptr};
    }
    if (hop.in_shared_memory) {
        if (!transport_.shm_endpoint()->try_send(hop, {pieces.data(), count})) return false;
        on_sent(message, 0, 0);
        return true;
    }
    Endpoint &endpoint = *transport_.endpoint();
    const bool small = count == 1 && pieces[0].length <= endpoint.traits().inject_size;
    const ssize_t result =
        small ? endpoint.inject(hop.destination, wire::tag, pieces[0].data, pieces[0].length)
              : endpoint.send(hop.destination, wire::tag, {pieces.data(), count}, message);
    if (result == -FI_EAGAIN) return false;
    if (rail != nullptr && result != 0) {
        transport_.fail_peer_by_provider(hop, static_cast<int>(-result));
        if (peer.failed()) release(message);
        return peer.failed();
    }
    if (rail != nullptr) note_railed(message);
    if (small || result != 0) release(message);
    if (result != 0) transport_.fail_peer_by_provider(peer, static_cast<int>(-result));
    return true;
}

void Sender::note_railed(const Message &batch) noexcept
{
    State &state = states_[*batch.peer];
    state.railed = batch.header().position + wire::weight(batch.used.records);
    if (batch.used.records == sizeof(wire::Header)) return;
    state.railed_filled = state.railed;
    unconfirmed_.add(*batch.peer);
}

// Nothing is sent twice, so only empty batches may be lost with the rail.
bool Sender::leave_rail(Peer &peer) noexcept
{
    State &state = states_[peer];
    state.has_left_rail = true;
    backlog_.add(peer);
    transport_.liveness().heard_from(peer); // The silence was the rail's.
    return state.railed_filled <= state.acknowledged &&
           (state.awaiting_reply.empty() ||
            state.awaiting_reply.front()->header().position >= state.railed);
}

// A request for an acknowledgement was lost with the rail, and no batch has followed it.
bool Sender::lacks_probe(const State &state) noexcept
{
    return state.has_left_rail && state.sent == state.railed &&
           state.requested > state.acknowledged;
}

void Sender::post_queued(State &state) noexcept
{
    while (Message *message = state.first_unposted) {
        state.first_unposted = message->next;
        if (try_post(*message)) continue;
        // The loss of a rail in that call may have changed the queue.
        message->next = std::exchange(state.first_unposted, message);
        if (message->next == nullptr) state.last_unposted = message;
        return;
    }
}

void Sender::retry() noexcept
{
    backlog_.sweep([this](Peer &peer) LOCKED {
        State &state = states_[peer];
        post_queued(state);
        if (state.owes_ack) send_ack(peer);
        const bool must_probe = lacks_probe(state) && !probe(peer);
        const bool must_ask =
            !peer.failed() && is_low_on_credit(state) && !request_ack(peer, state.sent);
        return state.first_unposted != nullptr || state.owes_ack || must_probe || must_ask;
    });
}

void Sender::on_sent(Posted &posted, int error, size_t /*length*/)
{
    auto &message = static_cast<Message &>(posted);
    Peer &peer = *message.peer;
    Transport &transport = message.transport;
    // A peer that only reads from us shows that it lives by taking our replies.
    const bool is_reply = (message.header().flags & wire::is_reply) != 0;
    if (is_reply && message.hop == &peer) transport.liveness().heard_from(peer);
    if (error != 0) transport.fail_peer_by_provider(*message.hop, error);
    if (message.has_zero_copy() && !is_reply)
        transport.handler(message.zero_copy.family)->on_zero_copy_done(peer, message.zero_copy.id);
    transport.sender().release(message);
}

void Sender::release(Message &message) noexcept
{
    if (--message.holds != 0) return;
    State &state = states_[*message.peer];
    if ((message.header().flags & wire::is_reply) != 0) {
        --state.replies_held;
        replies_.give(message);
    } else {
        --state.batches_held;
        batches_.give(message);
    }
}

void Sender::on_tick() noexcept
{
    // So a stream that has been idle survives the loss of its rail.
    unconfirmed_.sweep([this](Peer &peer) LOCKED {
        const State &state = states_[peer];
        if (peer.failed() || std::max(state.requested, state.acknowledged) >= state.railed_filled)
            return false;
        Message *batch = try_batch(peer, {});
        if (batch == nullptr) return true;
        batch->header().flags |= wire::wants_ack;
        send(peer);
        return false;
    });
    batches_.trim();
    replies_.trim();
}

void Sender::discard(Peer &failed) noexcept
{
    close_bypass(failed);
    State &state = states_[failed];
    const auto give_up = [&](Message &batch) LOCKED {
        if (batch.used.notes != 0)
            transport_.handler(wire::Family::rma)
                ->on_reply(failed, {batch.notes.get(), batch.used.notes}, {});
        release(batch);
    };
    if (Message *batch = std::exchange(state.open, nullptr)) {
        --open_count_;
        give_up(*batch);
    }
    post_queued(state); // Releases them, the peer having failed.
    for (Message *batch : std::exchange(state.awaiting_reply, {})) give_up(*batch);
    state.owes_ack = false;
}

bool Sender::take_ack(Peer &peer, const wire::Header &header) noexcept
{
    State &state = states_[peer];
    if (header.applied > state.sent) {
        const Bypass *bypass = peer.bypass;
        if (bypass == nullptr || header.applied > bypass->position) return false;
        state.filled = state.sent = header.applied; // The bypass can stay open.
    }
    state.knows_us = true;
    // Messages overtake each other, so only the newest counts.
    const bool is_held = (header.flags & wire::is_holding) != 0;
    if (header.applied == state.applied && is_held) state.is_held = true;
    // A rail reports a refusal before the end of its batch.
    if (header.applied == state.applied && static_cast<int32_t>(header.refused - state.refused) > 0)
        state.refused = header.refused;
    if (header.applied <= state.applied) return true;
    state.applied = header.applied;
    state.refused = header.refused;
    state.is_held = is_held;
    advance(state);
    return true;
}

void Sender::advance(State &state) noexcept
{
    if (static_cast<int32_t>(state.refused - state.refusals_named) <= 0)
        state.acknowledged = state.applied;
}

void Sender::take_refusals(Peer &peer, wire::Bytes list) noexcept
{
    for (wire::Refusal refusal{}; wire::take(list, refusal);) {
        transport_.handler(wire::Family::rma)
            ->on_refusal(peer, refusal.region, wire::refusal(refusal.status));
        states_[peer].refusals_named += refusal.count;
        advance(states_[peer]);
    }
}

void Sender::take_reply(Peer &peer, uint64_t position, wire::Bytes data) noexcept
{
    if (position == wire::no_position) return take_refusals(peer, data);
    std::vector<Message *> &waiting = states_[peer].awaiting_reply;
    const auto found = std::find_if(waiting.begin(), waiting.end(), [&](const Message *batch) {
        return batch->header().position == position;
    });
    if (found == waiting.end()) return;
    Message &batch = **found;
    if (data.empty() || data.size() > batch.used.reply) {
        return transport_.fail_peer(peer, OFISHIM_ERR_PEER,
                                    "answered with %zu bytes in place of %zu", data.size(),
                                    batch.used.reply);
    }
    // Replies take effect in order, since the destinations of a get's rows may overlap.
    if (found != waiting.begin()) {
        try {
            return batch.early_reply.assign(data.begin(), data.end());
        } catch (const std::bad_alloc &) {
            return transport_.fail_peer(peer, OFISHIM_ERR_MEMORY,
                                        "sent an answer that there was no memory to keep");
        }
    }
    while (!data.empty()) {
        Message &first = *waiting.front();
        waiting.erase(waiting.begin());
        transport_.handler(wire::Family::rma)
            ->on_reply(peer, {first.notes.get(), first.used.notes}, data);
        release(first);
        data = waiting.empty() ? wire::Bytes{} : waiting.front()->early_reply;
    }
}

Message *Sender::try_reply_buffer(Peer &peer) noexcept
{
    State &state = states_[peer];
    Message *reply = state.replies_held < replies_per_peer ? replies_.take(peer) : nullptr;
    if (reply != nullptr) ++state.replies_held;
    return reply;
}

void Sender::send_reply(Message &reply, uint64_t position, Reply &data) noexcept
{
    reply.header() = {};
    reply.header().flags = wire::is_reply;
    reply.header().position = position;
    reply.used.records = sizeof(wire::Header) + data.used();
    reply.zero_copy = {data.borrowed(), reply.used.records - data.borrowed().size()};
    reply.holds = 2;
    transmit(reply);
    if (reply.holds == 2) data.settle(); // It waits for room in the ring.
    reply.zero_copy = {};
    release(reply);
}

void Sender::send_ack(Peer &peer) noexcept
{
    if (Message *reply = try_reply_buffer(peer)) {
        const std::span room(reply->buffer.data() + sizeof(wire::Header), capacity_.reply);
        Reply refusals(room);
        refusals.claim(transport_.receiver().take_refusals(peer, room));
        return send_reply(*reply, wire::no_position, refusals);
    }
    states_[peer].owes_ack = true;
    backlog_.add(peer);
}

} // namespace ofishim
