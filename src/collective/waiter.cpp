#include "collective/waiter.hpp"

#include <cstdio>

namespace ofishim::collective {

bool Waiter::can_go_on(int awaited)
{
    Inbox &inbox = members_.inbox();
    if (inbox.failure.call <= number_ || !members_.peer(awaited).usable()) return false;

    Transport &transport = members_.transport();
    const Instant now = Clock::now();
    if (since_ == Instant{}) {
        since_ = now;
        roll_call_due_ = now + transport.liveness().tick_period();
        roll_call_.reset();
    }
    if (now >= roll_call_due_) {
        roll_call_due_ = now + transport.liveness().tick_period();
        if (!std::exchange(published_, true)) inbox.long_wait = LongWait{call_, since_};
        inbox.long_wait->awaited = members_.peer(awaited).number;
        lost_ = roll_call_.take(number_, awaited, inbox.long_wait->absent);
        if (lost_ != nullptr || members_.source(awaited).entered == never) return false;
    }
    return true;
}

void Waiter::fail_for(int awaited)
{
    // A reported failure comes first: the member that is awaited may have ended because of it.
    const Failure &failure = members_.inbox().failure;
    if (failure.call <= number_)
        throw Error(static_cast<ofishim_status>(failure.status), failure.text.data());
    if (lost_ != nullptr) fail_unusable(*lost_);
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
