#include "transport/transport.hpp"

#include "base/text.hpp"

namespace ofishim {
namespace {

// Enough to keep a link busy while an acknowledgement travels back, and to make them rare: over TCP
// each costs the receiver a quarter of what a full batch does.
constexpr uint64_t credit_bytes = uint64_t{768} << 10;
constexpr uint64_t credit_batches = 16;

std::vector<Endpoint *> distinct(Endpoint &endpoint, Endpoint *atomics)
{
    if (atomics == nullptr || atomics == &endpoint) return {&endpoint};
    return {&endpoint, atomics};
}

} // namespace

Transport::Transport(Endpoint &endpoint, Endpoint *atomics, std::vector<Address> members, int rank,
                     TransportOptions options)
    : endpoint_(endpoint), atomics_(atomics), endpoints_(distinct(endpoint, atomics)),
      options_(options),
      credit_(std::max(credit_bytes, credit_batches * wire::weight(options.batch_size))),
      peers_(std::move(members), rank), liveness_(*this, options.timeout), sender_(*this),
      receiver_(*this), progress_(*this, wait_descriptors(), options.progress_thread)
{
}

void Transport::attach(wire::Family family, Handler &handler) noexcept
{
    handlers_[static_cast<size_t>(family)] = &handler;
}

void Transport::start() noexcept
{
    const ProgressGuard guard(mutex());
    retry();
}

bool Transport::resolve(Peer &peer) noexcept
{
    if (peer.failed()) return false;
    if (peer.destination != FI_ADDR_NOTAVAIL) [[likely]]
        return true;
    try {
        peer.destination = endpoint_.insert(peer.address.name);
        peer.atomics_destination =
            endpoints_.size() > 1 ? atomics_->insert(peer.address.atomics_name) : peer.destination;
        return true;
    } catch (...) {
        fail_peer(peer, OFISHIM_ERR_PEER, "cannot be addressed: %s", caught().message);
        return false;
    }
}

void Transport::fail_peer(Peer &peer, ofishim_status status, const char *cause, ...) noexcept
{
    if (peer.failed()) return;
    peer.failure = status;
    va_list arguments;
    va_start(arguments, cause);
    try {
        peer.failure_text = vformat(cause, arguments);
    } catch (const std::bad_alloc &) {
        peer.failure_text = "failed"; // Short enough to need no allocation.
    }
    va_end(arguments);
    options_.log(OFISHIM_LOG_DEBUG, "peer %d %s", peer.number, peer.failure_text.c_str());

    endpoint_.give_up_on(peer.destination);
    sender_.discard(peer);
    receiver_.discard(peer);
    for (Handler *handler : handlers_) handler->on_peer_failed(peer);
}

void Transport::fail_peer_by_provider(Peer &peer, int error) noexcept
{
    try {
        fail_peer(peer, OFISHIM_ERR_PEER,
                  "has died or cannot be reached: the provider reports \"%s\"",
                  endpoint_.error_text(error).c_str());
    } catch (const std::bad_alloc &) {
        fail_peer(peer, OFISHIM_ERR_PEER, "failed");
    }
}

bool Transport::poll(Instant now) noexcept
{
    sender_.send_open_batches();
    receiver_.repost_spent_buffer();
    const size_t completions = poll_endpoints();
    if (has_backlog()) retry();
    if (liveness_.tick(now)) {
        for (Handler *handler : handlers_) handler->on_tick();
    }
    return completions != 0;
}

size_t Transport::poll_endpoints() noexcept
{
    size_t completions = 0;
    try {
        for (Endpoint *endpoint : endpoints_) completions += endpoint->poll();
    } catch (...) {
        // Without its queue no operation can finish, so none may wait.
        for (size_t number = 0; number < peers_.size(); ++number) {
            fail_peer(peers_.at(static_cast<int>(number)), OFISHIM_ERR_PROVIDER,
                      "cannot be reached: %s", caught().message);
        }
    }
    return completions;
}

void Transport::retry() noexcept
{
    sender_.retry();
    receiver_.retry();
    if (!std::exchange(retry_requested_, false)) return;
    for (Handler *handler : handlers_) {
        if (handler->retry()) retry_requested_ = true;
    }
}

bool Transport::has_open_batches() const noexcept
{
    return sender_.has_open_batches();
}

bool Transport::has_backlog() const noexcept
{
    return sender_.has_backlog() || receiver_.has_backlog() || retry_requested_;
}

std::vector<int> Transport::wait_descriptors() const
{
    std::vector<int> descriptors;
    descriptors.reserve(endpoints_.size());
    for (const Endpoint *endpoint : endpoints_) descriptors.push_back(endpoint->wait_descriptor());
    return descriptors;
}

bool Transport::may_sleep() noexcept
{
    return std::all_of(endpoints_.begin(), endpoints_.end(),
                       [](Endpoint *endpoint) { return endpoint->may_sleep(); });
}

bool Transport::has_callbacks() const noexcept
{
    return callbacks_requested_;
}

void Transport::run_callbacks() noexcept
{
    callbacks_requested_ = false;
    for (Handler *handler : handlers_) handler->run_callbacks();
}

} // namespace ofishim
