// A context's channels and listeners, with the one lock and the one descriptor that they share.
#pragma once

#include "base/log.hpp"
#include "base/settings.hpp"
#include "channel/agenda.hpp"
#include "channel/doorbell.hpp"

#include <mutex>

struct ofishim_listener {};

namespace ofishim::channel {

class Listener final : public ofishim_listener, PassiveEndpoint::Observer {
public:
    Listener(Surroundings around, const Address *address, void *user)
        : around_(around), user_(user), endpoint_(around.domain, address, *this)
    {
    }

    [[nodiscard]] Hub &hub() const noexcept { return around_.hub; }
    [[nodiscard]] const Address &address() const noexcept { return endpoint_.address(); }
    void take_requests() { endpoint_.take_requests(); }

private:
    void requested(ConnectionRequest invitation, std::span<const std::byte> greeting) override;

    Surroundings around_;
    void *user_;
    PassiveEndpoint endpoint_;
};

class Hub {
public:
    // `like` describes the context's own endpoint.
    Hub(const Library &library, const fi_info &like, const Settings &settings, Log log);
    Hub(const Hub &) = delete;
    Hub &operator=(const Hub &) = delete;
    ~Hub();

    [[nodiscard]] const Log &log() const noexcept { return log_; }

    Listener &listen(const Address *address, void *user);
    void close(Listener &listener);
    Channel &connect(const Address &peer, const ofishim_channel_options &options);
    void accept(Channel &channel, const ofishim_channel_options &options);
    void close(Channel &channel);

    // Runs `step` under the lock. Whatever it does may leave work for poll(), so the bell rings.
    template <class Step> decltype(auto) change(Step &&step)
    {
        const std::lock_guard lock(mutex_);
        if (exported_ || sleeping_) doorbell_.ring();
        return step();
    }
    [[nodiscard]] ofishim_channel_info info(const Channel &channel);
    [[nodiscard]] std::vector<Report::Row> describe(); // A row for each channel.

    // Returns false if there was no event in time, or a signal came.
    bool poll(int64_t timeout_ms, ofishim_event &event);
    int descriptor();

private:
    [[nodiscard]] Options resolve(const ofishim_channel_options &options) const;
    bool look_for_event(bool thorough, Instant now, ofishim_event &event);
    bool sleep(std::unique_lock<std::mutex> &lock, Instant limit);

    std::mutex mutex_;
    Log log_;
    Duration default_timeout_;
    ConnectionDomain domain_;
    Doorbell doorbell_;
    std::list<Listener> listeners_;
    Agenda agenda_;
    Channel *lender_ = nullptr; // Holds the message that the caller is reading.
    Instant connections_due_;
    bool exported_ = false;
    bool sleeping_ = false;
};

} // namespace ofishim::channel
