// The engine's waits and flushes. Those that cover several peers ask all of them first and then
// wait, so they cost one round trip; they finish with the living before they report the dead.
#include "rma/engine.hpp"

#include "base/scope.hpp"

namespace ofishim {
namespace {

// The one failure that a flush or wait reports. Each note() is true if it leaves one for later.
class Loss {
public:
    // `written` is how far the link had to acknowledge.
    bool note(Peer &link, uint64_t written) noexcept
    {
        if (link.unreported == 0 && !(link.failed() && written > link.acknowledged)) return false;
        if (link_ != nullptr) return true;
        link_ = &link;
        status_ = link.unreported_status;
        link.unreported = 0;
        ++link.reports;
        return false;
    }
    // Only what could concern this segment, and leaving the link's own count for its own flush.
    bool note(Segment &segment) noexcept
    {
        if (!segment.link->failed() && segment.faults_seen == segment.link->window_faults)
            return false;
        if (link_ != nullptr) return true;
        link_ = segment.link;
        status_ = link_->unreported_status;
        segment.faults_seen = link_->window_faults;
        return false;
    }
    void report() const
    {
        if (link_ != nullptr) fail_operation(*link_, status_);
    }

private:
    Peer *link_ = nullptr;
    ofishim_status status_ = OFISHIM_ERR_PEER;
};

bool busy(const Peer &link, uint64_t written)
{
    return link.operations != 0 || link.visitors != 0 ||
           (written > link.acknowledged && !link.failed());
}

void ask(ProgressLock &turn, Peer &link, uint64_t written)
{
    if (link.acknowledged >= written) return;
    turn.engage();
    turn.transport().request_acknowledgement(link, written);
}

} // namespace

void Engine::wait(ofishim_ticket ticket)
{
    if (ticket == OFISHIM_TICKET_DONE) return;
    const OperationCounters::Sample sample(counters_, Call::wait);
    ProgressLock turn(progress_);
    turn.wait_until([&] { return !operations_.pending(ticket); });
    operations_.report(ticket);
}

bool Engine::test(ofishim_ticket ticket)
{
    if (ticket == OFISHIM_TICKET_DONE) return true;
    ProgressLock turn(progress_);
    if (operations_.pending(ticket)) turn.poll();
    if (operations_.pending(ticket)) return false;
    operations_.report(ticket);
    return true;
}

void Engine::wait_all()
{
    const OperationCounters::Sample sample(counters_, Call::wait);
    if (!any_touched_.load(std::memory_order_acquire)) return;
    ProgressLock turn(progress_);
    operations_.await(turn, {});
    Loss loss;
    for (size_t index = 0; index < touched_.size(); ++index) loss.note(touched_[index], 0);
    loss.report();
}

void Engine::flush_peer_at_length(int peer)
{
    const OperationCounters::Sample sample(counters_, Call::flush);
    ProgressLock turn(progress_);
    Peer &link = transport_.peers().at(peer);
    turn.await_acknowledgement(link, link.written);
    if (link.operations != 0) operations_.await(turn, {.link = &link});
    Loss loss;
    loss.note(link, link.written);
    try_settle(link);
    loss.report();
    require_usable(link);
}

void Engine::flush(Ledger &ledger)
{
    const OperationCounters::Sample sample(counters_, Call::flush);
    publish_stores();
    ProgressLock turn(progress_);
    auto &segments = ledger.unflushed;
    {
        ++ledger.flushers;
        const ScopeExit done([&] { --ledger.flushers; });
        for (const Segment *segment : segments) ask(turn, *segment->link, segment->written);
        // NOLINTNEXTLINE(modernize-loop-convert): other threads add entries while this one waits.
        for (size_t index = 0; index < segments.size(); ++index) {
            turn.await_acknowledgement(*segments[index]->link, segments[index]->written);
        }
        operations_.await(turn, {.ledger = &ledger});
    }
    Loss loss;
    std::erase_if(segments, [&](Segment *segment) {
        const bool still_to_report = loss.note(*segment);
        segment->in_ledger =
            still_to_report || ledger.flushers != 0 || busy(*segment->link, segment->written);
        return !segment->in_ledger;
    });
    // A refused get or atomic is known only to its operation.
    const auto [link, status] = operations_.take_failure(ledger);
    loss.report();
    if (link != nullptr) fail_operation(*link, status);
}

void Engine::flush_all()
{
    const OperationCounters::Sample sample(counters_, Call::flush);
    publish_stores();
    if (!any_touched_.load(std::memory_order_acquire)) return;
    ProgressLock turn(progress_);
    {
        ++flushers_;
        const ScopeExit done([&] { --flushers_; });
        for (size_t index = 0; index < touched_.size(); ++index) {
            ask(turn, touched_[index], touched_[index].written);
        }
        for (size_t index = 0; index < touched_.size(); ++index) {
            turn.await_acknowledgement(touched_[index], touched_[index].written);
        }
        operations_.await(turn, {});
    }
    Loss loss;
    touched_.sweep([&](Peer &link) {
        const bool still_to_report = loss.note(link, link.written);
        try_settle(link);
        return still_to_report || flushers_ != 0 || busy(link, link.written);
    });
    any_touched_.store(!touched_.empty(), std::memory_order_release);
    loss.report();
}

} // namespace ofishim
