// This rank's hold: while it lasts, a peer's stream stops at a batch that is fenced on its name.
// The receiver keeps that batch and those behind it, as MPI keeps unexpected messages.
#pragma once

#include "base/clock.hpp"
#include "transport/per_peer.hpp"
#include "transport/shm_endpoint.hpp"

namespace ofishim {

class Hold {
public:
    // How far a stream that is held may run ahead, in place of the usual credit.
    static constexpr uint64_t credit = uint64_t{64} << 20;

    explicit Hold(Transport &transport);

    // Starts a hold, or none if `name` is 0, and applies what the last one kept. True if a fence on
    // that one ran out of time.
    bool set(uint64_t name);

    // For the receiver. Whether the peer's next batch, which starts at `position`, must wait.
    bool stops(Peer &peer, uint64_t position, wire::Fence fence) noexcept LOCKED;
    // The fences before `position` in the peer's stream last no longer than `bound` from now.
    void bound(Peer &peer, uint64_t position, Duration bound) noexcept LOCKED;
    void note_kept(Peer &peer, uint64_t weight) noexcept LOCKED;
    [[nodiscard]] bool is_stopping(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].stopped;
    }
    // Whether the peer's stream must be tried again before the next tick.
    [[nodiscard]] bool is_due(const Peer &peer) const noexcept LOCKED;
    // A batch that starts before this was sent on the larger credit.
    [[nodiscard]] uint64_t credit_end(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].credit_end;
    }
    void discard(const Peer &peer) noexcept LOCKED { states_[peer] = {}; }
    // Shows the peers that wait that we live, and ends the fences whose time is up.
    void on_tick() noexcept LOCKED;

private:
    struct State {
        bool stopped = false;
        Instant until = Instant::max();
        Instant bound = Instant::max();
        uint64_t bound_before = 0;
        uint64_t credit_end = 0;
    };

    void retry_stopped() noexcept LOCKED;

    Transport &transport_;
    PerPeer<State> states_ GUARDED;
    PeerSet stopped_ GUARDED;
    std::atomic<bool> any_stopped_ = false;
};

} // namespace ofishim
