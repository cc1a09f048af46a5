#include "transport/liveness.hpp"

#include "transport/transport.hpp"

namespace ofishim {
namespace {

using namespace std::chrono_literals;

Duration tick_period_for(Duration timeout)
{
    constexpr Duration longest = 250ms;
    return timeout == Duration::zero() ? longest : std::clamp<Duration>(timeout / 20, 2ms, longest);
}

} // namespace

Liveness::Liveness(Transport &transport, Duration timeout)
    : transport_(transport), timeout_(timeout), tick_period_(tick_period_for(timeout)),
      states_(transport.peers()), timed_(transport.peers())
{
}

void Liveness::heard_from_rail(const Peer &peer) noexcept
{
    states_[peer].heard = true;
    if (const Peer *rail = transport_.links(peer).rail) heard_from(*rail);
}

bool Liveness::owes_ack(const Peer &peer) const noexcept
{
    const SendStream &stream = transport_.sender().stream(peer);
    return stream.requested > stream.acknowledged;
}

bool Liveness::stalled(const Peer &peer) const noexcept
{
    const State &state = states_[peer];
    return peer.failed() || (!state.heard && state.silence != Duration{});
}

void Liveness::begin_transfer(Peer &peer) noexcept
{
    ++states_[peer].transfers;
    start_timing(peer);
}

void Liveness::end_transfer(const Peer &peer) noexcept
{
    --states_[peer].transfers;
    heard_from(peer);
}

void Liveness::watch(Peer &peer) noexcept
{
    ++states_[peer].watchers;
    start_timing(peer);
}

void Liveness::ping(ProgressLock &lock, Peer &peer) noexcept
{
    if (owes_ack(peer) || &peer == &transport_.peers().self()) return;
    const Instant now = Clock::now();
    if (now < states_[peer].next_ping) return;
    states_[peer].next_ping = now + tick_period_;
    lock.begin_polling();
    transport_.sender().probe(peer);
}

bool Liveness::tick(Instant now) noexcept
{
    if (now - last_tick_ < tick_period_) return false;
    // Time when we did not poll, or were stopped ourselves, is not held against anyone.
    const Duration elapsed = std::min(now - last_tick_, 4 * tick_period_);
    last_tick_ = now;
    timed_.sweep([&](Peer &peer) LOCKED { return keep_deadline(peer, elapsed); });
    return true;
}

// False once nothing depends on the peer.
bool Liveness::keep_deadline(Peer &peer, Duration elapsed) noexcept
{
    State &state = states_[peer];
    Sender &sender = transport_.sender();
    const bool expecting = state.transfers != 0 || sender.expects_answer(peer);
    const bool watched = state.watchers != 0 && &peer != &transport_.peers().self();
    if (peer.failed() || (!expecting && !watched)) {
        state.silence = {};
        state.heard = true; // A later wait starts somewhere inside a tick, which must not count.
        return false;
    }
    state.silence = std::exchange(state.heard, false) ? Duration{} : state.silence + elapsed;
    const bool only_rail_spoke =
        !std::exchange(state.has_spoken, false) && state.silence == Duration{};
    if (watched && only_rail_spoke && transport_.links(peer).rail != nullptr) sender.probe(peer);
    if (!expecting) {
        if (state.silence >= tick_period_ && sender.probe(peer)) state.silence = {};
        return true;
    }
    // A silent peer's rails are asked too, so that the right rank is blamed.
    const bool is_overdue = timeout_ != Duration::zero() && state.silence >= timeout_;
    for (Peer *rail : {transport_.links(peer).rail,
                       sender.has_unposted(peer) ? transport_.links(peer).reply_rail : nullptr}) {
        if (rail == nullptr || state.silence == Duration{}) continue;
        if (!owes_ack(*rail)) sender.probe(*rail);
        if (!is_overdue || states_[*rail].heard || states_[*rail].silence < timeout_ / 2) continue;
        state.silence = {};
        time_out(*rail);
    }
    if (is_overdue && state.silence != Duration{}) time_out(peer);
    return true;
}

void Liveness::time_out(Peer &peer) noexcept
{
    transport_.fail_peer(
        peer, OFISHIM_ERR_TIMEOUT,
        "has not answered for %.3g s: it has died, is stopped or cannot be reached. If it "
        "is only slow, raise OFISHIM_TIMEOUT",
        seconds(timeout_));
}

} // namespace ofishim
