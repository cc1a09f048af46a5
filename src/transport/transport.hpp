// Ordered, credit-limited batches of records to each peer, over a provider that promises no order.
// Nothing here waits or locks: an application thread comes through a ProgressLock
// (progress/lock.hpp).
//
// It cannot deadlock: a receive buffer is posted again without condition, a batch that cannot be
// applied yet is copied aside (credit bounds how many), and answers have buffers of their own.
#pragma once

#include "base/log.hpp"
#include "transport/handler.hpp"
#include "transport/peer_table.hpp"
#include "transport/pool.hpp"

#include <array>
#include <utility>

namespace ofishim {

struct TransportOptions {
    size_t batch_size;
    Duration timeout; // Zero: none.
    bool open_membership;
    Log log;
};

struct TransportCounters {
    uint64_t batches_sent = 0;
    uint64_t batches_applied = 0;
    uint64_t batches_parked = 0;
    uint64_t messages_dropped = 0; // Malformed, foreign, or from a failed peer.
    uint64_t records_refused = 0;
};

class Transport {
public:
    // `atomics` is null, `endpoint` itself, or a second endpoint. Shut both down before destroying
    // this, since they hold its buffers.
    Transport(Endpoint &endpoint, Endpoint *atomics, PeerTable peers, TransportOptions options);
    // Services attach first, then this posts the receives.
    void attach(wire::Family family, Service &service) noexcept;
    void start() noexcept;

    [[nodiscard]] Endpoint &endpoint() const noexcept { return endpoint_; }
    [[nodiscard]] Endpoint *atomics_endpoint() const noexcept { return atomics_; }
    [[nodiscard]] PeerTable &peers() noexcept { return peers_; }
    [[nodiscard]] const TransportOptions &options() const noexcept { return options_; }
    [[nodiscard]] const TransportCounters &counters() const noexcept { return counters_; }
    [[nodiscard]] const Pool<Message> &batch_pool() const noexcept { return batches_; }
    [[nodiscard]] const Pool<Message> &answer_pool() const noexcept { return answers_; }

    Peer &add_peer(Address address); // A known token gives its link.
    // Fill in Peer::destination, or fail the link. True if it can be posted to.
    bool resolve(Peer &link) noexcept;

    // What an empty batch is sure to hold.
    [[nodiscard]] Room batch_room() const noexcept;
    // Whether so many bytes are better sent from where they lie.
    [[nodiscard]] bool worth_borrowing(size_t bytes) const noexcept
    {
        const Traits &traits = endpoint_.traits();
        return bytes >= shortest_borrowed && !traits.registers_local && traits.iov_limit >= 3;
    }
    // The link's open batch with at least `need` left, sending a fuller one first; null while there
    // is no credit or buffer, or if the link has failed. It leaves at the next poll or send().
    Message *try_batch(Peer &link, Room need) noexcept
    {
        if (link.open != nullptr && link.open->fits(need)) [[likely]]
            return link.open;
        return start_batch(link);
    }
    void send(Peer &link, bool acknowledge = false) noexcept;
    // Makes sure that Peer::acknowledged will reach `position`; false if it must be tried again.
    bool request_acknowledgement(Peer &link, uint64_t position) noexcept;

    // Sends the link's last batch, which fails us at the peer; false if it must be tried again.
    bool try_disconnect(Peer &link) noexcept;

    // Starts the link's deadline. Call it after raising Peer::transfers or Peer::watchers.
    void start_timing(Peer &link) noexcept { timed_.add(link); }
    // `cause` continues "peer N (address) ...". Tells the services, once.
    [[gnu::cold, gnu::format(printf, 4, 5)]] void fail_link(Peer &link, ofishim_status status,
                                                            const char *cause, ...) noexcept;
    [[gnu::cold]] void fail_link_by_provider(Peer &link, int error) noexcept;

