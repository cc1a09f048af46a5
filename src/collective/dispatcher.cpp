#include "collective/dispatcher.hpp"

namespace ofishim::collective {

Dispatcher::Dispatcher(Transport &transport)
    : transport_(transport), zero_copy_sends_(transport.peers()),
      sent_while_closing_(transport.peers())
{
    transport.attach(wire::Family::collective, *this);
}

Inbox &Dispatcher::open(uint64_t &key)
{
    while (inboxes_[{key, TeamId::forming}].broken) ++key;
    Inbox &inbox = inboxes_[{key, TeamId::forming}];
    if (std::exchange(inbox.in_use, true)) {
        fail(OFISHIM_ERR_ARGUMENT,
             "another thread is making a team with the same members and tag: use different tags");
    }
    return inbox;
}

Inbox &Dispatcher::move_to(TeamId team)
{
    Inbox &inbox = inboxes_[team];
    inbox.in_use = true;
    inbox.entered = 1;
    end_forming(team.key);
    return inbox;
}

void Dispatcher::close(TeamId team) noexcept
{
    if (team.serial == TeamId::forming) return end_forming(team.key);
    inboxes_.erase(team);
}

// The inbox stays if a member has begun the next team already. It also stays after a failure, since
// its leftovers could not be told from that team's data.
void Dispatcher::end_forming(uint64_t key) noexcept
{
    auto entry = inboxes_.find({key, TeamId::forming});
    Inbox &forming = entry->second;
    forming.in_use = false;
    forming.entered = 0;
    const bool stays = forming.failure.call != never ||
                       std::ranges::any_of(forming.sources, [](const auto &source) {
                           return source.second.queue.has_early();
                       });
    entry = stays ? std::next(entry) : inboxes_.erase(entry);
    // Records for a freed team with this key were kept in case they were this team's.
    while (entry != inboxes_.end() && entry->first.key == key)
        entry = entry->second.in_use ? std::next(entry) : inboxes_.erase(entry);
}

// A member can be ahead of us with a team's number only while we are forming that team.
bool Dispatcher::was_freed(TeamId team) const noexcept
{
    if (team.serial == TeamId::forming || inboxes_.contains(team)) return false;
    const auto forming = inboxes_.find({team.key, TeamId::forming});
    return forming == inboxes_.end() || !forming->second.in_use;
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
    FailureRecord report{};
    switch (static_cast<RecordKind>(head.record.kind)) {
    case RecordKind::data:
        if (record.size() < sizeof(DataRecord)) break;
        if (Inbox *box = inbox()) box->sources[from.number].queue.deliver(record);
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
        if (!wire::take(record, report)) break;
        report.failure.status = wire::refusal(report.failure.status);
        report.failure.text.back() = '\0';
        if (Inbox *box = inbox(); box != nullptr && report.failure.call < box->failure.call)
            box->failure = report.failure;
        return OFISHIM_OK;
    }
    return OFISHIM_ERR_ARGUMENT;
}

// An answer that cannot be sent now is asked for again.
void Dispatcher::answer(Peer &asker, RollRecord call) noexcept
{
    Sender &sender = transport_.sender();
    const TeamId team = call.head.team;
    uint64_t entered = was_freed(team) ? never : 0;
    if (const auto found = inboxes_.find(team); found != inboxes_.end()) {
        const Inbox &inbox = found->second;
        if (inbox.broken) {
            const FailureRecord report{head_of<FailureRecord>(RecordKind::failure, team),
                                       inbox.failure};
            return (void)sender.try_send(asker, report, Ack::none);
        }
        entered = inbox.entered.load(std::memory_order_acquire);
    }
    sender.try_send(
        asker, RollRecord{head_of<RollRecord>(RecordKind::presence, team), call.round, entered},
        Ack::none);
}

void Dispatcher::on_zero_copy_done(Peer &to, uint64_t /*id*/) noexcept
{
    --zero_copy_sends_[to];
}

void Dispatcher::on_tick() noexcept
{
    for (auto &[team, inbox] : inboxes_) {
        for (auto &[peer, source] : inbox.sources) source.queue.trim();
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
    const Sender &sender = transport_.sender();
    const Instant deadline = Clock::now() + linger;
    for (size_t index = 0; index < sent_while_closing_.size(); ++index) {
        const Peer &peer = sent_while_closing_[index];
        sender.linger(lock, peer, sender.stream(peer).filled, deadline);
    }
}

} // namespace ofishim::collective
