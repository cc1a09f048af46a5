// Ordered, credit-limited batches of records to each peer, through shared memory or over a provider
// that promises no order. This class owns the parts, polls them, and tells every layer when a peer
// fails.
//
// It cannot deadlock: a receive buffer is posted again without condition, a batch that cannot be
// applied yet is copied aside (credit bounds how many), and replies have buffers of their own.
#pragma once

#include "base/log.hpp"
#include "base/process_descriptors.hpp"
#include "ofi/descriptor_map.hpp"
#include "transport/handler.hpp"
#include "transport/peer_events.hpp"
#include "transport/rails.hpp"
#include "transport/receive_buffers.hpp"
#include "transport/receiver.hpp"
#include "transport/sender.hpp"
#include "transport/shm_endpoint.hpp"
#include "transport/short_batches.hpp"

#include <array>
#include <optional>
#include <set>

namespace ofishim {

// Shut these down before destroying the transport, since they hold its buffers.
struct Endpoints {
    Endpoint *endpoint; // Null in a job that needs no provider.
    Endpoint *atomics;  // Null, `endpoint` itself, or a second endpoint.
    Inbox inbox;        // Without flags if this rank shares no memory.
    // The inbox of a peer outside the group, which has no flags unless that is a neighbour.
    std::function<Inbox(const Peer &)> find_inbox;
};

struct TransportOptions {
    Duration timeout; // Zero: none.
    bool open_membership;
    bool progress_thread;
    Log log;
    StatusRecord &status;
    uint64_t pin_reserve = 0; // Locked memory that must stay free; 0 if it is not limited.
};

struct TransportCounters {
    uint64_t batches_sent = 0;
    uint64_t batches_applied = 0;
    uint64_t batches_deferred = 0;
    uint64_t batches_served_as_rail = 0;
    uint64_t batches_passed_on = 0;
    uint64_t bytes_spared = 0;     // By gets that repeat.
    uint64_t messages_dropped = 0; // Malformed, foreign, or from a failed peer.
    uint64_t records_refused = 0;
};

class Transport final : Pollable {
public:
    // `members` are the addresses of the group's ranks.
    Transport(const Endpoints &endpoints, std::vector<Address> members, int rank,
              TransportOptions options);
    // Once the neighbours are connected. The arguments are those of Rails.
    void use_rails(const RailMap &map, const std::vector<bool> &railed)
    {
        rails_.emplace(*this, map, railed);
    }
    // Handlers attach first, then this posts the receives.
    void attach(wire::Family family, Handler &handler) noexcept;
    void start() noexcept;

    [[nodiscard]] Endpoint *endpoint() const noexcept { return endpoint_; }
    [[nodiscard]] Endpoint *atomics_endpoint() const noexcept { return atomics_; }
    [[nodiscard]] const std::vector<Endpoint *> &endpoints() const noexcept { return endpoints_; }
    [[nodiscard]] ShmEndpoint *shm_endpoint() noexcept { return shm_ ? &*shm_ : nullptr; }
    [[nodiscard]] Rails *rails() noexcept { return rails_ ? &*rails_ : nullptr; }
    [[nodiscard]] RailLinks &links(const Peer &peer) noexcept LOCKED { return links_[peer]; }
    // The endpoint's, or else those of shared memory, which has neither RMA nor tags of its own.
    [[nodiscard]] const Traits &traits() const noexcept { return traits_; }
    [[nodiscard]] const TransportOptions &options() const noexcept { return options_; }
    // How far a sender may run ahead of the position that its peer has acknowledged.
    [[nodiscard]] uint64_t credit() const noexcept { return credit_; }
    [[nodiscard]] PeerTable &peers() noexcept { return peers_; }
    [[nodiscard]] Sender &sender() noexcept { return sender_; }
    [[nodiscard]] ShortBatches &short_batches() noexcept { return short_batches_; }
    [[nodiscard]] Receiver &receiver() noexcept { return receiver_; }
    [[nodiscard]] Liveness &liveness() noexcept { return liveness_; }
    [[nodiscard]] PeerEvents &events() noexcept { return events_; }
    [[nodiscard]] ProgressEngine &progress() noexcept { return progress_; }
    [[nodiscard]] ProgressMutex &mutex() noexcept { return progress_.mutex(); }
    [[nodiscard]] size_t provider_peer_count() const noexcept LOCKED
    {
        if (rails_) return rails_->sender_count();
        return peers_.live_count() - neighbour_count();
    }
    [[nodiscard]] size_t neighbour_count() const noexcept LOCKED
    {
        return shm_ ? shm_->peer_count() : 0;
    }
    [[nodiscard]] DescriptorMap &registered_heap() noexcept LOCKED { return registered_heap_; }
    [[nodiscard]] TransportCounters &counters() noexcept LOCKED { return counters_; }
    // Null for a family that there is none of.
    [[nodiscard]] Handler *handler(wire::Family family) const noexcept
    {
        const auto index = static_cast<size_t>(family);
        return index < handlers_.size() ? handlers_[index] : nullptr;
    }

