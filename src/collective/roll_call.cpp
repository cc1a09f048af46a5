#include "collective/roll_call.hpp"

namespace ofishim::collective {

void RollCall::reset() noexcept
{
    reach_ = 0;
    gone_ = nullptr;
}

int RollCall::follower(int distance) const noexcept
{
    return (members_.rank() + distance) % members_.size();
}

// A member that has gone may just have finished the call and closed. That is ruled out once another
// is found not even to have entered it, so then everyone is asked.
const Peer *RollCall::take(uint64_t call, int awaited, std::vector<int> &absent)
{
    ++round_;
    absent.clear();
    int first_present = 0;
    for (int distance = 1; distance <= reach_; ++distance) {
        const Peer &peer = members_.peer(follower(distance));
        const Source &source = members_.source(follower(distance));
        if (peer.failed() && gone_ == nullptr) {
            gone_ = &peer;
            gone_before_ = round_;
        }
        if (source.entered >= call) {
            if (first_present == 0) first_present = distance;
            continue;
        }
        if (gone_ != nullptr && source.round >= gone_before_) return gone_;
        if (first_present == 0) absent.push_back(peer.number);
    }

    const int others = members_.size() - 1;
    reach_ = first_present != 0 ? first_present : std::clamp(4 * reach_, 1, others);
    if (gone_ != nullptr) reach_ = others;
    ask(awaited);
    for (int distance = 1; distance <= reach_; ++distance) ask(follower(distance));
    return nullptr;
}

void RollCall::ask(int rank) noexcept
{
    Transport &transport = members_.transport();
    Peer &peer = members_.peer(rank);
    // More questions would only use up its credit.
    if (transport.liveness().owes_ack(peer)) return;
    const RollRecord question{head_of<RollRecord>(RecordKind::roll_call, members_.id()), round_, 0};
    transport.sender().try_send(peer, question, Ack::required);
}

} // namespace ofishim::collective
