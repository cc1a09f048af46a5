#include "channel/channel.hpp"

#include "base/text.hpp"
#include "channel/agenda.hpp"

#include <rdma/fi_errno.h>

namespace ofishim::channel {
namespace {

// A provider that says "try again" promises no wake-up.
constexpr Duration retry_delay = std::chrono::milliseconds(1);

} // namespace

Channel::Channel(Surroundings around, const Address &peer, const Options &options)
    : around_(around), max_message_(options.max_message), peer_(encode(peer)),
      peer_text_(to_text(peer)), dials_(true)
{
    prepare(options);
    connection_.emplace(around_.domain, peer, static_cast<Connection::Observer &>(*this));
}

Channel::Channel(Surroundings around, const void *listener, void *user,
                 ConnectionRequest invitation, Greeting greeting)
    : around_(around), state_(State::invited), user_(user), listener_(listener),
      max_message_(greeting.max_message), owes_incoming_(true), invitation_(std::move(invitation))
{
    if (const auto peer = invitation_->peer()) {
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
            {"buffers_sending", outbox_ ? outbox_->in_use() : 0},
            {"buffers_unread", inbox_ ? inbox_->unread() : 0}};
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
        connection_.emplace(around_.domain, std::move(*invitation_),
                            static_cast<Connection::Observer &>(*this));
    } catch (const Error &error) {
        end(OFISHIM_ERR_REFUSED, error.what());
        return;
    }
    invitation_.reset();
    start();
}

void Channel::lose_listener()
{
    user_ = nullptr; // The caller may free what the listener's pointed to.
    end(OFISHIM_ERR_REFUSED, "its listener was closed");
}

void Channel::prepare(const Options &options)
{
    auto &observer = static_cast<FrameObserver &>(*this);
    inbox_.emplace(around_.domain, options.depth, max_message_, observer);
    outbox_.emplace(around_.domain, options.depth, max_message_, options.source, observer);
    user_ = options.user;
    timeout_ = options.timeout;
}

void Channel::start()
{
    const Greeting greeting{.max_message = static_cast<uint32_t>(max_message_)};
    replenish();
    if (const ssize_t result = connection_->start(std::as_bytes(std::span(&greeting, 1))))
        disconnected(static_cast<int>(-result));
    set_deadline(true);
}

void Channel::connected(std::span<const std::byte> greeting)
{
    if (state_ != State::connecting) return;
    if (dials_) {
        const auto answer = read_greeting(greeting);
        if (!answer) {
            garbled_ = true;
            around_.agenda.wake(*this);
            return;
        }
        max_message_ = std::min<size_t>(max_message_, answer->max_message);
        outbox_->limit(max_message_);
    }
    if (const auto local = connection_->local_address()) local_ = encode(*local);
    state_ = State::open;
    was_connected_ = owes_connected_ = true;
    set_deadline(false);
    around_.agenda.wake(*this);
}

void Channel::disconnected(int error)
{
    if (!fault_) fault_ = error;
    around_.agenda.wake(*this);
}

void Channel::frame_finished(int error) noexcept
{
    // When connecting fails, posted receives are canceled before the cause is told.
    if (error != 0 && state_ != State::connecting && !fault_) fault_ = error;
    if (state_ == State::closing) set_deadline(true);
    around_.agenda.wake(*this);
}

bool Channel::admit(Gather message)
{
    if (state_ == State::ended) fail(OFISHIM_ERR_CLOSED, "%s", reason_.c_str());
    if (state_ == State::closing)
        fail(OFISHIM_ERR_CLOSED, "the channel with %s is being shut down", peer_text_.c_str());
    if (message.length > max_message_)
        fail(OFISHIM_ERR_ARGUMENT,
             "the message has %zu bytes, and the channel's max_message is %zu; raise it at both "
             "ends",
             message.length, max_message_);
    if (state_ != State::open) return false;
    if (!outbox_->has_room()) around_.domain.poll_transfers();
    return true;
}

bool Channel::send(Gather message, bool more)
{
    return dispatch(admit(message) && outbox_->copy(message), more);
}

bool Channel::send_zero_copy(Gather message, bool more, void *cookie)
{
    return dispatch(admit(message) && outbox_->borrow(message, cookie), more);
}

bool Channel::dispatch(bool taken, bool more)
{
    if (!taken) owes_writable_ = true;
    if (taken && more) {
        around_.agenda.wake(*this);
    } else {
        flush();
    }
    return taken;
}

void Channel::flush()
{
    if (connection_ && !fault_) note_result(outbox_->flush(*connection_));
}

void Channel::replenish()
{
    if (connection_ && !fault_) note_result(inbox_->replenish(*connection_));
}

void Channel::note_result(ssize_t result)
{
    if (result == -FI_EAGAIN) {
        around_.agenda.wake_all_by(Clock::now() + retry_delay);
    } else if (result != 0) {
        disconnected(static_cast<int>(-result));
    }
}