    // Sends open batches, drives the provider, retries and keeps deadlines. True if anything came.
    bool poll(Instant now) noexcept;
    // Whether a poll is due soon even if the provider's descriptor stays quiet.
    [[nodiscard]] bool has_open_batches() const noexcept { return open_batches_ != 0; }
    [[nodiscard]] bool has_backlog() const noexcept
    {
        return !backlog_.empty() || !idle_receives_.empty() || advance_requested_;
    }
    [[nodiscard]] Duration tick_period() const noexcept { return tick_period_; }

    void request_advance() noexcept { advance_requested_ = true; }
    void request_call_back() noexcept { call_back_requested_ = true; }
    [[nodiscard]] bool take_call_back_request() noexcept
    {
        return std::exchange(call_back_requested_, false);
    }
    [[nodiscard]] bool call_back_requested() const noexcept { return call_back_requested_; }
    void call_back() const noexcept; // Without the lock.

    // Handles one message from the network, trusting none of its bytes.
    void receive(wire::Bytes message) noexcept;

private:
    // One stalled peer must leave buffers for the others.
    static constexpr size_t batch_count = 40;
    static constexpr uint32_t batches_per_link = 12;
    static constexpr size_t answer_count = 24;
    static constexpr uint32_t answers_per_link = 6;
    static constexpr size_t receive_count = 16;
    static constexpr size_t shortest_borrowed = size_t{32} << 10;

    [[nodiscard]] Service &onesided() const noexcept
    {
        return *services_[static_cast<size_t>(wire::Family::rma)];
    }

    // transport.cpp
    std::unique_ptr<Message> make_message(Room capacity, decltype(Posted::finished) finished);
    void reserve_lists();
    void work_off_backlog() noexcept;

    // transport_send.cpp
    Message *start_batch(Peer &link) noexcept;
    void stamp(wire::Header &header, Peer &link) noexcept;
    void transmit(Message &message) noexcept;
    bool try_post(Message &message) noexcept;
    void post_queued(Peer &link) noexcept;
    void release(Message &message) noexcept;
    Message *take_answer(Peer &link) noexcept;
    void send_answer(Message &answer, uint64_t position, size_t bytes) noexcept;
    void pay_answer(Peer &link) noexcept;
    static void on_sent(Posted &posted, int error, size_t length);

    // transport_receive.cpp
    bool post_receive(Message &message) noexcept;
    void repost_spent_receive() noexcept;
    Peer *sender(const wire::Header &header, wire::Bytes &rest) noexcept;
    bool take_acknowledgement(Peer &link, const wire::Header &header) noexcept;
    void take_answer_data(Peer &link, uint64_t position, wire::Bytes data) noexcept;
    bool try_apply(Peer &link, wire::Bytes message) noexcept;
    void apply_records(Peer &link, wire::Bytes records, Answer &answer) noexcept;
    void park(Peer &link, uint64_t position, wire::Bytes message) noexcept;
    void apply_parked(Peer &link) noexcept;
    void drop(const char *why) noexcept;
    static void on_received(Posted &posted, int error, size_t length);

    // transport_liveness.cpp
    void tick(Instant now) noexcept;
    bool keep_deadline(Peer &link, Duration elapsed) noexcept;

    Endpoint &endpoint_;
    Endpoint *atomics_;
    PeerTable peers_;
    TransportOptions options_;
    uint64_t token_;
    uint64_t credit_; // How far `sent` may run ahead of `acknowledged`.
    ofishim_address introduction_;
    std::array<Service *, wire::family_count> services_{};

    Pool<Message> batches_;
    Pool<Message> answers_;
    Parking parking_;
    std::vector<std::unique_ptr<Message>> receives_;
    std::vector<Message *> idle_receives_;
    // Where there are plenty, the last one used waits for the next poll, and its reader does not.
    Message *spent_receive_ = nullptr;

    LinkList<&Peer::in_opened> opened_;
    LinkList<&Peer::in_backlog> backlog_;
    LinkList<&Peer::in_timed> timed_;
    size_t open_batches_ = 0;
    bool advance_requested_ = false;
    bool call_back_requested_ = false;

    Duration tick_period_;
    Instant last_tick_ = Clock::now();
    TransportCounters counters_;
};

} // namespace ofishim
