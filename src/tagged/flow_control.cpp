#include "tagged/flow_control.hpp"

namespace ofishim::tagged {

FlowControl::FlowControl(Transport &transport, size_t longest_eager)
    : transport_(transport), longest_eager_(longest_eager), states_(transport.peers())
{
}

bool FlowControl::has_room(Peer &to, size_t bytes) noexcept
{
    State &state = states_[to];
    if (Bypass *bypass = transport_.sender().close_bypass(to))
        state.spent -= std::exchange(bypass->allowance, 0);
    if (state.spent - state.refunded + cost(bytes) <= allowance) return true;
    if (!std::exchange(state.starved, true)) {
        ++starved_count_;
        transport_.liveness().watch(to);
    }
    return false;
}

void FlowControl::open_bypass(Peer &to) noexcept
{
    State &state = states_[to];
    const uint64_t room = allowance - (state.spent - state.refunded);
    if (transport_.short_batches().open_bypass(to, room)) state.spent += room;
}

void FlowControl::stop_waiting(const Peer &peer) noexcept
{
    if (!std::exchange(states_[peer].starved, false)) return;
    --starved_count_;
    transport_.liveness().unwatch(peer);
}

bool FlowControl::take_credit(const Peer &from, Credit credit) noexcept
{
    State &state = states_[from];
    if (credit.matched > state.spent) return false;
    state.refunded = credit.matched;
    stop_waiting(from);
    return true;
}

bool FlowControl::note_arrival(const Peer &from, size_t bytes) noexcept
{
    State &state = states_[from];
    state.arrived += cost(bytes);
    return state.arrived - state.reported <= allowance;
}

// In large steps, unless the peer may be waiting for it.
bool FlowControl::owes_credit(const Peer &to) const noexcept
{
    const State &state = states_[to];
    const uint64_t owed = state.matched - state.reported;
    return owed >= allowance / 4 ||
           (owed != 0 && state.arrived - state.reported + cost(longest_eager_) > allowance);
}

bool FlowControl::try_give_credit(Peer &to) noexcept
{
    if (!owes_credit(to)) return true;
    Message *batch = transport_.sender().try_batch(to, {sizeof(Credit)});
    if (batch == nullptr) return false;
    State &state = states_[to];
    batch->add_dispensable(Credit{record_of<Credit>(), state.matched});
    state.reported = state.matched;
    return true;
}

} // namespace ofishim::tagged
