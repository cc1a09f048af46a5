// Tagged messages: the application's calls, and the records that arrive. They are matched here and
// not by the provider, so that tags, masks, probes, cancellation and truncation are alike
// everywhere.
#pragma once

#include "base/report.hpp"
#include "tagged/bursts.hpp"
#include "tagged/flow_control.hpp"
#include "tagged/matcher.hpp"
#include "tagged/receipts.hpp"
#include "tagged/rendezvous.hpp"

namespace ofishim::tagged {

class Messenger final : public Handler {
public:
    // Attaches itself. Shut the endpoint down before destroying this.
    Messenger(Transport &transport, OperationCounters &counters, device::Devices &devices);

    [[nodiscard]] const Log &log() const noexcept { return transport_.options().log; }

    void send(int peer, uint64_t tag, const Gather &pieces);
    bool try_send(int peer, uint64_t tag, const Gather &pieces, const Notice &notice);
    // An envelope is filled in even when the operation's failure is thrown.
    void receive(const Pattern &pattern, std::span<std::byte> buffer, ofishim_envelope &envelope);
    void start_receive(const Pattern &pattern, std::span<std::byte> buffer, const Notice &notice);
    // With `claimed`, it also takes the message out of matching.
    bool probe(const Pattern &pattern, ofishim_envelope &envelope, Unexpected **claimed = nullptr);
    void start_receive(Unexpected &claimed, std::span<std::byte> buffer, const Notice &notice);
    void wait(ofishim_request &handle, ofishim_envelope &envelope);
    bool test(ofishim_request &handle, ofishim_envelope &envelope);
    void cancel(ofishim_request &handle);

    // A request that its maker completes.
    Request &start_one_sided(const Notice &notice) LOCKED;
    void complete(Request &request, ofishim_status status) noexcept LOCKED
    {
        requests_.complete(request, status);
    }

    void forget(Peer &removed) noexcept LOCKED;
    [[nodiscard]] Report::Row describe_queues() const LOCKED;

private:
    enum class Protocol { eager, zero_copy, rendezvous };
    struct ReceiptsOfPeer {
        std::unique_ptr<Receipts> all;

        [[nodiscard]] bool in_use() const noexcept { return all && all->in_use(); }
    };
    struct Plan {
        Message *batch = nullptr;
        Protocol protocol = Protocol::eager;
    };

    [[nodiscard]] Protocol protocol_for(const Peer &to,
                                        const Gather &message) const noexcept LOCKED;
    [[nodiscard]] bool needs_lock(const Notice &notice) const noexcept;
    bool try_bypass(int peer, uint64_t tag, const Gather &message,
                    ofishim_request **handle) noexcept;
    bool try_send_short(Peer &to, uint64_t tag, const Gather &message,
                        const Notice &notice) noexcept LOCKED;
    void send_or_gather(ProgressLock &lock, Peer &to, Request &send) noexcept LOCKED;
    void send_gathered() noexcept LOCKED;
    void end_burst(ProgressLock &lock) noexcept LOCKED;
    Plan plan_send(Peer &to, const Gather &message) LOCKED;
    void add_eager(Peer &to, Message &batch, uint64_t tag, const Gather &message,
                   const Request *zero_copy) LOCKED;
    Request &make_send(const Peer &to, uint64_t tag, const Gather &message, const Notice &notice,
                       size_t pieces) LOCKED;
    Request &start_send(ProgressLock &lock, Peer &to, Plan plan, uint64_t tag,
                        device::HostMessage &given, const Notice &notice) LOCKED;

    bool try_conclude_receipt(ofishim_request &handle, ofishim_envelope &envelope);
    void await(ProgressLock &lock, const Request &request) LOCKED;

    Destination locate(std::span<std::byte> buffer);
    Request &make_receive(const Destination &buffer, const Notice &notice) LOCKED;
    Request &post_receive(ProgressLock &lock, const Pattern &pattern, const Destination &buffer,
                          const Notice &notice) LOCKED;
    Request &receive_unexpected(ProgressLock &lock, Unexpected &message, const Destination &buffer,
                                const Notice &notice) LOCKED;
    Unexpected *find_unexpected(const Pattern &pattern) LOCKED;
    bool take_record(Peer &from, wire::Bytes record) LOCKED;
    bool arrive(Peer &from, uint64_t tag, const ReadyToSend *ready, wire::Bytes bytes) LOCKED;
    void deliver(Request &receive, Peer &from, const ofishim_envelope &envelope,
                 const ReadyToSend *ready, wire::Bytes bytes) noexcept LOCKED;
    void schedule_credit(Peer &peer) noexcept LOCKED;
    bool advance(Peer &peer) noexcept LOCKED;

    ofishim_status on_record(Peer &from, wire::Bytes record, Reply &reply) noexcept override LOCKED;
    void on_zero_copy_done(Peer &to, uint64_t id) noexcept override LOCKED;
    void on_peer_failed(Peer &peer) noexcept override LOCKED;
    bool retry() noexcept override LOCKED;
    void on_tick() noexcept override LOCKED { requests_.trim(); }
    void run_callbacks() noexcept override LOCKED { requests_.run_callbacks(); }

    Transport &transport_;
    Sender &sender_;
    OperationCounters &counters_;
    device::Devices &devices_;
    const size_t longest_eager_;
    PerPeer<size_t> zero_copy_sends_ GUARDED;
    PerPeer<ReceiptsOfPeer> receipts_; // The bypass guards each.
    PerPeer<Bursts::Count> burst_counts_ GUARDED;
    Bursts bursts_ GUARDED;
    Queue gathered_ GUARDED;
    std::atomic<bool> has_gathered_ = false; // For those without the lock.
    PeerSet pending_; // Peers that are owed credit, or have a rendezvous to advance.
    RequestTable requests_;
    FlowControl flow_;
    Matcher matcher_;
    Rendezvous rendezvous_;
};

} // namespace ofishim::tagged
