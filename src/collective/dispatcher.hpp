// Takes the records of all of a context's teams, keeps each in its team's inbox, and answers roll
// calls. A record may come before its team has been made here.
#pragma once

#include "collective/receive_queue.hpp"
#include "transport/transport.hpp"

#include <map>

namespace ofishim::collective {

// What one member has sent.
struct Source {
    ReceiveQueue queue;
    uint64_t round = 0;   // Of the latest roll call that it answered,
    uint64_t entered = 0; // and its answer.
};

// A call that has been waiting for longer than a tick.
struct LongWait {
    Call call;
    Instant since;
    int awaited = -1; // The peer that is waited for.
    // The peers that have not entered the call, among the members from this one up to the next that
    // has. Each absent member is thus listed by exactly one of those that wait.
    std::vector<int> absent{};
};

struct Inbox {
    std::atomic<uint64_t> entered = 0;     // Our latest call.
    std::atomic<bool> broken = false;      // A call of ours has failed.
    Failure failure GUARDED;               // The earliest that is known.
    std::map<int, Source> sources GUARDED; // By peer number.
    std::optional<LongWait> long_wait GUARDED;
    bool in_use GUARDED = false; // A team of ours has it; otherwise its records have come early.
};

class Dispatcher final : public Handler {
public:
    explicit Dispatcher(Transport &transport);

    [[nodiscard]] Transport &transport() const noexcept { return transport_; }

    // The inbox in which teams with this key are formed, one after another. Fails if it is in use.
    // After a failure all members take the next key, which this gives too.
    Inbox &open(uint64_t &key) LOCKED;
    [[nodiscard]] uint64_t new_serial() noexcept { return ++serials_; }
    // Ends the forming of `team`, and gives it its own inbox.
    Inbox &move_to(TeamId team) LOCKED;
    void close(TeamId team) noexcept LOCKED;
    [[nodiscard]] const std::map<TeamId, Inbox> &inboxes() const noexcept LOCKED
    {
        return inboxes_;
    }

    // How many of our batches to the peer, which Message::add_zero_copy() gave the caller's bytes,
    // the provider still has.
    [[nodiscard]] uint32_t &zero_copy_sends(const Peer &peer) noexcept LOCKED
    {
        return zero_copy_sends_[peer];
    }

    // A context's last collective calls may be on a team, and their data must not be lost with the
    // endpoint. From begin_closing() on it is acknowledged, and await_delivery() waits for that.
    void begin_closing() noexcept;
    [[nodiscard]] bool is_closing() const noexcept LOCKED { return closing_; }
    void note_sent_while_closing(Peer &to) noexcept LOCKED { sent_while_closing_.add(to); }
    void await_delivery();

private:
    ofishim_status on_record(Peer &from, wire::Bytes record, Reply &reply) noexcept override LOCKED;
    void on_zero_copy_done(Peer &to, uint64_t id) noexcept override LOCKED;
    void on_peer_failed(Peer & /*peer*/) noexcept override LOCKED {}
    void on_tick() noexcept override LOCKED;

    [[nodiscard]] bool was_freed(TeamId team) const noexcept LOCKED;
    void end_forming(uint64_t key) noexcept LOCKED;
    ofishim_status take(Peer &from, Head head, wire::Bytes record) LOCKED;
    void answer(Peer &asker, RollRecord call) noexcept LOCKED;

    Transport &transport_;
    std::map<TeamId, Inbox> inboxes_ GUARDED;
    std::atomic<uint64_t> serials_ = 0;
    PerPeer<uint32_t> zero_copy_sends_ GUARDED;
    bool closing_ GUARDED = false;
    PeerSet sent_while_closing_ GUARDED;
};

} // namespace ofishim::collective
