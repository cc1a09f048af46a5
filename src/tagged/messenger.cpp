// The application's side of tagged messages.
#include "tagged/messenger.hpp"

#include "base/random.hpp"

namespace ofishim::tagged {
namespace {

// Each stretch shows that the peer lives, and lets other traffic in.
constexpr size_t stretch_limit = size_t{16} << 20;
// Fewer, and a private tag could come round again while a lost peer's data is still on its way.
constexpr unsigned fewest_tag_bits = 32;

} // namespace

Messenger::Messenger(ProgressEngine &progress)
    : progress_(progress), transport_(progress.transport()),
      longest_whole_(transport_.batch_room().records - sizeof(Whole)),
      longest_stretch_(stretch_limit), direct_receives_left_(0), next_private_tag_(random_token())
{
    const Traits &traits = transport_.endpoint().traits();
    if (traits.tagged && traits.tag_bits >= fewest_tag_bits &&
        traits.max_message >= 4 * longest_whole_) {
        longest_stretch_ = std::min(stretch_limit, traits.max_message);
        direct_receives_left_ = traits.receive_depth / 2;
    }
    transport_.attach(wire::Family::tagged, *this);
}

Messenger::Correspondent &Messenger::correspondent(Peer &link)
{
    const auto index = static_cast<size_t>(link.peer);
    if (index >= correspondents_.size()) correspondents_.resize(index + 1);
    if (!correspondents_[index]) {
        busy_.reserve(correspondents_.capacity());
        correspondents_[index] = std::make_unique<Correspondent>(link);
    }
    return *correspondents_[index];
}

Messenger::Correspondent &Messenger::known(const Peer &link) noexcept
{
    return *correspondents_[static_cast<size_t>(link.peer)];
}

Messenger::Correspondent *Messenger::if_known(const Peer &link) noexcept
{
    const auto index = static_cast<size_t>(link.peer);
    return index < correspondents_.size() ? correspondents_[index].get() : nullptr;
}

Messenger::Way Messenger::way_for(const Correspondent &to, Gather message) const noexcept
{
    if (message.length > longest_whole_) return Way::offered;
    if (message.length == 0 || !transport_.worth_borrowing(message.pieces.back().iov_len))
        return Way::copied;
    // Connecting needs the peer, which a short message must not wait for.
    if (to.link.acknowledged == 0 && to.link.applied == 0) return Way::copied;
    // Alone it saves a round trip. In a stream the receiver's copy would tell, so only the first of
    // each batch is lent, and carries the offers of the others.
    const Message *open = to.link.open;
    return open == nullptr || !open->has_borrowed() ? Way::lent : Way::offered;
}

// Its batch is null while the peer or the transport has no room for the message.
Messenger::Place Messenger::place_for(Correspondent &to, Gather message)
{
    require_usable(to.link);
    const size_t length = message.length;
    const Way way = way_for(to, message);
    const bool whole = way != Way::offered;
    if (to.spent - to.refunded + cost(whole ? length : 0) > allowance) {
        if (!to.starved) to.starved.emplace(transport_, to.link);
        return {};
    }
    return {transport_.try_batch(to.link, {whole ? sizeof(Whole) + length : sizeof(Offer)}), way};
}

// With a `lender`, the last piece is sent from where it lies.
void Messenger::add_whole(Correspondent &to, Message &batch, uint64_t tag, Gather message,
                          const Request *lender)
{
    const iovec lent = lender != nullptr ? message.pieces.back() : iovec{};
    std::byte *place = batch.add(Whole{record_of<Whole>(message.length - lent.iov_len), tag});
    for (const iovec &piece : message.pieces.first(message.pieces.size() - (lender ? 1 : 0))) {
        place = std::copy_n(static_cast<const std::byte *>(piece.iov_base), piece.iov_len, place);
    }
    if (lender != nullptr)
        batch.borrow({static_cast<std::byte *>(lent.iov_base), lent.iov_len}, lender->name);
    to.spent += cost(message.length);
}

// Behind other large messages there is no hurry, and those that wait can share a batch.
void Messenger::send_unless_streaming(ProgressLock &turn, Correspondent &to)
{
    if (to.long_messages + to.lent_messages == 1) turn.send(to.link);
}

Request &Messenger::start_send(ProgressLock &turn, Correspondent &to, Place place, uint64_t tag,
                               Gather message, Notice notice)
{
    Message &batch = *place.batch;
    const Way way = place.way;
    Request &request = make_request(notice, way == Way::offered ? message.pieces.size() : 0);
    request.envelope = {sizeof request.envelope, tag, message.length, to.link.peer, 0};
    if (way == Way::copied) {
        add_whole(to, batch, tag, message, nullptr);
        turn.send(to.link);
        complete(request, to.link.failure);
    } else if (way == Way::lent) {
        ++to.lent_messages;
        request.phase = Phase::lending;
        watch(request, &to.link);
        add_whole(to, batch, tag, message, &request);
        send_unless_streaming(turn, to);
    } else {
        add_offer(turn, to, batch, message, request);
    }
    return request;
}

void Messenger::returned(Peer &to, uint64_t receipt) noexcept
{
    Request *lender = stock_.find(receipt, to, Phase::lending);
    if (lender == nullptr) return;
    --known(to).lent_messages;
    complete(*lender, OFISHIM_OK);
}

void Messenger::send(int peer, uint64_t tag, Gather message)
{
    ProgressLock turn(progress_);
    refuse_to_wait_in_callback();
    Correspondent &to = correspondent(transport_.peers().at(peer));
    Place place;
    turn.wait_until([&] { return (place = place_for(to, message)).batch != nullptr; });
    if (place.way == Way::copied) {
        add_whole(to, *place.batch, tag, message, nullptr);
        turn.send(to.link);
        return require_usable(to.link);
    }
    ofishim_request *handle = nullptr;
    Request &request = start_send(turn, to, place, tag, message, {.handle = &handle});
    turn.wait_until([&] { return request.phase == Phase::done; });
    ofishim_envelope envelope;
    conclude(request, envelope);
}

bool Messenger::try_send(int peer, uint64_t tag, Gather message, Notice notice)
{
    ProgressLock turn(progress_);
    Correspondent &to = correspondent(transport_.peers().at(peer));
    Place place = place_for(to, message);
    if (place.batch == nullptr) {
        turn.poll();
        place = place_for(to, message);
        if (place.batch == nullptr) return false;
    }
    if (start_send(turn, to, place, tag, message, notice).phase == Phase::calling_back) turn.poll();
    return true;
}

void Messenger::receive(Pattern pattern, std::span<std::byte> buffer, ofishim_envelope &envelope)
{
    ProgressLock turn(progress_);
    refuse_to_wait_in_callback();
    ofishim_request *handle = nullptr;
    Request &request = post_receive(turn, pattern, buffer, {.handle = &handle});
    turn.wait_until([&] { return request.phase == Phase::done; });
    conclude(request, envelope);
}

void Messenger::start_receive(Pattern pattern, std::span<std::byte> buffer, Notice notice)
{
    ProgressLock turn(progress_);
    if (post_receive(turn, pattern, buffer, notice).phase == Phase::calling_back) turn.poll();
}

Request &Messenger::post_receive(ProgressLock &turn, Pattern pattern, std::span<std::byte> buffer,
                                 Notice notice)
{
    const auto arrival = find_arrival(pattern);
    Request &request = make_request(notice);
    request.pattern = pattern;
    request.buffer = buffer;
    request.envelope = {sizeof request.envelope, 0, 0, pattern.peer, 0};
    if (arrival == arrivals_.end()) {
        request.phase = Phase::unmatched;
        if (pattern.peer != OFISHIM_ANY_PEER) watch(request, &transport_.peers().at(pattern.peer));
        unmatched_.push(request);
        return request;
    }
    Correspondent &from = known(transport_.peers().at(arrival->envelope.peer));
    match(request, from, arrival->envelope, arrival->offer ? &*arrival->offer : nullptr,
          arrival->bytes);
    arrivals_.erase(arrival);
    // Behind other long messages there is no hurry, and grants that wait can share a batch.
    if (from.busy && from.long_messages <= 1) {
        turn.engage();
        do_chores(from);
    }
    return request;
}

// Fails if there is none, and the peer can send no more.
std::list<Messenger::Arrival>::iterator Messenger::find_arrival(Pattern pattern)
{
    const auto found = std::ranges::find_if(arrivals_, [&](const Arrival &arrival) {
        // A lost peer's offer fails the receive that takes it, which must be one that names the
        // peer.
        return pattern.matches(arrival.envelope) &&
               (!arrival.offer || pattern.peer != OFISHIM_ANY_PEER ||
                !transport_.peers().at(arrival.envelope.peer).failed());
    });
    if (found == arrivals_.end() && pattern.peer != OFISHIM_ANY_PEER) {
        require_usable(transport_.peers().at(pattern.peer));
    }
    return found;
}

bool Messenger::probe(Pattern pattern, ofishim_envelope &envelope)
{
    ProgressLock turn(progress_);
    auto arrival = find_arrival(pattern);
    if (arrival == arrivals_.end()) {
        turn.poll();
        arrival = find_arrival(pattern);
    }
    if (arrival == arrivals_.end()) {
        if (pattern.peer != OFISHIM_ANY_PEER)
            ask_for_sign_of_life(turn, transport_.peers().at(pattern.peer));
        return false;
    }
    envelope = arrival->envelope;
    return true;
}

// A loop of probes waits on the peer as a receive does, but has no request to watch it.
void Messenger::ask_for_sign_of_life(ProgressLock &turn, Peer &link)
{
    if (link.requested > link.acknowledged || &link == &transport_.peers().self()) return;
    Instant &due = correspondent(link).probe_due;
    const Instant now = Clock::now();
    if (now < due) return;
    due = now + transport_.tick_period();
    turn.engage();
    transport_.request_acknowledgement(link, link.sent + 1);
}

void Messenger::wait(Request &request, ofishim_envelope &envelope)
{
    ProgressLock turn(progress_);
    if (request.phase != Phase::done) refuse_to_wait_in_callback();
    turn.wait_until([&] { return request.phase == Phase::done; });
    conclude(request, envelope);
}

bool Messenger::test(Request &request, ofishim_envelope &envelope)
{
    ProgressLock turn(progress_);
    if (request.phase != Phase::done) turn.poll();
    if (request.phase != Phase::done) return false;
    conclude(request, envelope);
    return true;
}

void Messenger::cancel(Request &request)
{
    ProgressLock turn(progress_);
    if (request.phase != Phase::unmatched) return;
    unmatched_.take_first([&](const Request &each) { return &each == &request; });
    complete(request, OFISHIM_ERR_CANCELED);
    if (request.phase == Phase::calling_back) turn.poll();
}

Messenger::Counts Messenger::counts() const noexcept
{
    Counts counts{0, arrivals_.size(), 0, 0};
    for (const Request *each = unmatched_.front(); each != nullptr; each = each->next)
        ++counts.waiting_receives;
    for (const auto &peer : correspondents_) {
        if (!peer) continue;
        counts.long_messages += peer->long_messages;
        if (peer->starved) ++counts.starved_peers;
    }
    return counts;
}

// The handle is set now, since the callback may look for it before the starting call returns.
// Nothing may fail afterwards.
Request &Messenger::make_request(Notice notice, size_t pieces)
{
    Request &request = stock_.take(*this);
    try {
        request.pieces.reserve(pieces);
    } catch (...) {
        stock_.give(request);
        throw;
    }
    request.finished = on_finished;
    request.callback = notice.callback;
    request.user = notice.user;
    request.has_handle = notice.handle != nullptr;
    if (request.has_handle) *notice.handle = &request;
    return request;
}

void Messenger::refuse_to_wait_in_callback() const
{
    if (calling_back_ == std::this_thread::get_id()) [[unlikely]] {
        fail(OFISHIM_ERR_ARGUMENT, "a callback must not wait; start the operation instead");
    }
}

// Frees a request that is done, and fails as it did.
void Messenger::conclude(Request &request, ofishim_envelope &envelope)
{
    envelope = request.envelope;
    request.has_handle = false;
    if (request.status == OFISHIM_OK) [[likely]]
        return retire(request);
    const Progress failed = request;
    retire(request);
    fail_request(failed);
}

} // namespace ofishim::tagged
