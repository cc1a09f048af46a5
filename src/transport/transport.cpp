#include "transport/transport.hpp"

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// Enough to keep a link busy while an acknowledgement travels back, and to make them rare: over TCP
// each costs the receiver a quarter of what a full batch does.
constexpr uint64_t credit_bytes = uint64_t{768} << 10;
constexpr uint64_t credit_batches = 16;
constexpr size_t note_bytes = size_t{16} << 10;

Duration tick_period_for(Duration timeout)
{
    constexpr Duration longest = 250ms;
    return timeout == Duration::zero() ? longest : std::clamp<Duration>(timeout / 20, 2ms, longest);
}

size_t whole_words(size_t bytes)
{
    return bytes & ~size_t{7};
}

} // namespace

Transport::Transport(Endpoint &endpoint, Endpoint *atomics, PeerTable peers,
                     TransportOptions options)
    : endpoint_(endpoint), atomics_(atomics), peers_(std::move(peers)), options_(options),
      token_(peers_.self().address.token),
      credit_(std::max(credit_bytes, credit_batches * wire::weight(options.batch_size))),
      introduction_(options.open_membership ? encode(peers_.self().address) : ofishim_address{}),
      batches_(batch_count,
               [this] {
                   const size_t size = whole_words(options_.batch_size);
                   return make_message({size, size - sizeof(wire::Header), note_bytes}, on_sent);
               }),
      answers_(answer_count, [this] { return make_message({options_.batch_size}, on_sent); }),
      tick_period_(tick_period_for(options.timeout))
{
    // Half of a shallow queue is left for the receives of tagged messages.
    const size_t depth = std::clamp<size_t>(endpoint.traits().receive_depth / 2, 1, receive_count);
    while (receives_.size() < depth) {
        receives_.push_back(make_message({options_.batch_size}, on_received));
        idle_receives_.push_back(receives_.back().get());
    }
    reserve_lists();
}

std::unique_ptr<Message> Transport::make_message(Room capacity, decltype(Posted::finished) finished)
{
    auto message = std::make_unique<Message>(*this, endpoint_, capacity);
    message->finished = finished;
    return message;
}

void Transport::reserve_lists()
{
    opened_.reserve(peers_.size() + 1);
    backlog_.reserve(peers_.size() + 1);
    timed_.reserve(peers_.size() + 1);
}

void Transport::attach(wire::Family family, Service &service) noexcept
{
    services_[static_cast<size_t>(family)] = &service;
}

void Transport::start() noexcept
{
    work_off_backlog();
}

Peer &Transport::add_peer(Address address)
{
    if (Peer *known = peers_.find(address.token)) return *known;
    reserve_lists();
    return peers_.add(std::move(address));
}

bool Transport::resolve(Peer &link) noexcept
{
    if (link.failed()) return false;
    if (link.destination != FI_ADDR_NOTAVAIL) [[likely]]
        return true;
    try {
        link.unanswered.reserve(batches_per_link);
        link.destination = endpoint_.insert(link.address.name);
        const bool separate = atomics_ != nullptr && atomics_ != &endpoint_;
        link.atomics_destination =
            separate ? atomics_->insert(link.address.atomics_name) : link.destination;
        return true;
    } catch (...) {
        fail_link(link, OFISHIM_ERR_PEER, "cannot be addressed: %s", caught().message);
        return false;
    }
}

Room Transport::batch_room() const noexcept
{
    const size_t body = whole_words(options_.batch_size) - sizeof(wire::Header);
    return {body - sizeof introduction_, body, note_bytes};
}

bool Transport::poll(Instant now) noexcept
{
    opened_.sweep([this](Peer &link) {
        send(link);
        return false;
    });
    repost_spent_receive();
    size_t completions = 0;
    try {
        completions = endpoint_.poll();
        if (atomics_ != nullptr && atomics_ != &endpoint_) completions += atomics_->poll();
    } catch (...) {
        // Without its queue no operation can finish, so none may wait.
        for (size_t peer = 0; peer < peers_.size(); ++peer) {
            fail_link(peers_.at(static_cast<int>(peer)), OFISHIM_ERR_PROVIDER,
                      "cannot be reached: %s", caught().message);
        }
    }
    if (has_backlog()) work_off_backlog();
    if (now - last_tick_ >= tick_period_) tick(now);
    return completions != 0;
}

void Transport::work_off_backlog() noexcept
{
    while (!idle_receives_.empty() && post_receive(*idle_receives_.back())) {
        idle_receives_.pop_back();
    }
    backlog_.sweep([this](Peer &link) {
        post_queued(link);
        apply_parked(link);
        if (link.owes_answer) pay_answer(link);
        return link.unposted.first != nullptr || link.owes_answer ||
               link.parked.contains(link.applied);
    });
    if (!std::exchange(advance_requested_, false)) return;
    for (Service *service : services_) {
        if (service != nullptr && service->advance()) advance_requested_ = true;
    }
}

void Transport::call_back() const noexcept
{
    for (Service *service : services_) {
        if (service != nullptr) service->call_back();
    }
}

} // namespace ofishim
