// The application's side of tagged messages.
#include "tagged/messenger.hpp"

#include "base/random.hpp"

namespace ofishim::tagged {
namespace {

// Beyond this, two copies cost more than the round trip that avoids them.
constexpr size_t whole_limit = size_t{48} << 10;
// Each stretch shows that the peer lives, and lets other traffic in.
constexpr size_t stretch_limit = size_t{16} << 20;
// Fewer, and a private tag could come round again while a lost peer's data is still on its way.
constexpr unsigned fewest_tag_bits = 32;

} // namespace

Messenger::Messenger(Driver &driver)
    : driver_(driver), transport_(driver.transport()),
      longest_whole_(std::min(whole_limit, transport_.batch_room().records - sizeof(Whole))),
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

Messenger::Correspondent &Messenger::correspondent(Link &link)
{
    const auto index = static_cast<size_t>(link.peer);
    if (index >= correspondents_.size()) correspondents_.resize(index + 1);
    if (!correspondents_[index]) {
        busy_.reserve(correspondents_.capacity());
        correspondents_[index] = std::make_unique<Correspondent>(link);
    }
    return *correspondents_[index];
}

Messenger::Correspondent &Messenger::known(const Link &link) noexcept
{
    return *correspondents_[static_cast<size_t>(link.peer)];
}

// Null while the peer or the transport has no room for a message of `length`.
Message *Messenger::batch_for(Correspondent &to, size_t length)
{
    require_usable(to.link);
    const bool whole = length <= longest_whole_;
    if (to.spent - to.refunded + cost(whole ? length : 0) > allowance) {
        if (!to.starved) to.starved.emplace(transport_, to.link);
        return nullptr;
    }
    return transport_.try_batch(to.link, {whole ? sizeof(Whole) + length : sizeof(Offer)});
}

void Messenger::add_whole(Turn &turn, Correspondent &to, Message &batch, uint64_t tag,
                          Gather message)
{
    std::byte *place = batch.add(Whole{record_of<Whole>(message.length), tag});
    for (const iovec &piece : message.pieces) {
        place = std::copy_n(static_cast<const std::byte *>(piece.iov_base), piece.iov_len, place);
    }
    to.spent += cost(message.length);
    turn.send(to.link);
    require_usable(to.link);
}

void Messenger::send(int peer, uint64_t tag, Gather message)
{
    Turn turn(driver_);
    refuse_to_wait_in_callback();
    Correspondent &to = correspondent(transport_.roster().at(peer));
    Message *batch = nullptr;
    turn.wait_until([&] { return (batch = batch_for(to, message.length)) != nullptr; });
    if (message.length <= longest_whole_) return add_whole(turn, to, *batch, tag, message);

    ofishim_request *handle = nullptr;
    Request &request = add_offer(turn, to, *batch, tag, message, {.handle = &handle});
    turn.wait_until([&] { return request.phase == Phase::done; });
    ofishim_envelope envelope;
    conclude(request, envelope);
}

bool Messenger::try_send(int peer, uint64_t tag, Gather message, Notice notice)
{
    Turn turn(driver_);
    Correspondent &to = correspondent(transport_.roster().at(peer));
    Message *batch = batch_for(to, message.length);
    if (batch == nullptr) {
        turn.poll();
        batch = batch_for(to, message.length);
        if (batch == nullptr) return false;
    }
    if (message.length > longest_whole_) {
        add_offer(turn, to, *batch, tag, message, notice);
        return true;
    }
    Request &request = make_request(notice);
    request.envelope = {sizeof request.envelope, tag, message.length, peer, 0};
    try {
        add_whole(turn, to, *batch, tag, message);
    } catch (...) {
        stock_.give(request);
        throw;
    }
    complete(request, OFISHIM_OK);
    if (notice.callback != nullptr) turn.poll();
    return true;
}

void Messenger::receive(Pattern pattern, std::span<std::byte> buffer, ofishim_envelope &envelope)
{
    Turn turn(driver_);
    refuse_to_wait_in_callback();
    ofishim_request *handle = nullptr;
    Request &request = post_receive(turn, pattern, buffer, {.handle = &handle});
    turn.wait_until([&] { return request.phase == Phase::done; });
    conclude(request, envelope);
}

void Messenger::start_receive(Pattern pattern, std::span<std::byte> buffer, Notice notice)
{
    Turn turn(driver_);
    if (post_receive(turn, pattern, buffer, notice).phase == Phase::calling_back) turn.poll();
}

Request &Messenger::post_receive(Turn &turn, Pattern pattern, std::span<std::byte> buffer,
                                 Notice notice)
{
    const auto arrival = find_arrival(pattern);
    Request &request = make_request(notice);
    request.pattern = pattern;
    request.buffer = buffer;
    request.envelope = {sizeof request.envelope, 0, 0, pattern.peer, 0};
    if (arrival == arrivals_.end()) {
        request.phase = Phase::unmatched;
        if (pattern.peer != OFISHIM_ANY_PEER) watch(request, &transport_.roster().at(pattern.peer));
        unmatched_.push(request);
        return request;
    }
    Correspondent &from = known(transport_.roster().at(arrival->envelope.peer));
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
    const auto found = std::ranges::find_if(
        arrivals_, [&](const Arrival &arrival) { return pattern.matches(arrival.envelope); });
    if (found == arrivals_.end() && pattern.peer != OFISHIM_ANY_PEER) {
        require_usable(transport_.roster().at(pattern.peer));
    }
    return found;
}

bool Messenger::probe(Pattern pattern, ofishim_envelope &envelope)
{
    Turn turn(driver_);
    auto arrival = find_arrival(pattern);
    if (arrival == arrivals_.end()) {
        turn.poll();
        arrival = find_arrival(pattern);
    }
    if (arrival == arrivals_.end()) return false;
    envelope = arrival->envelope;
    return true;
}

void Messenger::wait(Request &request, ofishim_envelope &envelope)
{
    Turn turn(driver_);
    if (request.phase != Phase::done) refuse_to_wait_in_callback();
    turn.wait_until([&] { return request.phase == Phase::done; });
    conclude(request, envelope);
}

bool Messenger::test(Request &request, ofishim_envelope &envelope)
{
    Turn turn(driver_);
    if (request.phase != Phase::done) turn.poll();
    if (request.phase != Phase::done) return false;
    conclude(request, envelope);
    return true;
}

void Messenger::cancel(Request &request)
{
    Turn turn(driver_);
    if (request.phase != Phase::unmatched) return;
    unmatched_.take_first([&](const Request &each) { return &each == &request; });
    complete(request, OFISHIM_ERR_CANCELED);
    if (request.phase == Phase::calling_back) turn.poll();
}

// The handle is set now, since the callback may look for it before the starting call returns.
Request &Messenger::make_request(Notice notice)
{
    Request &request = stock_.take(*this);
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
