#include "channel/channel.hpp"

#include "base/text.hpp"
#include "channel/scheduler.hpp"

#include <rdma/fi_errno.h>

namespace ofishim::channel {
namespace {

// After -FI_EAGAIN the provider need not signal its descriptor, so a timer retries.
constexpr Duration retry_delay = std::chrono::milliseconds(1);

} // namespace

Channel::Channel(Resources shared, const Address &peer, const Options &options)
    : shared_(shared), max_message_(options.max_message), peer_(encode(peer)),
      peer_text_(to_text(peer)), is_client_(true)
{
    prepare(options);
    connection_.emplace(shared_.domain, peer, static_cast<Connection::Observer &>(*this));
}

Channel::Channel(Resources shared, const void *listener, void *user, ConnectionRequest request,
                 Greeting greeting)
    : shared_(shared), state_(State::incoming), user_(user), listener_(listener),
      max_message_(greeting.max_message), incoming_pending_(true), request_(std::move(request))
{
    if (const auto peer = request_->peer()) {
        peer_ = encode(*peer);
        peer_text_ = to_text(*peer);
    }
}

ofishim_channel_info Channel::info() const noexcept
{
    return {sizeof(ofishim_channel_info), local_, peer_, was_connected_ ? max_message_ : 0};
}

Report::Row Channel::describe() const
{
    constexpr std::array states{"incoming", "connecting", "open", "closing", "ended"};
    return {{"peer", peer_text_},
            {"state", states[static_cast<size_t>(state_)]},
            {"buffers_sending", sends_ ? sends_->in_use() : 0},
            {"buffers_unread", receives_ ? receives_->unread() : 0}};
}

void Channel::accept(const Options &options)
{
    if (listener_ == nullptr)
        fail(OFISHIM_ERR_ARGUMENT, "the channel is not waiting to be accepted");
    if (state_ == State::ended) { // Its listener has closed.
        user_ = options.user;
        return;
    }
    max_message_ = std::min(max_message_, options.max_message);
    prepare(options);
    listener_ = nullptr;
    state_ = State::connecting;
    try {
        connection_.emplace(shared_.domain, std::move(*request_),
                            static_cast<Connection::Observer &>(*this));
    } catch (const Error &error) {
        end(OFISHIM_ERR_REFUSED, error.what());
        return;
    }
    request_.reset();
    start();
}

void Channel::listener_closed()
{
    user_ = nullptr; // The caller may free what the listener's pointed to.
    end(OFISHIM_ERR_REFUSED, "its listener was closed");
}

void Channel::prepare(const Options &options)
{
    auto &observer = static_cast<FrameObserver &>(*this);
    receives_.emplace(shared_.domain, options.depth, max_message_, observer);
    sends_.emplace(shared_.domain, options.depth, max_message_, options.source, observer);
    user_ = options.user;
    timeout_ = options.timeout;
}

void Channel::start()
{
    const Greeting greeting{.max_message = static_cast<uint32_t>(max_message_)};
    post_receives();
    if (const ssize_t result = connection_->start(std::as_bytes(std::span(&greeting, 1))))
        disconnected(static_cast<int>(-result));
    set_deadline(true);
}

void Channel::connected(std::span<const std::byte> greeting)
{
    if (state_ != State::connecting) return;
    if (is_client_) {
        const auto answer = read_greeting(greeting);
        if (!answer) {
            protocol_error_ = true;
            shared_.scheduler.wake(*this);
            return;
        }
        max_message_ = std::min<size_t>(max_message_, answer->max_message);
        sends_->limit(max_message_);
    }
    if (const auto local = connection_->local_address()) local_ = encode(*local);
    state_ = State::open;
    was_connected_ = connected_pending_ = true;
    set_deadline(false);
    shared_.scheduler.wake(*this);
}

void Channel::disconnected(int error)
{
    if (!provider_error_) provider_error_ = error;
    shared_.scheduler.wake(*this);
}

void Channel::frame_finished(int error) noexcept
{
    // When connecting fails, posted receives are canceled before the cause is reported.
    if (error != 0 && state_ != State::connecting && !provider_error_) provider_error_ = error;
    if (state_ == State::closing) set_deadline(true);
    shared_.scheduler.wake(*this);
}

bool Channel::check_send(Gather message)
{
    if (state_ == State::ended) fail(OFISHIM_ERR_CLOSED, "%s", reason_.c_str());
    if (state_ == State::closing)
        fail(OFISHIM_ERR_CLOSED, "the channel with %s is being shut down", peer_text_.c_str());
    if (message.length > max_message_) {
        const bool at_limit = max_message_ == largest_message(shared_.domain.limits().max_message);
        fail(OFISHIM_ERR_ARGUMENT,
             "the message has %zu bytes, and the channel's max_message is %zu%s", message.length,
             max_message_,
             at_limit ? ", which is the most that its provider carries"
                      : "; raise it at both ends");
    }
    if (state_ != State::open) return false;
    if (!sends_->has_room()) shared_.domain.poll_transfers();
    return true;
}

bool Channel::send(Gather message, bool more, std::optional<void *> cookie, bool in_place)
{
    const bool taken =
        check_send(message) &&
        (cookie ? sends_->add_zero_copy(message, *cookie, in_place) : sends_->add_copy(message));
    if (!taken) writable_pending_ = true;
    if (taken && more) {
        shared_.scheduler.wake(*this);
    } else {
        flush();
    }
    return taken;
}

void Channel::flush()
{
    if (connection_ && !provider_error_) check_post(sends_->flush(*connection_));
}

void Channel::post_receives()
{
    if (connection_ && !provider_error_) check_post(receives_->post_receives(*connection_));
}

void Channel::check_post(ssize_t result)
{
    if (result == -FI_EAGAIN) {
        shared_.scheduler.wake_all_at(Clock::now() + retry_delay);
    } else if (result != 0) {
        disconnected(static_cast<int>(-result));
    }
}

void Channel::shut_down()
{
    if (state_ == State::incoming || state_ == State::connecting)
        fail(OFISHIM_ERR_ARGUMENT, "the channel is not yet connected; close it instead");
    if (state_ != State::open) return;
    state_ = State::closing;
    set_deadline(true);
    queue_shutdown_messages();
    shared_.scheduler.wake(*this);
}

// Queues the disconnect and its acknowledgement, as far as there is room.
void Channel::queue_shutdown_messages()
{
    disconnect_queued_ = disconnect_queued_ || sends_->add_control(Entry::disconnect);
    ack_queued_ = ack_queued_ || (disconnect_queued_ && disconnect_received_ &&
                                  sends_->add_control(Entry::disconnect_ack));
    flush();
}

bool Channel::next_event(ofishim_event &event)
{
    const auto report = [&](ofishim_event_kind kind, ofishim_status status = OFISHIM_OK) {
        event.kind = kind;
        event.status = status;
        event.channel = this;
        event.user = user_;
        return true;
    };
    if (std::exchange(incoming_pending_, false)) return report(OFISHIM_EVENT_INCOMING);
    if (std::exchange(connected_pending_, false)) return report(OFISHIM_EVENT_CONNECTED);
    // Until its endpoint is closed, the provider may complete frames and read zero-copy buffers.
    if (provider_error_) disconnect();

    if (was_connected_) {
        post_receives();
        flush();
        if (const auto completion = sends_->next_completion(!connection_)) {
            event.cookie = completion->cookie;
            return report(OFISHIM_EVENT_SENT, completion->sent ? OFISHIM_OK : OFISHIM_ERR_CLOSED);
        }
        if (writable_pending_ && state_ == State::open && !provider_error_ && sends_->has_room()) {
            writable_pending_ = false;
            return report(OFISHIM_EVENT_WRITABLE);
        }
        if (next_message(event)) return report(OFISHIM_EVENT_MESSAGE);
    }
    if (state_ != State::ended) {
        advance_state();
        return false; // If that ended it, it is ready again, and reports its zero-copy sends first.
    }
    if (!std::exchange(end_pending_, false)) return false;
    event.reason = reason_.c_str();
    return report(was_connected_ ? OFISHIM_EVENT_CLOSED : OFISHIM_EVENT_REFUSED, outcome_);
}

bool Channel::next_message(ofishim_event &event)
{
    std::span<const std::byte> message;
    while (state_ != State::ended && !protocol_error_) {
        switch (receives_->next(message)) {
        case ReceiveQueue::Found::nothing: return false;
        case ReceiveQueue::Found::malformed: protocol_error_ = true; break;
        case ReceiveQueue::Found::disconnect_ack: ack_received_ = true; break;
        case ReceiveQueue::Found::disconnect:
            disconnect_received_ = true;
            shut_down();
            break;
        case ReceiveQueue::Found::message:
            event.data = message.data();
            event.length = message.size();
            return true;
        }
        post_receives();
    }
    return false;
}

// Called when there is nothing else to report.
void Channel::advance_state()
{
    const ofishim_status failure = was_connected_ ? OFISHIM_ERR_PEER : OFISHIM_ERR_REFUSED;
    if (state_ == State::closing) queue_shutdown_messages();
    // Wait until our acknowledgement is delivered, or the other end shows that by closing.
    if (disconnect_received_ && ack_received_ && (provider_error_ || sends_->ack_delivered())) {
        end(OFISHIM_OK, "it was shut down");
    } else if (protocol_error_) {
        end(failure, "the other side does not speak this release's channel protocol");
    } else if (provider_error_ && connection_) {
        shared_.scheduler.wake(*this);
    } else if (provider_error_ && was_connected_) {
        const bool plain = *provider_error_ == 0 || *provider_error_ == FI_ECANCELED;
        end(failure, "the other side disconnected without a shutdown" +
                         (plain ? "" : " (" + shared_.domain.error_text(*provider_error_) + ")"));
    } else if (provider_error_) {
        end(failure, *provider_error_ == 0 ? "the other side closed the connection"
                                           : shared_.domain.error_text(*provider_error_));
    } else if (timed_out()) {
        end(OFISHIM_ERR_TIMEOUT, format("no answer for %g s", seconds(timeout_)));
    } else {
        shared_.scheduler.wake_all_at(deadline_);
    }
}

// The caller may have been slow to poll, which must not count against the other side.
bool Channel::timed_out()
{
    if (deadline_ == Instant::max() || Clock::now() < deadline_) return false;
    while (shared_.domain.poll_transfers() != 0) {
    }
    return Clock::now() >= deadline_;
}

void Channel::end(ofishim_status status, const std::string &cause)
{
    reason_ = format("the channel with %s %s: %s", peer_text_.c_str(),
                     was_connected_ ? "has ended" : "did not connect", cause.c_str());
    outcome_ = status;
    state_ = State::ended;
    end_pending_ = true;
    disconnect();
    shared_.scheduler.wake(*this);
}

void Channel::disconnect() noexcept
{
    request_.reset();
    connection_.reset();
    set_deadline(false);
}

void Channel::set_deadline(bool wanted) noexcept
{
    if (wanted && timeout_ != Duration::zero()) {
        deadline_ = later_by(Clock::now(), timeout_);
        shared_.scheduler.wake_all_at(deadline_);
    } else if (std::exchange(deadline_, Instant::max()) != Instant::max()) {
        // Have the timer recomputed, so that it does not expire for nothing.
        shared_.scheduler.wake_all_at(Instant());
    }
}

} // namespace ofishim::channel
