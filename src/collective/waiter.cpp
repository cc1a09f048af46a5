#include "collective/waiter.hpp"

#include <cstdio>

namespace ofishim::collective {

bool Waiter::can_go_on(int awaited)
{
    Inbox &inbox = members_.inbox();
    if (inbox.failure.call <= number_ || !members_.peer(awaited).usable()) return false;

    const Duration tick = members_.transport().liveness().tick_period();
    const Instant now = Clock::now();
    if (since_ == Instant{}) {
        since_ = now;
        roll_ = {.due = now + tick};
    }
    if (now < roll_.due) return true;
    roll_.due = now + tick;
    ++round_;
    if (!std::exchange(published_, true)) inbox.long_wait = LongWait{call_, since_};
    inbox.long_wait->awaited = members_.peer(awaited).number;
    read_answers(inbox.long_wait->absent);
    if (roll_.is_lost || members_.source(awaited).entered == never) return false;
    ask(awaited);
    for (int distance = 1; distance <= roll_.reach; ++distance) ask(follower(distance));
    return true;
}

// A member that has gone may just have finished the call and closed. That is ruled out once another
// is found not even to have entered it, so then everyone is asked.
void Waiter::read_answers(std::vector<int> &absent)
{
    absent.clear();
    int first_present = 0;
    for (int distance = 1; distance <= roll_.reach; ++distance) {
        const Peer &peer = members_.peer(follower(distance));
        const Source &source = members_.source(follower(distance));
        if (peer.failed() && roll_.gone == nullptr) {
            roll_.gone = &peer;
            roll_.gone_before = round_;
        }
        if (source.entered >= number_) {
            if (first_present == 0) first_present = distance;
            continue;
        }
        if (roll_.gone != nullptr && source.round >= roll_.gone_before) roll_.is_lost = true;
        if (first_present == 0) absent.push_back(peer.number);
    }
    const int others = members_.size() - 1;
    roll_.reach = first_present != 0 ? first_present : std::clamp(4 * roll_.reach, 1, others);
    if (roll_.gone != nullptr) roll_.reach = others;
}

void Waiter::ask(int rank) noexcept
{
    Transport &transport = members_.transport();
    Peer &peer = members_.peer(rank);
    // More questions would only use up its credit.
    if (transport.liveness().owes_ack(peer)) return;
    const RollRecord question{head_of<RollRecord>(RecordKind::roll_call, members_.id()), round_, 0};
    transport.sender().try_send(peer, question, Ack::required);
}

void Waiter::fail_for(int awaited)
{
    // A reported failure comes first: the member that is awaited may have ended because of it.
    const Failure &failure = members_.inbox().failure;
    if (failure.call <= number_)
        throw Error(static_cast<ofishim_status>(failure.status), failure.text.data());
    if (roll_.is_lost) fail_unusable(*roll_.gone);
    const Peer &peer = members_.peer(awaited);
    require_usable(peer);
    fail(OFISHIM_ERR_CLOSED, "%s has freed the team, while this rank is in %s",
         ofishim::describe(peer).c_str(), describe(call_).c_str());
}

void Waiter::fail_mismatch(int rank, const Call &theirs) const
{
    fail(OFISHIM_ERR_ARGUMENT, "the members' calls differ: %s is in %s, and %s is in %s",
         ofishim::describe(members_.peer(members_.rank())).c_str(), describe(call_).c_str(),
         ofishim::describe(members_.peer(rank)).c_str(), describe(theirs).c_str());
}

void Waiter::repeat_failure() const
{
    const ProgressGuard guard(members_.transport().mutex());
    const Failure &failure = members_.inbox().failure;
    fail(static_cast<ofishim_status>(failure.status), "an earlier call on the team has failed: %s",
         failure.text.data());
}

void Waiter::withdraw() noexcept
{
    const ProgressGuard guard(members_.transport().mutex());
    members_.inbox().long_wait.reset();
    published_ = false;
}

void Waiter::break_team(std::span<const int> partners) noexcept
{
    Inbox &inbox = members_.inbox();
    if (inbox.broken) return;
    withdraw();
    Transport &transport = members_.transport();
    ProgressLock lock(transport.progress());
    if (inbox.failure.call > number_) {
        const Caught cause = caught();
        const Peer &self = transport.peers().self();
        inbox.failure = {number_, static_cast<uint64_t>(cause.status), {}};
        (void)std::snprintf(inbox.failure.text.data(), inbox.failure.text.size(),
                            "peer %d (%s) reports: %s", self.number, self.host_name, cause.message);
    }
    inbox.broken = true;

    // The caller may well end the process next, so the report must have arrived by then, or the
    // others would name us as the cause. A partner that is lost as well must not cost another
    // timeout.
    const Instant deadline = Clock::now() + 4 * transport.liveness().tick_period();
    const FailureRecord report{head_of<FailureRecord>(RecordKind::failure, members_.id()),
                               inbox.failure};
    Sender &sender = transport.sender();
    lock.begin_polling();
    for (const int rank : partners) {
        Peer &peer = members_.peer(rank);
        lock.retry_until([&]() LOCKED {
            return sender.try_send(peer, report, Ack::required) ||
                   transport.liveness().stalled(peer) || Clock::now() > deadline;
        });
    }
    for (const int rank : partners) {
        const Peer &peer = members_.peer(rank);
        sender.linger(lock, peer, sender.stream(peer).requested, deadline);
    }
}

} // namespace ofishim::collective