    // Receives up to `most` messages from each neighbour, and gives their number.
    size_t poll_rings(size_t most = SIZE_MAX) noexcept LOCKED;
    // Like PeerTable::add(), and a new peer on this host becomes a neighbour.
    Peer &add_peer(Address address) LOCKED;
    // See ShmEndpoint::keep().
    [[nodiscard]] std::shared_ptr<void> keep_neighbour(const Peer &peer) const noexcept LOCKED
    {
        return shm_ ? shm_->keep(peer) : nullptr;
    }
    [[nodiscard]] bool is_on_this_host(const Peer &peer) const noexcept
    {
        return peer.host == peers_.self().host || peer.in_shared_memory;
    }
    // Fills in Peer::destination, or fails the peer. True if it can be posted to.
    bool resolve(Peer &peer) noexcept LOCKED;
    // `cause` continues "peer N (address) ...". Tells the handlers, once.
    [[gnu::cold, gnu::format(printf, 4, 5)]] void fail_peer(Peer &peer, ofishim_status status,
                                                            const char *cause, ...) noexcept LOCKED;
    [[gnu::cold]] void fail_peer_by_provider(Peer &peer, int error) noexcept LOCKED;

    // See Handler::retry() and Handler::run_callbacks().
    void request_retry() noexcept LOCKED { retry_requested_ = true; }
    void request_callbacks() noexcept LOCKED { callbacks_requested_ = true; }

private:
    bool poll(Instant now) noexcept override LOCKED;
    [[nodiscard]] bool watch_neighbours() noexcept override { return shm_ && shm_->watch(); }
    bool poll_neighbours() noexcept override LOCKED { return poll_rings(1) != 0; }
    [[nodiscard]] Duration tick_period() const noexcept override { return liveness_.tick_period(); }
    [[nodiscard]] bool has_open_batches() const noexcept override LOCKED;
    [[nodiscard]] bool has_backlog() const noexcept override LOCKED;
    [[nodiscard]] bool may_sleep() noexcept override LOCKED;
    void stay_awake() noexcept override LOCKED;
    [[nodiscard]] bool has_callbacks() const noexcept override LOCKED;
    void run_callbacks() noexcept override LOCKED;

    [[nodiscard]] WaitDescriptors wait_descriptors() const;
    size_t poll_endpoints() noexcept LOCKED;
    void retry() noexcept LOCKED;
    void tick() noexcept LOCKED;
    void log_unattributed_errors() noexcept LOCKED;

    Endpoint *const endpoint_;
    Endpoint *const atomics_;
    const std::vector<Endpoint *> endpoints_; // Each of those once.
    const std::function<Inbox(const Peer &)> find_inbox_;
    const Traits traits_;
    const TransportOptions options_;
    const uint64_t credit_;
    PeerTable peers_;
    PerPeer<RailLinks> links_ GUARDED{peers_};
    Liveness liveness_;
    PeerEvents events_{peers_, liveness_};
    ShortBatches short_batches_{*this};
    Sender sender_;
    Receiver receiver_;
    ReceiveBuffers receive_buffers_;
    std::optional<ShmEndpoint> shm_;
    std::optional<Rails> rails_;
    ProgressEngine progress_;
    std::array<Handler *, wire::family_count> handlers_{};
    bool retry_requested_ GUARDED = false;
    bool callbacks_requested_ GUARDED = false;
    TransportCounters counters_ GUARDED;
    DescriptorLimitCheck descriptor_limit_ GUARDED;
    DescriptorMap registered_heap_ GUARDED;
    std::set<std::string> failure_texts_ GUARDED; // Many peers fail in the same few ways.
};

} // namespace ofishim