void Channel::shut_down()
{
    if (state_ == State::invited || state_ == State::connecting)
        fail(OFISHIM_ERR_ARGUMENT, "the channel is not yet connected; close it instead");
    if (state_ != State::open) return;
    state_ = State::closing;
    set_deadline(true);
    disconnect_all();
    around_.agenda.wake(*this);
}

// Adds what a shutdown has to say, as far as there is room.
void Channel::disconnect_all()
{
    farewell_added_ = farewell_added_ || outbox_->add_mark(Entry::farewell);
    receipt_added_ =
        receipt_added_ || (farewell_added_ && farewell_heard_ && outbox_->add_mark(Entry::receipt));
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
    if (std::exchange(owes_incoming_, false)) return report(OFISHIM_EVENT_INCOMING);
    if (std::exchange(owes_connected_, false)) return report(OFISHIM_EVENT_CONNECTED);
    // Until the provider has let go, it may yet finish frames, and read borrowed bytes.
    if (fault_) disconnect();

    if (was_connected_) {
        replenish();
        flush();
        if (const auto loan = outbox_->repay(!connection_)) {
            event.cookie = loan->cookie;
            return report(OFISHIM_EVENT_SENT, loan->sent ? OFISHIM_OK : OFISHIM_ERR_CLOSED);
        }
        if (owes_writable_ && state_ == State::open && !fault_ && outbox_->has_room()) {
            owes_writable_ = false;
            return report(OFISHIM_EVENT_WRITABLE);
        }
        if (next_message(event)) return report(OFISHIM_EVENT_MESSAGE);
    }
    if (state_ != State::ended) {
        check_progress();
        return false; // If that ended it, it is due again, with its loans first.
    }
    if (!std::exchange(owes_end_, false)) return false;
    event.reason = reason_.c_str();
    return report(was_connected_ ? OFISHIM_EVENT_CLOSED : OFISHIM_EVENT_REFUSED, outcome_);
}

bool Channel::next_message(ofishim_event &event)
{
    std::span<const std::byte> message;
    while (state_ != State::ended && !garbled_) {
        switch (inbox_->next(message)) {
        case Inbox::Found::nothing: return false;
        case Inbox::Found::garbage: garbled_ = true; break;
        case Inbox::Found::receipt: receipt_heard_ = true; break;
        case Inbox::Found::farewell:
            farewell_heard_ = true;
            shut_down();
            break;
        case Inbox::Found::message:
            event.data = message.data();
            event.length = message.size();
            return true;
        }
        replenish();
    }
    return false;
}

// Called when there is nothing else to report.
void Channel::check_progress()
{
    const ofishim_status failure = was_connected_ ? OFISHIM_ERR_PEER : OFISHIM_ERR_REFUSED;
    if (state_ == State::closing) disconnect_all();
    // Stay until the other end has our receipt too, unless it shows that by leaving.
    if (farewell_heard_ && receipt_heard_ && (fault_ || outbox_->receipt_arrived())) {
        end(OFISHIM_OK, "it was shut down");
    } else if (garbled_) {
        end(failure, "the other side does not speak this release's channel protocol");
    } else if (fault_ && connection_) {
        around_.agenda.wake(*this);
    } else if (fault_ && was_connected_) {
        const bool plain = *fault_ == 0 || *fault_ == FI_ECANCELED;
        end(failure, "the other side went without a shutdown" +
                         (plain ? "" : " (" + around_.domain.error_text(*fault_) + ")"));
    } else if (fault_) {
        end(failure, *fault_ == 0 ? "the other side hung up" : around_.domain.error_text(*fault_));
    } else if (overdue()) {
        end(OFISHIM_ERR_TIMEOUT, format("no answer for %g s", seconds(timeout_)));
    } else {
        around_.agenda.wake_all_by(deadline_);
    }
}

// The caller may have been slow to poll, which is not the other side's silence.
bool Channel::overdue()
{
    if (deadline_ == Instant::max() || Clock::now() < deadline_) return false;
    while (around_.domain.poll_transfers() != 0) {
    }
    return Clock::now() >= deadline_;
}

void Channel::end(ofishim_status status, const std::string &cause)
{
    reason_ = format("the channel with %s %s: %s", peer_text_.c_str(),
                     was_connected_ ? "has ended" : "did not connect", cause.c_str());
    outcome_ = status;
    state_ = State::ended;
    owes_end_ = true;
    disconnect();
    around_.agenda.wake(*this);
}

void Channel::disconnect() noexcept
{
    invitation_.reset();
    connection_.reset();
    set_deadline(false);
}

void Channel::set_deadline(bool wanted) noexcept
{
    if (wanted && timeout_ != Duration::zero()) {
        deadline_ = Clock::now() + timeout_;
        around_.agenda.wake_all_by(deadline_);
    } else if (std::exchange(deadline_, Instant::max()) != Instant::max()) {
        // Have the alarm worked out anew, so that it does not go off for nothing.
        around_.agenda.wake_all_by(Instant());
    }
}

} // namespace ofishim::channel
