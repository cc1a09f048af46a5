#include "rma/operations.hpp"

namespace ofishim {

void fail_operation(const Peer &peer, ofishim_status status)
{
    if (peer.failed()) fail_unusable(peer);
    const char *cause = status_text(status);
    if (status == OFISHIM_ERR_RANGE) cause = "its region has been released, so the key is stale";
    if (status == OFISHIM_ERR_ARGUMENT) cause = "those bytes are not attached to the window";
    if (status == OFISHIM_ERR_CLOSED) cause = "it has abandoned the window";
    if (status == OFISHIM_ERR_DEVICE)
        cause = "it has freed that device memory too soon, or its device has failed";
    if (status == OFISHIM_ERR_PEER || status == OFISHIM_ERR_TIMEOUT) {
        cause = "a rank of its host died or stopped while updating that memory";
    }
    fail(status, "%s refused an operation: %s", describe(peer).c_str(), cause);
}

Operations::Issue::Issue(Operations &operations, ProgressLock &held, Peer &target)
    : lock(held), peer(target), operations_(operations)
{
    require_usable(peer);
    ++operations.states_[peer].issuers;
}

Operations::Issue::~Issue()
{
    close();
    --operations_.states_[peer].issuers;
}

void Operations::Issue::open(const Segment &segment)
{
    if (ticket_ != OFISHIM_TICKET_DONE) {
        require_usable(peer);
        Operation &operation = *operations_.table_.find(ticket_);
        operation.several_windows = operation.several_windows || operation.window != segment.window;
        return;
    }
    const RmaPeerState &state = operations_.states_[peer];
    lock.wait_until({Call::wait, peer.number}, [&]() LOCKED {
        require_usable(peer);
        return operations_.table_.free_count() > free_slots_per_held * state.operations;
    });
    ticket_ = operations_.begin(peer, segment.window);
}

ofishim_ticket Operations::Issue::add_part() noexcept
{
    if (Operation *operation = operations_.table_.find(ticket_)) ++operation->parts;
    return ticket_;
}

ofishim_ticket Operations::Issue::close() noexcept
{
    operations_.finish_part(ticket_, OFISHIM_OK);
    return std::exchange(ticket_, OFISHIM_TICKET_DONE);
}

void Operations::Issue::close_as_posted_write() noexcept
{
    if (Operation *operation = operations_.table_.find(ticket_)) {
        operation->posted_write = true;
        ++operations_.states_[peer].posted_writes;
    }
    close();
}

Operations::Operations(const RmaPeerStates &states) : states_(states)
{
    active_.reserve(slot_count);
}

ofishim_ticket Operations::begin(Peer &peer, const FlushSet *window) noexcept
{
    Operation &operation = table_.take();
    operation = {{operation.id, true}, false,     OFISHIM_OK, 1,
                 active_.size(),       ++serial_, &peer,      window};
    active_.push_back(&operation);
    ++states_[peer].operations;
    const auto ticket = static_cast<ofishim_ticket>(operation.id);
    if (!failures_.empty()) failures_.erase(ticket);
    return ticket;
}

void Operations::finish_part(ofishim_ticket ticket, ofishim_status status) noexcept
{
    Operation *operation = table_.find(ticket);
    if (operation == nullptr) return;
    if (operation->status == OFISHIM_OK) operation->status = status;
    if (--operation->parts == 0) retire(*operation);
}

void Operations::fail_all(const Peer &peer) noexcept
{
    for (size_t place = active_.size(); place-- > 0;) {
        if (active_[place]->peer != &peer) continue;
        active_[place]->status = peer.failure;
        retire(*active_[place]);
    }
}

void Operations::retire(Operation &operation) noexcept
{
    if (operation.status != OFISHIM_OK) remember_failure(operation);
    --states_[*operation.peer].operations;
    if (operation.posted_write) --states_[*operation.peer].posted_writes;
    active_[operation.place] = active_.back();
    active_[operation.place]->place = operation.place;
    active_.pop_back();
    table_.give(operation);
}

void Operations::remember_failure(const Operation &operation) noexcept
{
    RmaPeerState &state = states_[*operation.peer];
    ++state.unreported;
    state.unreported_status = operation.status;
    // A stale key belongs to no window.
    const bool concerns_window = operation.status != OFISHIM_ERR_RANGE &&
                                 (operation.several_windows || operation.window != nullptr);
    const Failure failure{operation.peer, operation.status, state.reports,
                          operation.several_windows ? nullptr : operation.window, concerns_window};
    any_untold_ = any_untold_ || failure.untold;
    const auto ticket = static_cast<ofishim_ticket>(operation.id);
    try {
        if (failure_order_.size() == failures_kept) {
            failures_.erase(failure_order_.front());
            failure_order_.pop_front();
        }
        failure_order_.push_back(ticket);
        failures_[ticket] = failure;
    } catch (const std::bad_alloc &) {
        forgotten_ = failure;
    }
}

void Operations::report(ofishim_ticket ticket)
{
    // A failure that there was no memory to file must not pass for a success.
    if (Peer *peer = std::exchange(forgotten_.peer, nullptr))
        fail_operation(*peer, forgotten_.status);
    if (failures_.empty()) return;
    const auto found = failures_.find(ticket);
    if (found == failures_.end()) return;
    Failure &failure = found->second;
    RmaPeerState &state = states_[*failure.peer];
    failure.untold = false;
    if (std::exchange(failure.reports, state.reports - 1) == state.reports) --state.unreported;
    fail_operation(*failure.peer, failure.status);
}

std::pair<Peer *, ofishim_status> Operations::take_failure(const FlushSet &window,
                                                           const Peer *peer) noexcept
{
    std::pair<Peer *, ofishim_status> taken{};
    if (!std::exchange(any_untold_, false)) return taken;
    for (auto &[ticket, failure] : failures_) {
        // One that may be another window's is left alone once its peer's flush has told it.
        if (failure.window == nullptr && failure.reports != states_[*failure.peer].reports)
            failure.untold = false;
        if (!failure.untold) continue;
        failure.untold = (failure.window != nullptr && failure.window != &window) ||
                         (peer != nullptr && failure.peer != peer);
        any_untold_ = any_untold_ || failure.untold;
        if (!failure.untold) taken = {failure.peer, failure.status};
    }
    return taken;
}

void Operations::await_one(ProgressLock &lock, ofishim_ticket ticket)
{
    if (const Operation *operation = table_.find(ticket))
        lock.wait_until({Call::wait, operation->peer->number},
                        [&]() LOCKED { return !pending(ticket); });
}

void Operations::await(ProgressLock &lock, Filter filter)
{
    const uint64_t latest = std::min(serial_, filter.latest);
    WaitReason reason{Call::wait};
    lock.wait_until(reason, [&]() LOCKED {
        return std::none_of(active_.begin(), active_.end(), [&](const Operation *operation) {
            reason.peer = operation->peer->number;
            return operation->serial <= latest &&
                   (operation->posted_write || !filter.only_posted_writes) &&
                   (filter.peer == nullptr || operation->peer == filter.peer) &&
                   (filter.window == nullptr || operation->window == filter.window ||
                    operation->several_windows);
        });
    });
}

} // namespace ofishim
