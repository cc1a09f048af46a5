#include "rma/hold_fences.hpp"

namespace ofishim {
namespace {

// Queueing costs two copies, so a write of wider rows waits this long first. It cannot wait for
// good: MPI over libfabric's tcp sends any length eagerly, and the holder may be waiting for us.
constexpr size_t wide_row = size_t{64} << 10;
constexpr Duration patience_of_wide_writes = std::chrono::milliseconds(10);
// Less than a queued write and its flush would take. It is spent once for each hold.
constexpr Duration patience_with_neighbours = std::chrono::microseconds(1);

} // namespace

Notices *HoldFences::notices_of(const Peer &peer) const noexcept
{
    return peer.in_shared_memory && !manual_ ? &transport_.shm_endpoint()->notices(peer) : nullptr;
}

void HoldFences::set(Peer &peer, wire::Fence fence)
{
    if (&peer == &transport_.peers().self()) return;
    RmaPeerState &state = states_[peer];
    // Any other peer's memory is sure to stay mapped only under the lock.
    const Notices *notices =
        transport_.peers().member(peer.number) != nullptr ? notices_of(peer) : nullptr;
    const bool is_over = fence.name == 0 || (notices != nullptr && notices->hold != fence.name);
    if (is_over && !state.unsettled.load()) return;
    ProgressLock lock(transport_.progress());
    if (fence.name == 0) return shorten(lock, peer, fence.bound);
    require_usable(peer);
    state.hold = {fence};
    state.unsettled = true;
}

void HoldFences::shorten(ProgressLock &lock, Peer &peer, Duration bound) const
{
    if (!in_force(peer)) return;
    Sender &sender = transport_.sender();
    auto &hold = states_[peer].hold;
    hold.fence.bound = std::min(hold.fence.bound, bound);
    if (hold.position <= sender.stream(peer).acknowledged) return;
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

bool HoldFences::must_queue(ProgressLock &lock, Peer &peer, Call call, size_t width) const
{
    if (manual_) return true;
    if (call != Call::put && call != Call::accumulate) return false;
    const auto has_ended = [&] {
        assert_locked();
        return !in_force(peer);
    };
    // A neighbour that left the same collective call a moment later is about to end its hold.
    if (notices_of(peer) != nullptr && !std::exchange(states_[peer].hold.has_spun, true) &&
        transport_.shm_endpoint()->spin_until(patience_with_neighbours, has_ended))
        return false;
    if (width <= wide_row || std::exchange(states_[peer].hold.has_waited, true)) return true;
    const PeerWatch watch(transport_.liveness(), peer);
    if (notices_of(peer) == nullptr) enforce(lock, peer, RouteKind::batch);
    const Instant until = Clock::now() + patience_of_wide_writes;
    lock.retry_until({Call::wait, peer.number}, [&]() LOCKED {
        transport_.sender().request_ack(peer, states_[peer].hold.position);
        return !in_force(peer) || peer.failed() || Clock::now() >= until;
    });
    return in_force(peer);
}

void HoldFences::enforce(ProgressLock &lock, Peer &peer, RouteKind route) const
{
    const PeerWatch watch(transport_.liveness(), peer);
    RmaPeerState &state = states_[peer];
    // The rest of an earlier get must not fall behind the fence.
    lock.wait_until({Call::wait, peer.number},
                    [&]() LOCKED { return state.hold.position != 0 || state.postponed_gets == 0; });
    if (state.hold.position != 0 || state.hold.fence.name == 0) return;
    const wire::Fence fence = state.hold.fence;
    Notices *notices = notices_of(peer);
    if (notices == nullptr || route != RouteKind::shared_memory) {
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
