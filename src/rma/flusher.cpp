#include "rma/flusher.hpp"

#include "base/scope.hpp"

namespace ofishim {
namespace {

// Counts a thread that is going through a list, and may wait meanwhile.
auto count_in(unsigned &flushers)
{
    ++flushers;
    return ScopeExit([&flushers] { --flushers; });
}

} // namespace

// The one failure that a flush or wait reports. Each note() is true if it leaves one for later.
class Flusher::FirstFailure {
public:
    explicit FirstFailure(const Flusher &flusher) noexcept : flusher_(flusher) {}

    // `written` is how far the peer had to acknowledge.
    bool note(Peer &peer, uint64_t written) noexcept LOCKED
    {
        RmaPeerState &state = flusher_.states_[peer];
        const bool lost = peer.failed() && written > flusher_.sender_.stream(peer).acknowledged;
        if (state.unreported == 0 && !lost) return false;
        if (peer_ != nullptr) return true;
        peer_ = &peer;
        status_ = state.unreported_status;
        state.unreported = 0;
        ++state.reports;
        return false;
    }
    // Only what could concern this segment, and leaving the peer's own count for its own flush.
    bool note(Segment &segment) noexcept LOCKED
    {
        const RmaPeerState &state = flusher_.states_[*segment.peer];
        if (!segment.peer->failed() && segment.faults_seen == state.window_faults) return false;
        if (peer_ != nullptr) return true;
        peer_ = segment.peer;
        status_ = state.unreported_status;
        segment.faults_seen = state.window_faults;
        return false;
    }
    void report() const LOCKED
    {
        if (peer_ != nullptr) fail_operation(*peer_, status_);
    }

private:
    const Flusher &flusher_;
    Peer *peer_ = nullptr;
    ofishim_status status_ = OFISHIM_ERR_PEER;
};

Flusher::Flusher(Transport &transport, const RmaPeerStates &states, Operations &operations,
                 OperationCounters &counters)
    : transport_(transport), sender_(transport.sender()), states_(states), operations_(operations),
      counters_(counters), dirty_(transport.peers())
{
}

void Flusher::note_refusal(const Peer &peer, ofishim_status status) noexcept
{
    RmaPeerState &state = states_[peer];
    ++state.unreported;
    state.unreported_status = status;
    if (status != OFISHIM_ERR_RANGE) ++state.window_faults;
}

void Flusher::forget_failed_peers() noexcept
{
    if (flushers_ != 0) return;
    dirty_.sweep([&](const Peer &peer) LOCKED {
        const RmaPeerState &state = states_[peer];
        return !peer.failed() || state.in_use() ||
               state.written > sender_.stream(peer).acknowledged;
    });
}

bool Flusher::is_busy(const Peer &peer, uint64_t written) const noexcept
{
    const RmaPeerState &state = states_[peer];
    return state.operations != 0 || state.issuers != 0 ||
           (written > sender_.stream(peer).acknowledged && !peer.failed());
}

void Flusher::try_settle(const Peer &peer) noexcept
{
    RmaPeerState &state = states_[peer];
    if (peer.usable() && state.unreported == 0 && !is_busy(peer, state.written))
        state.unsettled.store(false, std::memory_order_release);
}

void Flusher::drain_batches(ProgressLock &lock, Peer &peer)
{
    sender_.await_ack(lock, peer, states_[peer].written);
    require_usable(peer);
}

void Flusher::drain_posted_writes(ProgressLock &lock, Peer &peer)
{
    if (states_[peer].posted_writes == 0) return;
    operations_.await(lock, {.peer = &peer, .only_posted_writes = true});
    require_usable(peer);
}

void Flusher::settle(Peer &peer)
{
    ProgressLock lock(transport_.progress());
    drain_batches(lock, peer);
    drain_posted_writes(lock, peer);
    try_settle(peer);
}

void Flusher::wait(ofishim_ticket ticket)
{
    if (ticket == OFISHIM_TICKET_DONE) return;
    const OperationCounters::Sample sample(counters_, Call::wait);
    ProgressLock lock(transport_.progress());
    lock.wait_until([&]() LOCKED { return !operations_.pending(ticket); });
    operations_.report(ticket);
}

bool Flusher::test(ofishim_ticket ticket)
{
    if (ticket == OFISHIM_TICKET_DONE) return true;
    ProgressLock lock(transport_.progress());
    if (operations_.pending(ticket)) lock.poll();
    if (operations_.pending(ticket)) return false;
    operations_.report(ticket);
    return true;
}

void Flusher::wait_all()
{
    const OperationCounters::Sample sample(counters_, Call::wait);
    if (!any_dirty_.load(std::memory_order_acquire)) return;
    ProgressLock lock(transport_.progress());
    operations_.await(lock, {});
    FirstFailure failure(*this);
    for (size_t index = 0; index < dirty_.size(); ++index) failure.note(dirty_[index], 0);
    failure.report();
}

// `position` gives, for an entry of `list`, a peer and how far it must acknowledge. The loops count
// by index, because other threads add entries while this one waits.
template <class List, class Position>
void Flusher::complete(ProgressLock &lock, const List &list, Position position,
                       Operations::Filter filter)
{
    // With more peers than buffers, each is asked as soon as a buffer comes free.
    size_t asked = 0;
    const size_t count = list.size();
    lock.wait_until([&]() LOCKED {
        for (size_t index = asked; index < count; ++index) {
            const auto [peer, written] = position(index);
            if (sender_.stream(*peer).acknowledged < written) lock.begin_polling();
            if (sender_.request_ack(*peer, written) && index == asked) ++asked;
        }
        return asked == count;
    });
    for (size_t index = 0; index < list.size(); ++index) {
        const auto [peer, written] = position(index);
        sender_.await_ack(lock, *peer, written);
    }
    operations_.await(lock, filter);
}

void Flusher::flush_unsettled_peer(int number)
{
    OperationCounters::Sample sample(counters_, Call::flush);
    ProgressLock lock(transport_.progress());
    Peer &peer = transport_.peers().at(number);
    sample.add(peer, 0);
    sender_.await_ack(lock, peer, states_[peer].written);
    if (states_[peer].operations != 0) operations_.await(lock, {.peer = &peer});

    FirstFailure failure(*this);
    failure.note(peer, states_[peer].written);
    try_settle(peer);
    failure.report();
    require_usable(peer);
}

void Flusher::flush_window(FlushList &window)
{
    const OperationCounters::Sample sample(counters_, Call::flush);
    publish_stores();
    ProgressLock lock(transport_.progress());
    std::vector<Segment *> &segments = window.segments;
    {
        const auto counted = count_in(window.flushers);
        const auto position = [&](size_t index) LOCKED {
            return std::pair(segments[index]->peer, segments[index]->written);
        };
        complete(lock, segments, position, {.window = &window});
    }
    FirstFailure failure(*this);
    std::erase_if(segments, [&](Segment *segment) LOCKED {
        const bool still_to_report = failure.note(*segment);
        segment->listed =
            still_to_report || window.flushers != 0 || is_busy(*segment->peer, segment->written);
        return !segment->listed;
    });
    // A refused get or atomic is known only to its operation.
    const auto [peer, status] = operations_.take_failure(window);
    failure.report();
    if (peer != nullptr) fail_operation(*peer, status);
}

bool Flusher::has_only_batches_to(const Peer &peer) const noexcept
{
    if (!any_dirty_.load(std::memory_order_acquire)) return false;
    const ProgressGuard guard(transport_.mutex());
    return dirty_.size() == 1 && dirty_.contains(peer) && !is_busy(peer, 0) &&
           is_busy(peer, states_[peer].written);
}

void Flusher::flush_all()
{
    const OperationCounters::Sample sample(counters_, Call::flush);
    publish_stores();
    if (!any_dirty_.load(std::memory_order_acquire)) return;
    ProgressLock lock(transport_.progress());
    {
        const auto counted = count_in(flushers_);
        const auto position = [&](size_t index) LOCKED {
            return std::pair(&dirty_[index], states_[dirty_[index]].written);
        };
        complete(lock, dirty_, position, {});
    }
    FirstFailure failure(*this);
    dirty_.sweep([&](Peer &peer) LOCKED {
        const uint64_t written = states_[peer].written;
        const bool still_to_report = failure.note(peer, written);
        try_settle(peer);
        return still_to_report || flushers_ != 0 || is_busy(peer, written);
    });
    any_dirty_.store(!dirty_.empty(), std::memory_order_release);
    failure.report();
}

} // namespace ofishim
