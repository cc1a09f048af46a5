// The one place that decides that a silent peer is lost: one that owes us an answer fails after the
// timeout. A wait on a peer that owes none has it asked for one, by watch() or ping().
#pragma once

#include "progress/lock.hpp"
#include "transport/per_peer.hpp"

namespace ofishim {

class Transport;

class Liveness {
public:
    Liveness(Transport &transport, Duration timeout); // A timeout of zero is none.

    [[nodiscard]] Duration tick_period() const noexcept { return tick_period_; }
    // Checks the deadlines if a tick is due, and says whether it was.
    bool tick(Instant now) noexcept LOCKED;

    void heard_from(const Peer &peer) noexcept LOCKED
    {
        State &state = states_[peer];
        state.heard = state.has_spoken = true;
    }
    // Its rail has answered in its place, which shows progress but no life.
    void heard_from_rail(const Peer &peer) noexcept LOCKED;
    // The peer has been sent something that it must answer.
    void start_timing(Peer &peer) noexcept LOCKED { timed_.add(peer); }
    // It has yet to acknowledge something, and so is being timed already.
    [[nodiscard]] bool owes_ack(const Peer &peer) const noexcept LOCKED;
    // It has owed an answer for a whole tick, and may never give it.
    [[nodiscard]] bool stalled(const Peer &peer) const noexcept LOCKED;

    // Provider operations other than messages, whose completions are the peer's answers.
    void begin_transfer(Peer &peer) noexcept LOCKED;
    void end_transfer(const Peer &peer) noexcept LOCKED;
    [[nodiscard]] uint32_t transfers(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].transfers;
    }

    // For a wait that has no deadline, but must end if the peer dies: it is probed meanwhile.
    void watch(Peer &peer) noexcept LOCKED;
    void unwatch(const Peer &peer) noexcept LOCKED { --states_[peer].watchers; }
    // Likewise for a caller that polls, and so has no wait to watch. At most one probe a tick.
    void ping(ProgressLock &lock, Peer &peer) noexcept LOCKED;

private:
    struct State {
        Duration silence{};
        Instant next_ping{};
        uint32_t transfers = 0;
        uint32_t watchers = 0;
        bool heard = true;      // Since the last tick.
        bool has_spoken = true; // Likewise, and for itself.

        [[nodiscard]] bool in_use() const noexcept { return transfers != 0 || watchers != 0; }
    };

    bool keep_deadline(Peer &peer, Duration elapsed) noexcept LOCKED;
    void time_out(Peer &peer) noexcept LOCKED;

    Transport &transport_;
    const Duration timeout_;
    const Duration tick_period_;
    Instant last_tick_ GUARDED = Clock::now();
    PerPeer<State> states_ GUARDED;
    PeerSet timed_ GUARDED;
};

// Watches a peer for as long as it lives, all of it under the progress lock.
class PeerWatch {
public:
    PeerWatch(Liveness &liveness, Peer &peer) LOCKED : liveness_(liveness), peer_(peer)
    {
        liveness.watch(peer);
    }
    PeerWatch(const PeerWatch &) = delete;
    PeerWatch &operator=(const PeerWatch &) = delete;
    ~PeerWatch() LOCKED { liveness_.unwatch(peer_); }

private:
    Liveness &liveness_;
    Peer &peer_;
};

} // namespace ofishim
