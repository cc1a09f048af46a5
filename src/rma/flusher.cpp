#include "rma/flusher.hpp"

#include "base/scope.hpp"

namespace ofishim {

Flusher::Flusher(Transport &transport, const RmaPeerStates &states, Tickets &tickets,
                 OperationCounters &counters)
    : transport_(transport), sender_(transport.sender()), states_(states), tickets_(tickets),
      failures_(tickets.failures()), holds_(transport, states), counters_(counters),
      dirty_(transport.peers())
{
}

Failure Flusher::take_failure(const Peer &peer, uint64_t written) noexcept
{
    const Failure failure = failures_.take(peer);
    const bool lost = peer.failed() && written > sender_.stream(peer).acknowledged;
    return lost ? Failure{&peer, peer.failure} : failure;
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
    return state.operations != 0 || state.submissions != 0 ||
           (written > sender_.stream(peer).acknowledged && !peer.failed());
}

void Flusher::try_settle(const Peer &peer) noexcept
{
    RmaPeerState &state = states_[peer];
    if (peer.usable() && state.failures == 0 && !is_busy(peer, state.written) &&
        !holds_.in_force(peer))
        state.unsettled.store(false, std::memory_order_release);
}

void Flusher::set_fence(const Peer &peer) noexcept
{
    RmaPeerState &state = states_[peer];
    if (state.operations != 0) state.fenced = tickets_.latest_serial();
}

void Flusher::fence(Peer &peer)
{
    keep_program_order();
    if (!states_[peer].unsettled.load(std::memory_order_acquire)) return;
    const ProgressGuard guard(transport_.mutex());
    set_fence(peer);
}

void Flusher::fence_all()
{
    keep_program_order();
    if (!any_dirty_.load(std::memory_order_acquire)) return;
    const ProgressGuard guard(transport_.mutex());
    for (size_t index = 0; index < dirty_.size(); ++index) set_fence(dirty_[index]);
}

void Flusher::wait(ofishim_ticket ticket)
{
    small_run_.end();
    if (ticket == OFISHIM_TICKET_DONE) return;
    ProgressLock lock(transport_.progress());
    if (const Tickets::Entry *entry = tickets_.find(ticket)) {
        const OperationCounters::Stopwatch stopwatch(counters_, entry->kind.call,
                                                     entry->kind.route);
        tickets_.await(lock, *entry->peer, ticket);
    }
    tickets_.report(ticket);
}

bool Flusher::test(ofishim_ticket ticket)
{
    small_run_.end();
    if (ticket == OFISHIM_TICKET_DONE) return true;
    ProgressLock lock(transport_.progress());
    if (tickets_.pending(ticket)) lock.poll();
    if (tickets_.pending(ticket)) return false;
    tickets_.report(ticket);
    return true;
}

void Flusher::wait_for(Peer *peer, const FlushSet *window)
{
    small_run_.end();
    if (!(peer != nullptr ? states_[*peer].unsettled : any_dirty_).load(std::memory_order_acquire))
        return;
    ProgressLock lock(transport_.progress());
    // In the statistics, a wait for several operations counts towards one of them.
    if (const Tickets::Entry *entry = tickets_.find({peer, window})) {
        const OperationCounters::Stopwatch stopwatch(counters_, entry->kind.call,
                                                     entry->kind.route);
        tickets_.await(lock, {peer, window});
    }
    if (window != nullptr) return failures_.take(window->region, peer).raise();
    if (peer != nullptr) return failures_.take(*peer).raise();
    for (size_t index = 0; index < dirty_.size(); ++index) failures_.take(dirty_[index]).raise();
}

// Waits for the peers that `window` has used, or for all if it is null. The loops count by index,
// because other threads add peers while this one waits.
void Flusher::complete(ProgressLock &lock, const FlushSet *window)
{
    ++flushers_;
    const ScopeExit counted([this] {
        assert_locked();
        --flushers_;
    });
    const auto written = [&](const Peer &peer) LOCKED {
        return window == nullptr || window->use_of(peer) == Use::written ? states_[peer].written
                                                                         : 0;
    };
    // With more peers than buffers, each is asked as soon as a buffer comes free.
    size_t asked = 0;
    const size_t count = dirty_.size();
    lock.wait_until([&]() LOCKED {
        for (size_t index = asked; index < count; ++index) {
            Peer &peer = dirty_[index];
            if (sender_.stream(peer).acknowledged < written(peer)) lock.begin_polling();
            if (sender_.request_ack(peer, written(peer)) && index == asked) ++asked;
        }
        return asked == count;
    });
    for (size_t index = 0; index < dirty_.size(); ++index)
        sender_.await_ack(lock, dirty_[index], written(dirty_[index]));
    tickets_.await(lock, {.window = window});
}

void Flusher::flush_unsettled(int number, FlushSet *window)
{
    OperationCounters::Sample sample(counters_, Call::flush);
    ProgressLock lock(transport_.progress());
    Peer &peer = transport_.peers().at(number);
    sample.add(peer, 0);
    const bool has_written = window != nullptr && window->use_of(peer) == Use::written;
    if (window == nullptr || has_written) sender_.await_ack(lock, peer, states_[peer].written);
    if (states_[peer].operations != 0) tickets_.await(lock, {&peer, window});
    // So its next flush need not wait for other windows' writes, such as the release of a lock.
    if (has_written && !is_busy(peer, states_[peer].written)) window->at(peer) = Use::read;

    const Failure failure = window == nullptr ? take_failure(peer, states_[peer].written)
                                              : failures_.take(window->region, &peer);
    try_settle(peer);
    failure.raise();
    require_usable(peer);
}

void Flusher::flush_window(FlushSet &window)
{
    small_run_.end();
    const OperationCounters::Sample sample(counters_, Call::flush);
    publish_stores();
    if (!any_dirty_.load(std::memory_order_acquire)) return;
    ProgressLock lock(transport_.progress());
    complete(lock, &window);

    const Failure refused = failures_.take(window.region, nullptr);
    Failure lost;
    dirty_.sweep([&](Peer &peer) LOCKED {
        const RmaPeerState &state = states_[peer];
        const bool busy = is_busy(peer, state.written);
        if (window.use_of(peer) != Use::none && !(peer.failed() && lost)) {
            if (peer.failed()) lost = {&peer, peer.failure};
            if (!busy) window.at(peer) = Use::none;
        }
        try_settle(peer);
        return busy || flushers_ != 0 || state.failures != 0 || peer.failed();
    });
    any_dirty_.store(!dirty_.empty(), std::memory_order_release);
    (lost ? lost : refused).raise();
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
    small_run_.end();
    const OperationCounters::Sample sample(counters_, Call::flush);
    publish_stores();
    if (!any_dirty_.load(std::memory_order_acquire)) return;
    ProgressLock lock(transport_.progress());
    complete(lock, nullptr);
    Failure failure;
    dirty_.sweep([&](Peer &peer) LOCKED {
        const RmaPeerState &state = states_[peer];
        // One failure is reported, and the other peers' are left for the next flush.
        const bool is_left =
            failure && peer.failed() && state.written > sender_.stream(peer).acknowledged;
        if (!failure) failure = take_failure(peer, state.written);
        try_settle(peer);
        return is_left || state.failures != 0 || flushers_ != 0 || is_busy(peer, state.written);
    });
    any_dirty_.store(!dirty_.empty(), std::memory_order_release);
    failure.raise();
}

} // namespace ofishim
