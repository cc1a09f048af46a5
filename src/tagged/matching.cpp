// Messages attach their receives, and requests come to their end.
#include "tagged/messenger.hpp"

#include <cinttypes>

namespace ofishim::tagged {

ofishim_status Messenger::serve(Peer &from, wire::Bytes record, Answer & /*answer*/) noexcept
{
    // Skipping one message would match the later ones wrongly, so any fault ends the link.
    try {
        if (from.failed() || take_record(from, record)) return OFISHIM_OK;
        transport_.fail_link(from, OFISHIM_ERR_PEER, "broke the protocol of tagged messages");
    } catch (const std::exception &) {
        transport_.fail_link(from, OFISHIM_ERR_MEMORY,
                             "sent a message that there was no memory to keep");
    }
    return from.failure;
}

// False if it is malformed, or out of turn.
bool Messenger::take_record(Peer &from, wire::Bytes record)
{
    Correspondent &peer = correspondent(from);
    wire::Record head{};
    if (wire::Bytes peeked = record; !wire::take(peeked, head)) return false;
    switch (static_cast<Kind>(head.kind)) {
    case Kind::whole: {
        Whole whole{};
        return wire::take(record, whole) && arrive(peer, whole.tag, nullptr, record);
    }
    case Kind::offer: {
        Offer offer{};
        return wire::take(record, offer) && arrive(peer, offer.tag, &offer, {});
    }
    case Kind::grant: {
        Grant grant{};
        return wire::take(record, grant) && take_grant(from, grant);
    }
    case Kind::stretch: {
        Stretch stretch{};
        return wire::take(record, stretch) && take_stretch(from, stretch.receive, record);
    }
    case Kind::credit: {
        Credit credit{};
        if (!wire::take(record, credit) || credit.matched > peer.spent) return false;
        peer.refunded = credit.matched;
        peer.starved.reset();
        return true;
    }
    }
    return false;
}

bool Messenger::arrive(Correspondent &from, uint64_t tag, const Offer *offer, wire::Bytes bytes)
{
    from.arrived += cost(bytes.size());
    if (from.arrived - from.reported > allowance) return false;
    from.link.removed = false; // It has come back.
    const ofishim_envelope envelope{
        sizeof envelope, tag, offer != nullptr ? offer->length : bytes.size(), from.link.peer, 0};
    if (Request *receive = unmatched_.take_first(
            [&](const Request &each) { return each.pattern.matches(envelope); })) {
        match(*receive, from, envelope, offer, bytes);
    } else {
        arrivals_.push_back({envelope,
                             offer != nullptr ? std::optional(*offer) : std::nullopt,
                             {bytes.begin(), bytes.end()}});
        if (owes_credit(from)) schedule(from);
    }
    return true;
}

void Messenger::match(Request &receive, Correspondent &from, const ofishim_envelope &envelope,
                      const Offer *offer, wire::Bytes bytes) noexcept
{
    from.matched += cost(bytes.size());
    if (owes_credit(from)) schedule(from);
    receive.envelope = envelope;
    receive.buffer = receive.buffer.first(std::min(receive.buffer.size(), envelope.length));
    if (receive.buffer.size() < envelope.length) receive.status = OFISHIM_ERR_TRUNCATED;
    if (offer == nullptr) {
        std::copy_n(bytes.data(), receive.buffer.size(), receive.buffer.data());
        return complete(receive, receive.status);
    }
    if (from.link.failed()) return complete(receive, from.link.failure);

    watch(receive, &from.link);
    receive.counterpart = offer->send;
    if (offer->record.detail != 0 && direct_receives_left_ != 0 && !receive.buffer.empty()) {
        receive.direct =
            expose(receive, {receive.buffer.data(), receive.buffer.size(), nullptr}, Access::local);
    }
    receive.phase = Phase::granting;
    ++from.long_messages;
    enlist(receive);
}

// In large steps, unless the peer may be waiting for it.
bool Messenger::owes_credit(const Correspondent &peer) const noexcept
{
    const uint64_t owed = peer.matched - peer.reported;
    return owed >= allowance / 4 ||
           (owed != 0 && peer.arrived - peer.reported + cost(longest_whole_) > allowance);
}

// Has `link` probed while the request depends on it; null stops that.
void Messenger::watch(Request &request, Peer *link) noexcept
{
    if (request.link != nullptr) --request.link->watchers;
    request.link = link;
    if (link == nullptr) return;
    ++link->watchers;
    transport_.start_timing(*link);
}

void Messenger::peer_failed(Peer &link) noexcept
{
    if (Correspondent *peer = if_known(link)) {
        peer->chores = {};
        peer->long_messages = 0;
        peer->starved.reset();
    }
    Queue waiting = std::exchange(unmatched_, {});
    while (Request *receive = waiting.pop()) {
        if (receive->link != &link) unmatched_.push(*receive);
    }
    for (Request &request : stock_.all()) {
        if (request.link != &link) continue;
        if (request.with_provider && request.phase == Phase::receiving) {
            ++direct_receives_left_;
            transport_.endpoint().cancel(request);
        }
        complete(request, link.failure);
    }
}

void Messenger::forget(Peer &removed) noexcept
{
    if (Correspondent *peer = if_known(removed)) {
        bool interrupted = peer->long_messages != 0;
        arrivals_.remove_if([&](const Arrival &each) {
            if (each.envelope.peer != removed.peer) return false;
            interrupted = interrupted || each.offer;
            peer->matched += cost(each.bytes.size());
            return true;
        });
        // The protocol has no way to take back an offer or a grant.
        if (interrupted) {
            transport_.try_disconnect(removed);
            transport_.fail_link(removed, OFISHIM_ERR_PEER,
                                 "was removed while a long message was under way");
        }
        peer->starved.reset();
        if (owes_credit(*peer)) schedule(*peer);
    }
    while (Request *receive =
               unmatched_.take_first([&](const Request &each) { return each.link == &removed; })) {
        complete(*receive, OFISHIM_ERR_PEER);
    }
}

void Messenger::complete(Request &request, ofishim_status status) noexcept
{
    watch(request, nullptr);
    request.status = status;
    if (!request.with_provider) request.registrations.clear();
    if (request.callback == nullptr) {
        request.phase = Phase::done;
        return;
    }
    request.phase = Phase::calling_back;
    callbacks_.push(request);
    transport_.request_call_back();
}

// Frees it once the caller and the provider have both let go.
void Messenger::retire(Request &request) noexcept
{
    if (request.phase == Phase::done && !request.has_handle && !request.with_provider) {
        stock_.give(request);
    }
}

void Messenger::fail_request(const Progress &request)
{
    const ofishim_envelope &envelope = request.envelope;
    if (request.status == OFISHIM_ERR_CANCELED) fail(request.status, "the receive was canceled");
    const Peer &link = transport_.peers().at(envelope.peer);
    if (request.status != OFISHIM_ERR_TRUNCATED) fail_unusable(link);
    fail(request.status,
         "the message with tag %" PRIu64 " from %s has %zu bytes, and the buffer %zu", envelope.tag,
         describe(link).c_str(), envelope.length, request.buffer.size());
}

void Messenger::call_back() noexcept
{
    std::unique_lock lock(progress_.mutex());
    if (calling_back_ != std::thread::id()) return;
    calling_back_ = std::this_thread::get_id();
    // Only those that are due now, or callbacks that start operations could keep us for ever.
    Queue due = std::exchange(callbacks_, {});
    while (Request *request = due.pop()) {
        if (request->status != OFISHIM_OK) {
            guarded(
                "a tagged operation", [&] { return rank(); }, [&] { fail_request(*request); });
        }
        lock.unlock();
        try {
            request->callback(request->user, request->status, &request->envelope);
        } catch (...) {
            transport_.options().log(OFISHIM_LOG_ERROR, "a callback threw: %s", caught().message);
        }
        lock.lock();
        request->phase = Phase::done;
        retire(*request);
    }
    calling_back_ = {};
    if (callbacks_.front() != nullptr) transport_.request_call_back();
}

} // namespace ofishim::tagged
