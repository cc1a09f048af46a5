#include "transport/hold.hpp"

#include "transport/transport.hpp"

namespace ofishim {
namespace {

// A writer that has used up even the larger credit blocks, and we may be waiting for it elsewhere.
constexpr Duration longest_when_full = std::chrono::seconds(1);

} // namespace

Hold::Hold(Transport &transport)
    : transport_(transport), states_(transport.peers()), stopped_(transport.peers())
{
}

bool Hold::set(uint64_t name)
{
    Notices &notices = transport_.receiver().notices();
    // stops() sets `any_stopped_` before it reads the name: one of us sees the other.
    const uint64_t ended = notices.hold.exchange(name);
    if (any_stopped_.load()) {
        const ProgressLock lock(transport_.progress());
        retry_stopped();
    }
    if (ended == 0 || notices.overrun_hold.load(std::memory_order_relaxed) != ended) return false;
    notices.overrun_hold = 0;
    return true;
}

bool Hold::stops(Peer &peer, uint64_t position, wire::Fence fence) noexcept
{
    Notices &notices = transport_.receiver().notices();
    State &state = states_[peer];
    const bool was_stopped = std::exchange(state.stopped, false);
    if (fence.name == 0 || notices.hold.load() != fence.name) return false;
    any_stopped_ = true;
    stopped_.add(peer);
    if (notices.hold.load() != fence.name) return false;

    const Instant now = Clock::now();
    if (!was_stopped) state.until = later_by(now, fence.bound);
    if (position < state.bound_before) state.until = std::min(state.until, state.bound);
    if (now >= state.until) {
        notices.overrun_hold = fence.name;
        return false;
    }
    state.credit_end = position + credit;
    return state.stopped = true;
}

void Hold::bound(Peer &peer, uint64_t position, Duration bound) noexcept
{
    State &state = states_[peer];
    state.bound = later_by(Clock::now(), bound);
    state.bound_before = position;
    if (state.stopped) state.until = std::min(state.until, state.bound);
}

void Hold::note_kept(Peer &peer, uint64_t weight) noexcept
{
    State &state = states_[peer];
    if (weight >= credit) state.until = std::min(state.until, Clock::now() + longest_when_full);
}

bool Hold::is_due(const Peer &peer) const noexcept
{
    const State &state = states_[peer];
    return !state.stopped || state.until <= Clock::now() + transport_.liveness().tick_period();
}

void Hold::retry_stopped() noexcept
{
    stopped_.sweep([this](Peer &peer) LOCKED {
        transport_.receiver().apply_deferred(peer);
        return states_[peer].stopped;
    });
    any_stopped_ = !stopped_.empty();
}

void Hold::on_tick() noexcept
{
    retry_stopped();
    for (size_t index = 0; index < stopped_.size(); ++index)
        transport_.sender().send_ack(stopped_[index]);
}

} // namespace ofishim
