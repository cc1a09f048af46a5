#include "collective/dispatcher.hpp"

namespace ofishim::collective {

Dispatcher::Dispatcher(Transport &transport)
    : transport_(transport), zero_copy_sends_(transport.peers()), told_last_(transport.peers())
{
    transport.attach(wire::Family::collective, *this);
}

std::pair<TeamId, Inbox &> Dispatcher::open(uint64_t key)
{
    uint64_t &made = made_[key];
    const TeamId team{key, made};
    Inbox &inbox = inboxes_[team];
    ++made;
    return {team, inbox};
}

bool Dispatcher::was_freed(TeamId team) const noexcept
{
    const auto made = made_.find(team.key);
    return made != made_.end() && team.serial < made->second && !inboxes_.contains(team);
}

ofishim_status Dispatcher::on_record(Peer &from, wire::Bytes record, Reply & /*reply*/) noexcept
{
    if (record.size() < sizeof(Head)) return OFISHIM_ERR_ARGUMENT;
    try {
        return take(from, load<Head>(record.data()), record);
    } catch (const std::bad_alloc &) {
        // Failing the peer makes sure that no call waits for what was dropped.
        transport_.fail_peer(from, OFISHIM_ERR_MEMORY,
                             "sent collective data that there was no memory to keep");
        return OFISHIM_ERR_MEMORY;
    }
}

ofishim_status Dispatcher::take(Peer &from, Head head, wire::Bytes record)
{
    const auto found = inboxes_.find(head.team);
    const bool known = found != inboxes_.end();
    const auto inbox = [&]() LOCKED {
        return known ? &found->second : was_freed(head.team) ? nullptr : &inboxes_[head.team];
    };
    RollRecord roll{};
    FailureRecord news{};
    switch (static_cast<RecordKind>(head.record.kind)) {
    case RecordKind::data:
        if (record.size() < sizeof(DataRecord)) break;
        if (Inbox *box = inbox()) box->sources[from.number].lane.deliver(record);
        return OFISHIM_OK;
    case RecordKind::roll_call:
        if (!wire::take(record, roll)) break;
        answer(from, roll);
        return OFISHIM_OK;
    case RecordKind::presence:
        if (!wire::take(record, roll)) break;
        if (known) {
            Source &source = found->second.sources[from.number];
            source.round = roll.round;
            source.entered = roll.entered;
        }
        return OFISHIM_OK;
    case RecordKind::failure:
        if (!wire::take(record, news)) break;
        news.failure.status = wire::refusal(news.failure.status);
        news.failure.text.back() = '\0';
        if (Inbox *box = inbox(); box != nullptr && news.failure.call < box->failure.call)
            box->failure = news.failure;
        return OFISHIM_OK;
    }
    return OFISHIM_ERR_ARGUMENT;
}

// An answer that cannot be sent now is asked for again.
void Dispatcher::answer(Peer &asker, RollRecord call) noexcept
{
    const TeamId team = call.head.team;
    uint64_t entered = was_freed(team) ? never : 0;
    if (const auto found = inboxes_.find(team); found != inboxes_.end()) {
        const Inbox &inbox = found->second;
        if (inbox.broken) {
            const FailureRecord news{head_of<FailureRecord>(RecordKind::failure, team),
                                     inbox.failure};
            return (void)try_send(asker, news, false);
        }
        entered = inbox.entered.load(std::memory_order_acquire);
    }
    try_send(asker,
             RollRecord{head_of<RollRecord>(RecordKind::presence, team), call.round, entered},
             false);
}

void Dispatcher::on_zero_copy_done(Peer &to, uint64_t /*id*/) noexcept
{
    --zero_copy_sends_[to];
}

void Dispatcher::on_tick() noexcept
{
    for (auto &[team, inbox] : inboxes_) {
        for (auto &[peer, source] : inbox.sources) source.lane.trim();
    }
}

void Dispatcher::begin_closing() noexcept
{
    const ProgressGuard guard(transport_.mutex());
    closing_ = true;
}

void Dispatcher::await_delivery()
{
    // A peer that has all it needs may close before its acknowledgement has left.
    constexpr Duration linger = std::chrono::seconds(1);
    ProgressLock lock(transport_.progress());
    const Instant deadline = Clock::now() + linger;
    for (size_t index = 0; index < told_last_.size(); ++index) {
        const Peer &peer = told_last_[index];
        lock.wait_until([&]() LOCKED {
            const SendStream &stream = transport_.sender().stream(peer);
            return stream.acknowledged >= stream.filled || peer.failed() || Clock::now() > deadline;
        });
    }
}

} // namespace ofishim::collective
