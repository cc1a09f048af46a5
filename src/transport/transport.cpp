#include "transport/transport.hpp"

#include "base/text.hpp"

namespace ofishim {
namespace {

// Enough to keep a link busy while an acknowledgement travels back, and to make them rare: over TCP
// each costs the receiver a quarter of what a full batch does.
constexpr uint64_t credit_bytes = uint64_t{768} << 10;
constexpr uint64_t credit_batches = 16;

constexpr Traits shared_memory_traits{.iov_limit = Traits::max_iov_limit,
                                      .batch_size = size_t{120} << 10};
static_assert(shared_memory_traits.batch_size <= Ring::longest_message);

std::vector<Endpoint *> distinct(const Endpoints &given)
{
    if (given.endpoint == nullptr) return {};
    if (given.atomics == nullptr || given.atomics == given.endpoint) return {given.endpoint};
    return {given.endpoint, given.atomics};
}

std::optional<ShmEndpoint> open_inbox(PeerTable &peers, const Endpoints &endpoints,
                                      size_t batch_size, bool has_thread)
{
    if (endpoints.inbox.flags == nullptr || batch_size > Ring::longest_message) return std::nullopt;
    return std::optional<ShmEndpoint>(std::in_place, peers, endpoints.inbox, has_thread);
}

} // namespace

Transport::Transport(const Endpoints &endpoints, std::vector<Address> members, int rank,
                     TransportOptions options)
    : endpoint_(endpoints.endpoint), atomics_(endpoints.atomics), endpoints_(distinct(endpoints)),
      find_inbox_(endpoints.find_inbox),
      traits_(endpoint_ != nullptr ? endpoint_->traits() : shared_memory_traits), options_(options),
      credit_(std::max(credit_bytes, credit_batches * wire::weight(traits_.batch_size))),
      peers_(std::move(members), rank), liveness_(*this, options.timeout), sender_(*this),
      receiver_(*this), receive_buffers_(*this),
      shm_(open_inbox(peers_, endpoints, traits_.batch_size, options.progress_thread)),
      progress_(*this, wait_descriptors(), options.progress_thread, options.status)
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

Peer &Transport::add_peer(Address address)
{
    const size_t known = peers_.size();
    Peer &peer = peers_.add(std::move(address));
    if (peers_.size() == known) return peer;
    progress_.announce();
    if (!shm_) return peer;
    if (Inbox inbox = find_inbox_(peer); inbox.flags != nullptr)
        shm_->connect(peer, std::move(inbox));
    return peer;
}

bool Transport::resolve(Peer &peer) noexcept
{
    if (peer.failed()) return false;
    if (peer.destination != FI_ADDR_NOTAVAIL) [[likely]]
        return true;
    try {
        peer.destination = endpoint_->insert(peer.address.name);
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
        peer.failure_text = failure_texts_.insert(vformat(cause, arguments)).first->c_str();
    } catch (const std::bad_alloc &) {
        peer.failure_text = "failed";
    }
    va_end(arguments);
    options_.log(OFISHIM_LOG_DEBUG, "peer %d %s", peer.number, peer.failure_text);

    peers_.note_failure(peer);
    events_.note_loss(peer);
    progress_.announce();
    if (endpoint_ != nullptr) endpoint_->give_up_on(peer.destination);
    if (endpoint_ != nullptr && status == OFISHIM_ERR_TIMEOUT) endpoint_->note_silence();
    sender_.discard(peer);
    receiver_.discard(peer);
    links(peer).keep_rail_from_serving();
    for (Handler *handler : handlers_) handler->on_peer_failed(peer);
    if (rails_) rails_->on_peer_failed(peer);
}

void Transport::fail_peer_by_provider(Peer &peer, int error) noexcept
{
    try {
        fail_peer(peer, OFISHIM_ERR_PEER,
                  "has died or cannot be reached: the provider reports \"%s\"",
                  endpoint_->error_text(error).c_str());
    } catch (const std::bad_alloc &) {
        fail_peer(peer, OFISHIM_ERR_PEER, "failed");
    }
}

bool Transport::poll(Instant now) noexcept
{
    sender_.send_open_batches();
    receive_buffers_.repost_spent();
    const size_t completions = poll_endpoints();
    if (has_backlog()) retry();
    if (liveness_.tick(now)) tick();
    return completions != 0;
}

void Transport::tick() noexcept
{
    descriptor_limit_.run(options_.log, peers_.size());
    receiver_.hold().on_tick();
    for (Handler *handler : handlers_) handler->on_tick();
    receive_buffers_.on_tick();
    sender_.on_tick();
    log_unattributed_errors();
    peers_.retire_failed([this](Peer &peer) LOCKED {
        if (shm_) shm_->disconnect(peer);
        if (peer.destination == FI_ADDR_NOTAVAIL) return;
        endpoint_->remove(peer.destination, peer.address.name);
        if (endpoints_.size() > 1 && peer.atomics_destination != FI_ADDR_NOTAVAIL)
            atomics_->remove(peer.atomics_destination, peer.address.atomics_name);
        peer.destination = peer.atomics_destination = FI_ADDR_NOTAVAIL;
    });
}

void Transport::log_unattributed_errors() noexcept
try {
    for (Endpoint *endpoint : endpoints_) {
        const int error = endpoint->take_unattributed_error();
        if (error == 0) continue;
        options_.log(
            OFISHIM_LOG_WARN,
            "the provider dropped a request with \"%s\", so a peer may time out. One cause "
            "is an access to a window that this rank has abandoned",
            endpoint->error_text(error).c_str());
    }
} catch (const std::bad_alloc &) {
    return; // Only the warning is lost.
}

size_t Transport::poll_rings(size_t most) noexcept
{
    if (!shm_) return 0;
    return shm_->poll(
        [this](wire::Bytes message) {
            assert_locked();
            receiver_.receive_from_ring(message);
        },
        most);
}

size_t Transport::poll_endpoints() noexcept
{
    size_t completions = poll_rings();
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
    receive_buffers_.retry();
    sender_.retry();
    receiver_.retry();
    if (rails_) rails_->retry();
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
    return sender_.has_backlog() || receiver_.has_backlog() || receive_buffers_.has_unposted() ||
           retry_requested_ || (rails_ && rails_->has_backlog());
}

WaitDescriptors Transport::wait_descriptors() const
{
    WaitDescriptors descriptors;
    for (const Endpoint *endpoint : endpoints_) {
        if (endpoint->wait_descriptor() >= 0)
            descriptors.provider.push_back(endpoint->wait_descriptor());
        if (endpoint->needs_timer()) descriptors.incomplete = true;
    }
    if (shm_) descriptors.doorbell = shm_->doorbell();
    return descriptors;
}

bool Transport::may_sleep() noexcept
{
    for (Endpoint *endpoint : endpoints_) {
        if (endpoint->wait_descriptor() >= 0 && !endpoint->may_sleep()) return false;
    }
    return !shm_ || shm_->may_sleep();
}

void Transport::stay_awake() noexcept
{
    if (shm_) shm_->stay_awake();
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
