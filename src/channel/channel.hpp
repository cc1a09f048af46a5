// One end of a connection. Events are not queued: each poll derives the next from the state.
// Callers hold the manager's lock.
#pragma once

#include "base/clock.hpp"
#include "base/report.hpp"
#include "channel/receive_queue.hpp"
#include "channel/send_queue.hpp"

#include <ofishim/channel.h>

#include <list>
#include <optional>
#include <string>

struct ofishim_channel {};

namespace ofishim::channel {

class Scheduler;
class Manager;

struct Options {
    void *user = nullptr;
    size_t max_message = 0;
    size_t depth = 0;
    Duration timeout{}; // Zero: none.
    std::span<const std::byte> source;
};

// What all channels and listeners of a context share.
struct Resources {
    Manager &manager;
    ConnectionDomain &domain;
    Scheduler &scheduler;
};

class Channel final : public ofishim_channel, Connection::Observer, FrameObserver {
public:
    // Waits for start().
    Channel(Resources shared, const Address &peer, const Options &options);
    // Waits to be accepted.
    Channel(Resources shared, const void *listener, void *user, ConnectionRequest request,
            Greeting greeting);
    Channel(const Channel &) = delete;
    Channel &operator=(const Channel &) = delete;
    ~Channel() = default;

    [[nodiscard]] Manager &manager() const noexcept { return shared_.manager; }
    [[nodiscard]] ofishim_channel_info info() const noexcept;
    [[nodiscard]] Report::Row describe() const;
    [[nodiscard]] bool is_pending_on(const void *listener) const noexcept
    {
        return state_ == State::incoming && listener_ == listener;
    }
    // Whether the caller has been given its handle.
    [[nodiscard]] bool announced() const noexcept { return !incoming_pending_; }

    void start();
    void accept(const Options &options);
    void listener_closed();
    // False when there is no room. With a `cookie` it is a zero-copy send, which still copies
    // unless `in_place`.
    bool send(Gather message, bool more, std::optional<void *> cookie, bool in_place);
    void shut_down();

    bool next_event(ofishim_event &event);
    // Posts the receive buffers that have been read, which invalidates the last message.
    void post_receives();
    void disconnect() noexcept;

private:
    friend Scheduler;
    enum class State { incoming, connecting, open, closing, ended };

    void connected(std::span<const std::byte> greeting) override;
    void disconnected(int error) override;
    void frame_finished(int error) noexcept override;

    void prepare(const Options &options);
    bool check_send(Gather message);
    void flush();
    void check_post(ssize_t result);
    void queue_shutdown_messages();
    void advance_state();
    bool timed_out();
    bool next_message(ofishim_event &event);
    void end(ofishim_status status, const std::string &cause);
    void set_deadline(bool wanted) noexcept;

    Resources shared_;
    std::list<Channel>::iterator position_; // In one of the scheduler's lists.
    bool ready_ = false;

    State state_ = State::connecting;
    void *user_ = nullptr;
    const void *listener_ = nullptr;
    size_t max_message_ = 0;
    Duration timeout_{};
    Instant deadline_ = Instant::max();
    ofishim_address local_{};
    ofishim_address peer_{};
    std::string peer_text_ = "an unknown address";

    std::optional<int> provider_error_; // The first one reported.
    ofishim_status outcome_ = OFISHIM_OK;
    std::string reason_;
    bool is_client_ = false;
    bool was_connected_ = false;
    bool incoming_pending_ = false;
    bool connected_pending_ = false;
    bool writable_pending_ = false;
    bool end_pending_ = false;
    bool disconnect_queued_ = false;
    bool disconnect_received_ = false;
    bool ack_queued_ = false;
    bool ack_received_ = false;
    bool protocol_error_ = false;

    std::optional<ConnectionRequest> request_;
    std::optional<ReceiveQueue> receives_;
    std::optional<SendQueue> sends_;
    // Last, so that the endpoint closes before its buffers are freed.
    std::optional<Connection> connection_;
};

} // namespace ofishim::channel
