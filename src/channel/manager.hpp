// A context's channels and listeners, with the one lock and the one descriptor that they share.
#pragma once

#include "base/log.hpp"
#include "base/mutex.hpp"
#include "base/settings.hpp"
#include "base/status_record.hpp"
#include "channel/scheduler.hpp"
#include "device/host_copy.hpp"
#include "progress/wakeup.hpp"
#include "transport/operation_counters.hpp"

struct ofishim_listener {};

namespace ofishim::channel {

class Listener final : public ofishim_listener, PassiveEndpoint::Observer {
public:
    Listener(Resources shared, const Address *address, void *user)
        : shared_(shared), user_(user), endpoint_(shared.domain, address, *this)
    {
    }

    [[nodiscard]] Manager &manager() const noexcept { return shared_.manager; }
    [[nodiscard]] const Address &address() const noexcept { return endpoint_.address(); }
    void take_requests() { endpoint_.take_requests(); }

private:
    void requested(ConnectionRequest request, std::span<const std::byte> greeting) override;

    Resources shared_;
    void *user_;
    PassiveEndpoint endpoint_;
};

class Manager {
public:
    // `like` describes the context's own endpoint.
    Manager(const Library &library, const fi_info &like, const Settings &settings, Log log,
            OperationCounters &counters, device::Devices &devices, StatusRecord &status);
    ~Manager();

    [[nodiscard]] const Log &log() const noexcept { return log_; }

    Listener &listen(const Address *address, void *user);
    void close(Listener &listener);
    Channel &connect(const Address &peer, const ofishim_channel_options &options);
    void accept(Channel &channel, const ofishim_channel_options &options);
    void close(Channel &channel);
    // False when there is no room. With a `cookie` it is a zero-copy send.
    bool send(Channel &channel, Gather message, bool more, std::optional<void *> cookie);
    void shut_down(Channel &channel);

    [[nodiscard]] ofishim_channel_info info(const Channel &channel);
    [[nodiscard]] std::vector<Report::Row> describe(); // A row for each channel.

    // Returns false if there was no event in time, or a signal came.
    bool poll(int64_t timeout_ms, ofishim_event &event);
    int descriptor();

private:
    [[nodiscard]] Options resolve(const ofishim_channel_options &options) const REQUIRES(mutex_);
    // Any change to a channel may leave work for poll().
    void wake_poller() noexcept REQUIRES(mutex_)
    {
        if (exported_ || sleeping_) wakeup_.signal();
    }
    bool find_event(bool before_sleep, Instant now, ofishim_event &event) REQUIRES(mutex_);
    bool sleep(Instant limit) REQUIRES(mutex_);

    Mutex mutex_;
    Log log_;
    OperationCounters &counters_;
    device::Devices &devices_;
    StatusRecord &status_;
    Duration default_timeout_;
    ConnectionDomain domain_ GUARDED_BY(mutex_);
    Wakeup wakeup_ GUARDED_BY(mutex_);
    std::list<Listener> listeners_ GUARDED_BY(mutex_);
    Scheduler scheduler_ GUARDED_BY(mutex_);
    // The channel whose receive buffer holds the message that the last poll returned.
    Channel *last_receiver_ GUARDED_BY(mutex_) = nullptr;
    Instant next_connection_poll_ GUARDED_BY(mutex_);
    bool exported_ GUARDED_BY(mutex_) = false; // The caller has our descriptor.
    bool sleeping_ GUARDED_BY(mutex_) = false;
};

} // namespace ofishim::channel
