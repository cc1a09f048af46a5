// One end of a connection. Its events are worked out from its state when they are asked for.
// Callers hold the hub's lock.
#pragma once

#include "base/clock.hpp"
#include "base/report.hpp"
#include "channel/inbox.hpp"
#include "channel/outbox.hpp"

#include <ofishim/channel.h>

#include <list>
#include <optional>
#include <string>

struct ofishim_channel {};

namespace ofishim::channel {

class Agenda;
class Hub;

struct Options {
    void *user = nullptr;
    size_t max_message = 0;
    size_t depth = 0;
    Duration timeout{}; // Zero: none.
    std::span<const std::byte> source;
};

struct Surroundings {
    Hub &hub;
    ConnectionDomain &domain;
    Agenda &agenda;
};

class Channel final : public ofishim_channel, Connection::Observer, FrameObserver {
public:
    // Waits for start().
    Channel(Surroundings around, const Address &peer, const Options &options);
    // Waits to be accepted.
    Channel(Surroundings around, const void *listener, void *user, ConnectionRequest invitation,
            Greeting greeting);
    Channel(const Channel &) = delete;
    Channel &operator=(const Channel &) = delete;
    ~Channel() = default;

    [[nodiscard]] Hub &hub() const noexcept { return around_.hub; }
    [[nodiscard]] ofishim_channel_info info() const noexcept;
    [[nodiscard]] Report::Row describe() const;
    [[nodiscard]] bool waits_at(const void *listener) const noexcept
    {
        return state_ == State::invited && listener_ == listener;
    }
    // Whether the caller has been given its handle.
    [[nodiscard]] bool announced() const noexcept { return !owes_incoming_; }

    void start();
    void accept(const Options &options);
    void lose_listener();
    // These return false when there is no room.
    bool send(Gather message, bool more);
    bool send_zero_copy(Gather message, bool more, void *cookie);
    void shut_down();

    bool next_event(ofishim_event &event);
    // Lets go of the last message.
    void replenish();
    void disconnect() noexcept;

private:
    friend Agenda;
    enum class State { invited, connecting, open, closing, ended };

    void connected(std::span<const std::byte> greeting) override;
    void disconnected(int error) override;
    void frame_finished(int error) noexcept override;

    void prepare(const Options &options);
    bool admit(Gather message);
    bool dispatch(bool taken, bool more);
    void flush();
    void note_result(ssize_t result);
    void disconnect_all();
    void check_progress();
    bool overdue();
    bool next_message(ofishim_event &event);
    void end(ofishim_status status, const std::string &cause);
    void set_deadline(bool wanted) noexcept;

    Surroundings around_;
    std::list<Channel>::iterator place_;
    bool due_ = false;

    State state_ = State::connecting;
    void *user_ = nullptr;
    const void *listener_ = nullptr;
    size_t max_message_ = 0;
    Duration timeout_{};
    Instant deadline_ = Instant::max();
    ofishim_address local_{};
    ofishim_address peer_{};
    std::string peer_text_ = "an unknown address";

    std::optional<int> fault_; // The first that the provider reported.
    ofishim_status outcome_ = OFISHIM_OK;
    std::string reason_;
    bool dials_ = false;
    bool was_connected_ = false;
    bool owes_incoming_ = false;
    bool owes_connected_ = false;
    bool owes_writable_ = false;
    bool owes_end_ = false;
    bool farewell_added_ = false;
    bool farewell_heard_ = false;
    bool receipt_added_ = false;
    bool receipt_heard_ = false;
    bool garbled_ = false;

    std::optional<ConnectionRequest> invitation_;
    std::optional<Inbox> inbox_;
    std::optional<Outbox> outbox_;
    std::optional<Connection> connection_; // Last, so that it lets go of the buffers first.
};

} // namespace ofishim::channel
