#include "tagged/messenger.hpp"

#include "kernels/kernels.hpp"

namespace ofishim::tagged {

using Stopwatch = OperationCounters::Stopwatch;

Messenger::Messenger(Transport &transport, OperationCounters &counters, device::Devices &devices)
    : transport_(transport), sender_(transport.sender()), counters_(counters), devices_(devices),
      longest_eager_(sender_.batch_capacity().records - sizeof(Eager)),
      zero_copy_sends_(transport.peers()), receipts_(transport.peers()),
      burst_counts_(transport.peers()), pending_(transport.peers()),
      requests_(transport, counters, devices, *this), flow_(transport, longest_eager_),
      matcher_(transport.peers()), rendezvous_(transport, requests_, pending_)
{
    transport.attach(wire::Family::tagged, *this);
}

Messenger::Protocol Messenger::protocol_for(const Peer &to, const Gather &message) const noexcept
{
    if (message.length > longest_eager_) return Protocol::rendezvous;
    if (message.length == 0 || !sender_.suits_zero_copy(message.pieces.back().iov_len))
        return Protocol::eager;
    // Connecting needs the peer, which a short message must not wait for.
    if (!transport_.receiver().is_connected(to)) return Protocol::eager;
    // Alone, zero-copy saves a round trip. In a stream the receiver's copy would tell, so only the
    // first of each batch goes that way, and carries the ReadyToSend of the others.
    const Message *open = sender_.open_batch(to);
    return open == nullptr || !open->has_zero_copy() ? Protocol::zero_copy : Protocol::rendezvous;
}

// Callbacks run one at a time, and an event loop must hear of each request.
inline bool Messenger::needs_lock(const Notice &notice) const noexcept
{
    return notice.callback != nullptr ||
           (notice.handle != nullptr && transport_.progress().has_event_loop());
}

// The usual way to a neighbour. False, having done nothing, if it must go another.
inline bool Messenger::try_bypass(int peer, uint64_t tag, const Gather &message,
                                  ofishim_request **handle) noexcept
{
    const Peer *to = transport_.peers().known(peer);
    Bypass *bypass = to != nullptr ? to->bypass.load(std::memory_order_acquire) : nullptr;
    if (bypass == nullptr || message.length > longest_eager_ || !bypass->try_enter()) return false;
    const ScopeExit leave([&] { bypass->leave(); });
    Receipts *receipts = receipts_[*to].all.get();
    const Eager head{record_of<Eager>(message.length), tag};
    if (bypass->allowance < cost(message.length) ||
        (handle != nullptr && (receipts == nullptr || !receipts->advance())) ||
        !transport_.short_batches().try_send_by(*bypass, *to, std::as_bytes(std::span(&head, 1)),
                                                message.pieces))
        return false;
    bypass->allowance -= cost(message.length);
    if (handle != nullptr) *handle = &receipts->issue(tag, message.length);
    return true;
}

// Likewise under the lock. It opens the bypass for the next message of its kind.
inline bool Messenger::try_send_short(Peer &to, uint64_t tag, const Gather &message,
                                      const Notice &notice) noexcept
{
    if (!to.in_shared_memory || to.removed || message.length > longest_eager_ ||
        !flow_.has_room(to, message.length))
        return false;
    const Eager head{record_of<Eager>(message.length), tag};
    if (!transport_.short_batches().try_send(to, std::as_bytes(std::span(&head, 1)),
                                             message.pieces))
        return false;
    flow_.spend(to, message.length);
    if (counters_.on() || needs_lock(notice)) return true;
    if (std::unique_ptr<Receipts> &receipts = receipts_[to].all;
        notice.handle != nullptr && !receipts)
        receipts.reset(new (std::nothrow) Receipts(*this, to.number));
    flow_.open_bypass(to);
    return true;
}

// It is complete only once the provider has it, since its process may then end.
void Messenger::send_or_gather(ProgressLock &lock, Peer &to, Request &send) noexcept
{
    const bool may_gather = !to.in_shared_memory && transport_.progress().has_thread();
    if (may_gather && bursts_.gathers(burst_counts_[to], Clock::now())) {
        send.phase = Phase::gathered;
        gathered_.push(send);
        has_gathered_.store(true, std::memory_order_relaxed);
        return transport_.request_retry();
    }
    sender_.send(lock, to);
    if (gathered_.front() != nullptr) send_gathered();
    requests_.complete(send, to.failure);
    if (may_gather) bursts_.note_sent(Clock::now());
}

void Messenger::send_gathered() noexcept
{
    has_gathered_.store(false, std::memory_order_relaxed);
    sender_.send_open_batches();
    while (Request *send = gathered_.pop())
        requests_.complete(*send, transport_.peers().at(send->envelope.peer).failure);
}

// The program has gone on from its sends to something else.
inline void Messenger::end_burst(ProgressLock &lock) noexcept
{
    if (bursts_.is_under_way()) bursts_.end(Clock::now());
    if (gathered_.front() == nullptr) return;
    lock.begin_polling();
    send_gathered();
}

// Its batch is null while the peer or the transport has no room for the message.
Messenger::Plan Messenger::plan_send(Peer &to, const Gather &message)
{
    require_usable(to);
    const Protocol protocol = protocol_for(to, message);
    const bool is_inline = protocol != Protocol::rendezvous;
    if (!flow_.has_room(to, is_inline ? message.length : 0)) return {};
    return {
        sender_.try_batch(to, {is_inline ? sizeof(Eager) + message.length : sizeof(ReadyToSend)}),
        protocol};
}

// With a `zero_copy` request, the last piece is sent from where it lies.
void Messenger::add_eager(Peer &to, Message &batch, uint64_t tag, const Gather &message,
                          const Request *zero_copy)
{
    const iovec last = zero_copy != nullptr ? message.pieces.back() : iovec{};
    std::byte *place = batch.add(Eager{record_of<Eager>(message.length - last.iov_len), tag});
    for (const iovec &piece : message.pieces.first(message.pieces.size() - (zero_copy ? 1 : 0))) {
        copy_bytes({static_cast<const std::byte *>(piece.iov_base), piece.iov_len}, place);
        place += piece.iov_len;
    }
    if (zero_copy != nullptr)
        batch.add_zero_copy({static_cast<std::byte *>(last.iov_base), last.iov_len}, zero_copy->id);
    flow_.spend(to, message.length);
}

inline Request &Messenger::make_send(const Peer &to, uint64_t tag, const Gather &message,
                                     const Notice &notice, size_t pieces)
{
    Request &request = requests_.make(notice, pieces);
    request.is_send = true;
    request.envelope = {sizeof request.envelope, tag, message.length, to.number, 0};
    return request;
}

Request &Messenger::start_send(ProgressLock &lock, Peer &to, Plan plan, uint64_t tag,
                               device::HostMessage &given, const Notice &notice)
{
    const Gather message = given.get();
    Request &request = make_send(to, tag, message, notice,
                                 plan.protocol == Protocol::rendezvous ? message.pieces.size() : 0);
    request.host_copy = given.release();
    if (plan.protocol == Protocol::eager) {
        add_eager(to, *plan.batch, tag, message, nullptr);
        send_or_gather(lock, to, request);
        return request;
    }
    if (plan.protocol == Protocol::zero_copy) {
        ++zero_copy_sends_[to];
        request.phase = Phase::zero_copy;
        requests_.watch(request, &to);
        add_eager(to, *plan.batch, tag, message, &request);
    } else {
        rendezvous_.start_send(to, *plan.batch, message, request);
        flow_.spend(to, 0);
    }
    // Behind other large messages there is no hurry, and those that wait can share a batch.
    if (rendezvous_.count(to) + zero_copy_sends_[to] == 1) sender_.send(lock, to);
    return request;
}

void Messenger::on_zero_copy_done(Peer &to, uint64_t id) noexcept
{
    Request *send = requests_.find(id, to, Phase::zero_copy);
    if (send == nullptr) return;
    --zero_copy_sends_[to];
    requests_.complete(*send, OFISHIM_OK);
}

void Messenger::await(ProgressLock &lock, const Request &request)
{
    const Call call = request.phase == Phase::one_sided ? Call::wait
                      : request.is_send                 ? Call::send
                                                        : Call::receive;
    lock.wait_until({call, request.envelope.peer}, [&] { return request.phase == Phase::done; });
    transport_.progress().status().note_synchronisation();
}

void Messenger::send(int peer, uint64_t tag, const Gather &pieces)
{
    const Stopwatch stopwatch(counters_, Call::send);
    device::HostMessage given(devices_, pieces);
    const Gather message = given.get();
    requests_.refuse_to_wait_in_callback();
    if (try_bypass(peer, tag, message, nullptr)) return;
    ProgressLock lock(transport_.progress());
    Peer &to = transport_.peers().at(peer);
    if (try_send_short(to, tag, message, {}))
        return requests_.account(true, {0, tag, message.length, peer, 0}, OFISHIM_OK);
    Plan plan;
    lock.wait_until({Call::send, peer},
                    [&]() LOCKED { return (plan = plan_send(to, message)).batch != nullptr; });
    if (plan.protocol == Protocol::eager) { // It needs no request.
        add_eager(to, *plan.batch, tag, message, nullptr);
        end_burst(lock);
        sender_.send(lock, to);
        requests_.account(true, {0, tag, message.length, peer, 0}, to.failure);
        return require_usable(to);
    }
    ofishim_request *handle = nullptr;
    Request &request = start_send(lock, to, plan, tag, given, {.handle = &handle});
    await(lock, request);
    ofishim_envelope envelope;
    requests_.conclude(request, envelope);
}

bool Messenger::try_send(int peer, uint64_t tag, const Gather &pieces, const Notice &notice)
{
    const Stopwatch stopwatch(counters_, Call::send);
    device::HostMessage given(devices_, pieces);
    const Gather message = given.get();
    if (!needs_lock(notice) && try_bypass(peer, tag, message, notice.handle)) return true;
    ProgressLock lock(transport_.progress());
    Peer &to = transport_.peers().at(peer);
    requests_.reserve(); // Nothing may fail once the message has gone.
    if (try_send_short(to, tag, message, notice)) {
        requests_.complete(make_send(to, tag, message, notice, 0), OFISHIM_OK);
        if (notice.callback != nullptr) lock.run_callbacks();
        return true;
    }
    Plan plan = plan_send(to, message);
    if (plan.batch == nullptr) {
        lock.poll();
        plan = plan_send(to, message);
        if (plan.batch == nullptr) return false;
    }
    if (start_send(lock, to, plan, tag, given, notice).phase == Phase::calling_back)
        lock.run_callbacks();
    return true;
}

Destination Messenger::locate(std::span<std::byte> buffer)
{
    return {buffer, devices_.locate(buffer.data(), buffer.size()).gpu != nullptr};
}

Request &Messenger::make_receive(const Destination &buffer, const Notice &notice)
{
    Request &request = requests_.make(notice);
    request.buffer = buffer.bytes;
    if (buffer.on_device) request.on_device = buffer.bytes.data();
    return request;
}

void Messenger::receive(const Pattern &pattern, std::span<std::byte> buffer,
                        ofishim_envelope &envelope)
{
    const Stopwatch stopwatch(counters_, Call::receive);
    const Destination destination = locate(buffer);
    ProgressLock lock(transport_.progress());
    requests_.refuse_to_wait_in_callback();
    end_burst(lock);
    ofishim_request *handle = nullptr;
    Request &request = post_receive(lock, pattern, destination, {.handle = &handle});
    await(lock, request);
    requests_.conclude(request, envelope);
}

void Messenger::start_receive(const Pattern &pattern, std::span<std::byte> buffer,
                              const Notice &notice)
{
    const Destination destination = locate(buffer);
    ProgressLock lock(transport_.progress());
    if (post_receive(lock, pattern, destination, notice).phase == Phase::calling_back) lock.poll();
}

Request &Messenger::post_receive(ProgressLock &lock, const Pattern &pattern,
                                 const Destination &buffer, const Notice &notice)
{
    if (Unexpected *found = find_unexpected(pattern))
        return receive_unexpected(lock, *found, buffer, notice);
    Request &request = make_receive(buffer, notice);
    request.pattern = pattern;
    request.envelope = {sizeof request.envelope, 0, 0, pattern.peer, 0};
    request.phase = Phase::unmatched;
    if (pattern.peer != OFISHIM_ANY_PEER)
        requests_.watch(request, &transport_.peers().at(pattern.peer));
    matcher_.post(request);
    return request;
}

void Messenger::start_receive(Unexpected &claimed, std::span<std::byte> buffer,
                              const Notice &notice)
{
    const Destination destination = locate(buffer);
    ProgressLock lock(transport_.progress());
    if (receive_unexpected(lock, claimed, destination, notice).phase == Phase::calling_back)
        lock.poll();
}

Request &Messenger::receive_unexpected(ProgressLock &lock, Unexpected &message,
                                       const Destination &buffer, const Notice &notice)
{
    Request &request = make_receive(buffer, notice);
    Peer &from = *message.peer;
    deliver(request, from, message.envelope, message.rendezvous ? &*message.rendezvous : nullptr,
            message.bytes);
    matcher_.erase(message);
    // Behind other long messages there is no hurry, and each ClearToSend that waits can share a
    // batch.
    if (pending_.contains(from) && rendezvous_.count(from) <= 1) {
        lock.begin_polling();
        advance(from);
    }
    return request;
}

// Fails if there is none, and the peer can send no more.
Unexpected *Messenger::find_unexpected(const Pattern &pattern)
{
    const Peer *named =
        pattern.peer == OFISHIM_ANY_PEER ? nullptr : &transport_.peers().at(pattern.peer);
    Unexpected *found = matcher_.find(pattern, named);
    if (found == nullptr && named != nullptr) require_usable(*named);
    return found;
}

bool Messenger::probe(const Pattern &pattern, ofishim_envelope &envelope, Unexpected **claimed)
{
    const Stopwatch stopwatch(counters_, Call::receive);
    ProgressLock lock(transport_.progress());
    Unexpected *found = find_unexpected(pattern);
    if (found == nullptr) {
        lock.poll();
        found = find_unexpected(pattern);
    }
    if (found != nullptr) {
        envelope = found->envelope;
        found->claimed = claimed != nullptr;
        if (claimed != nullptr) *claimed = found;
    } else if (pattern.peer != OFISHIM_ANY_PEER) {
        transport_.liveness().ping(lock, transport_.peers().at(pattern.peer));
    }
    return found != nullptr;
}

inline bool Messenger::try_conclude_receipt(ofishim_request &handle, ofishim_envelope &envelope)
{
    if (!handle.is_receipt) return false;
    envelope = static_cast<Receipt &>(handle).conclude();
    // Writing it each time would make threads share its cache line.
    if (StatusRecord &status = transport_.progress().status();
        !status.synchronised.load(std::memory_order_relaxed))
        status.note_synchronisation();
    if (has_gathered_.load(std::memory_order_relaxed)) {
        ProgressLock lock(transport_.progress());
        end_burst(lock);
    }
    return true;
}

void Messenger::wait(ofishim_request &handle, ofishim_envelope &envelope)
{
    if (try_conclude_receipt(handle, envelope)) return;
    auto &request = static_cast<Request &>(handle);
    const Stopwatch stopwatch(counters_, request.is_send ? Call::send : Call::receive);
    ProgressLock lock(transport_.progress());
    end_burst(lock);
    if (request.phase != Phase::done) requests_.refuse_to_wait_in_callback();
    await(lock, request);
    requests_.conclude(request, envelope);
}

bool Messenger::test(ofishim_request &handle, ofishim_envelope &envelope)
{
    if (try_conclude_receipt(handle, envelope)) return true;
    auto &request = static_cast<Request &>(handle);
    const Stopwatch stopwatch(counters_, request.is_send ? Call::send : Call::receive);
    ProgressLock lock(transport_.progress());
    end_burst(lock);
    if (request.phase != Phase::done) lock.poll();
    if (request.phase != Phase::done) return false;
    requests_.conclude(request, envelope);
    return true;
}

Request &Messenger::start_one_sided(const Notice &notice)
{
    Request &request = requests_.make(notice);
    request.envelope = {sizeof request.envelope, 0, 0, OFISHIM_ANY_PEER, 0};
    request.phase = Phase::one_sided;
    return request;
}

void Messenger::cancel(ofishim_request &handle)
{
    if (handle.is_receipt) return;
    auto &request = static_cast<Request &>(handle);
    ProgressLock lock(transport_.progress());
    if (request.phase != Phase::unmatched) return;
    matcher_.withdraw(request);
    requests_.complete(request, OFISHIM_ERR_CANCELED);
    if (request.phase == Phase::calling_back) lock.poll();
}

Report::Row Messenger::describe_queues() const
{
    return {{"waiting_receives", matcher_.posted_count()},
            {"waiting_messages", matcher_.unexpected_count()},
            {"long_messages", rendezvous_.count()},
            {"starved_peers", flow_.starved_count()}};
}

ofishim_status Messenger::on_record(Peer &from, wire::Bytes record, Reply & /*reply*/) noexcept
{
    // Skipping one message would match the later ones wrongly, so any fault fails the peer.
    try {
        if (from.failed() || take_record(from, record)) return OFISHIM_OK;
        transport_.fail_peer(from, OFISHIM_ERR_PEER, "broke the protocol of tagged messages");
    } catch (const std::exception &) {
        transport_.fail_peer(from, OFISHIM_ERR_MEMORY,
                             "sent a message that there was no memory to keep");
    }
    return from.failure;
}

// False if it is malformed, or out of turn.
bool Messenger::take_record(Peer &from, wire::Bytes record)
{
    wire::Record head{};
    if (wire::Bytes peeked = record; !wire::take(peeked, head)) return false;
    switch (static_cast<Kind>(head.kind)) {
    case Kind::eager: {
        Eager eager{};
        return wire::take(record, eager) && arrive(from, eager.tag, nullptr, record);
    }
    case Kind::ready_to_send: {
        ReadyToSend ready{};
        return wire::take(record, ready) && arrive(from, ready.tag, &ready, {});
    }
    case Kind::clear_to_send: {
        ClearToSend clear{};
        return wire::take(record, clear) && rendezvous_.take_clear_to_send(from, clear);
    }
    case Kind::chunk: {
        Chunk chunk{};
        return wire::take(record, chunk) && rendezvous_.take_chunk(from, chunk.receive, record);
    }
    case Kind::credit: {
        Credit credit{};
        return wire::take(record, credit) && flow_.take_credit(from, credit);
    }
    }
    return false;
}

bool Messenger::arrive(Peer &from, uint64_t tag, const ReadyToSend *ready, wire::Bytes bytes)
{
    if (!flow_.note_arrival(from, bytes.size())) return false;
    from.removed = false; // It has come back.
    const ofishim_envelope envelope{
        sizeof envelope, tag, ready != nullptr ? ready->length : bytes.size(), from.number, 0};
    if (Request *receive = matcher_.take_receive(from, envelope)) {
        deliver(*receive, from, envelope, ready, bytes);
    } else {
        matcher_.keep({&from,
                       envelope,
                       ready != nullptr ? std::optional(*ready) : std::nullopt,
                       {bytes.begin(), bytes.end()}});
        schedule_credit(from);
    }
    return true;
}

void Messenger::deliver(Request &receive, Peer &from, const ofishim_envelope &envelope,
                        const ReadyToSend *ready, wire::Bytes bytes) noexcept
{
    flow_.note_match(from, bytes.size());
    schedule_credit(from);
    receive.envelope = envelope;
    receive.buffer = receive.buffer.first(std::min(receive.buffer.size(), envelope.length));
    if (receive.buffer.size() < envelope.length) receive.status = OFISHIM_ERR_TRUNCATED;
    if (receive.on_device != nullptr) {
        receive.host_copy.reset(new (std::nothrow) std::byte[receive.buffer.size()]);
        receive.buffer = {receive.host_copy.get(), receive.host_copy ? receive.buffer.size() : 0};
        if (!receive.host_copy) receive.status = OFISHIM_ERR_MEMORY;
    }
    if (ready == nullptr) {
        copy_bytes(bytes.first(receive.buffer.size()), receive.buffer.data());
        requests_.complete(receive, receive.status);
    } else if (from.failed()) {
        requests_.complete(receive, from.failure);
    } else {
        rendezvous_.start_receive(from, *ready, receive);
    }
}

void Messenger::schedule_credit(Peer &peer) noexcept
{
    if (!flow_.owes_credit(peer)) return;
    pending_.add(peer);
    transport_.request_retry();
}

// False if it must be tried again at the next poll.
bool Messenger::advance(Peer &peer) noexcept
{
    return flow_.try_give_credit(peer) ? rendezvous_.advance(peer) : peer.failed();
}

bool Messenger::retry() noexcept
{
    if (bursts_.has_gathered()) bursts_.end(Clock::now());
    if (gathered_.front() != nullptr) send_gathered();
    pending_.sweep([this](Peer &peer) LOCKED { return !advance(peer); });
    return !pending_.empty();
}

void Messenger::on_peer_failed(Peer &peer) noexcept
{
    rendezvous_.discard(peer);
    flow_.stop_waiting(peer);
    while (Request *receive = matcher_.take_receive_from(peer))
        requests_.complete(*receive, peer.failure);
    requests_.fail_all(peer);
}

void Messenger::forget(Peer &removed) noexcept
{
    sender_.close_bypass(removed);
    bool interrupted = rendezvous_.count(removed) != 0;
    while (Unexpected *message = matcher_.find({}, &removed)) {
        interrupted = interrupted || message->rendezvous;
        flow_.note_match(removed, message->bytes.size());
        matcher_.erase(*message);
    }
    // The protocol has no way to call off a rendezvous.
    if (interrupted) {
        sender_.try_disconnect(removed);
        transport_.fail_peer(removed, OFISHIM_ERR_PEER,
                             "was removed while a long message was under way");
    }
    flow_.stop_waiting(removed);
    schedule_credit(removed);
    while (Request *receive = matcher_.take_receive_from(removed))
        requests_.complete(*receive, OFISHIM_ERR_PEER);
}

} // namespace ofishim::tagged
