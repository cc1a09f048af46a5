// Keeps this rank's operations on a peer behind that peer's hold. Writes are queued at the peer,
// and everything else waits. A neighbour's hold is read in shared memory, and any other peer is
// sent the fence ahead of the next operation.
#pragma once

#include "base/call.hpp"
#include "rma/peer_state.hpp"
#include "transport/transport.hpp"

namespace ofishim {

class HoldFences {
public:
    HoldFences(Transport &transport, const RmaPeerStates &states) noexcept
        : transport_(transport), states_(states), manual_(!transport.progress().has_thread())
    {
    }

    // A name of 0 only shortens the bound of the peer's fence.
    void set(Peer &peer, wire::Fence fence);

    [[nodiscard]] bool in_force(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].hold.fence.name != 0 && !end_if_over(peer);
    }
    // While it is in force: whether an operation with rows of `width` bytes must travel in a batch,
    // wherever its memory is. A wide write first gives the hold a moment to end.
    bool must_queue(ProgressLock &lock, Peer &peer, Call call, size_t width) const LOCKED;
    // Waits out the hold before a load or store, or else sends the fence, which from then on counts
    // as a batched write.
    void honour(ProgressLock &lock, Peer &peer, RouteKind route) const LOCKED
    {
        if (in_force(peer)) [[unlikely]]
            enforce(lock, peer, route);
    }

private:
    [[nodiscard]] Notices *notices_of(const Peer &peer) const noexcept;
    bool end_if_over(const Peer &peer) const noexcept LOCKED;
    void enforce(ProgressLock &lock, Peer &peer, RouteKind route) const LOCKED;
    void shorten(ProgressLock &lock, Peer &peer, Duration bound) const LOCKED;

    Transport &transport_;
    const RmaPeerStates &states_;
    // Under manual progress a fence never ends, so operations apply only while their target polls.
    const bool manual_;
};

} // namespace ofishim
