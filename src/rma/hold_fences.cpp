#include "rma/hold_fences.hpp"

namespace ofishim {
namespace {

// The largest eager limit of the usual MPIs, which is Open MPI's over TCP.
constexpr size_t widest_queued_row = size_t{64} << 10;

} // namespace

Notices *HoldFences::notices_of(const Peer &peer) const noexcept
{
    return peer.in_shared_memory && !manual_ ? &transport_.shm_endpoint()->notices(peer) : nullptr;
}

void HoldFences::set(Peer &peer, wire::Fence fence)
{
    if (&peer == &transport_.peers().self()) return;
    RmaPeerState &state = states_[peer];
    const Notices *notices = notices_of(peer);
    const bool is_over = fence.name == 0 || (notices != nullptr && notices->hold != fence.name);
    if (is_over && !state.unsettled.load()) return;
    ProgressLock lock(transport_.progress());
    if (fence.name == 0) return shorten(lock, peer, fence.bound);
    require_usable(peer);
    state.hold = {fence};
    state.unsettled = true;
    // A small put would join the open batch without looking at the fence.
    if (transport_.sender().open_batch(peer) != nullptr) transport_.sender().send(lock, peer);
}

void HoldFences::shorten(ProgressLock &lock, Peer &peer, Duration bound) const
{
    if (!in_force(peer)) return;
    Sender &sender = transport_.sender();
    auto &[fence, position] = states_[peer].hold;
    fence.bound = std::min(fence.bound, bound);
    if (position <= sender.stream(peer).acknowledged) return;
    sender.start_fenced_batch(lock, peer, {0, bound});
    sender.send(lock, peer);
}

bool HoldFences::end_if_over(const Peer &peer) const noexcept
{
    auto &hold = states_[peer].hold;
    const Notices *notices = notices_of(peer);
    const bool passed =
        hold.position != 0 && transport_.sender().stream(peer).acknowledged >= hold.position;
    if (manual_ || (!passed && (notices == nullptr || notices->hold.load() == hold.fence.name)))
        return false;
    hold = {};
    return true;
}

bool HoldFences::diverts(const Peer &peer, Call call, size_t width) const noexcept
{
    const bool writes = call == Call::put || call == Call::accumulate;
    return in_force(peer) && (manual_ || (writes && width <= widest_queued_row));
}

void HoldFences::enforce(ProgressLock &lock, Peer &peer, Route route) const
{
    const PeerWatch watch(transport_.liveness(), peer);
    RmaPeerState &state = states_[peer];
    if (state.hold.position != 0) return;
    const wire::Fence fence = state.hold.fence;
    Notices *notices = notices_of(peer);
    if (notices == nullptr || route != Route::shared_memory) {
        Sender &sender = transport_.sender();
        sender.start_fenced_batch(lock, peer, fence);
        state.hold.position = state.written = sender.stream(peer).sent + 1;
        return;
    }
    const Instant until = later_by(Clock::now(), fence.bound);
    lock.retry_until({Call::wait, peer.number}, [&]() LOCKED {
        require_usable(peer);
        return !in_force(peer) || Clock::now() >= until;
    });
    if (!in_force(peer) || state.hold.fence.name != fence.name) return;
    notices->overrun_hold = fence.name;
    state.hold = {};
}

} // namespace ofishim
