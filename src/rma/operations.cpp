#include "rma/operations.hpp"

namespace ofishim {

void fail_operation(const Peer &link, ofishim_status status)
{
    if (link.failed()) fail_unusable(link);
    const char *cause = status_text(status);
    if (status == OFISHIM_ERR_RANGE) cause = "its region has been released, so the key is stale";
    if (status == OFISHIM_ERR_CLOSED) cause = "it has abandoned the window";
    if (status == OFISHIM_ERR_PEER || status == OFISHIM_ERR_TIMEOUT) {
        cause = "a rank of its host died or stopped while updating that memory";
    }
    fail(status, "%s refused an operation: %s", describe(link).c_str(), cause);
}

void Operations::Issue::open(const Segment &segment)
{
    if (ticket_ != OFISHIM_TICKET_DONE) {
        require_usable(link_);
        Slot &slot = operations_.slots_[ticket_ % slot_count];
        slot.several_ledgers = slot.several_ledgers || slot.ledger != segment.ledger;
        return;
    }
    turn_.wait_until([&] {
        require_usable(link_);
        return operations_.free_.size() > free_slots_per_held * link_.operations;
    });
    ticket_ = operations_.begin(link_, segment.ledger);
}

ofishim_ticket Operations::Issue::add_part() noexcept
{
    if (operations_.pending(ticket_)) ++operations_.slots_[ticket_ % slot_count].parts;
    return ticket_;
}

ofishim_ticket Operations::Issue::close() noexcept
{
    operations_.finish_part(ticket_, OFISHIM_OK);
    return std::exchange(ticket_, OFISHIM_TICKET_DONE);
}

Operations::Operations() : slots_(slot_count)
{
    active_.reserve(slot_count);
    for (Slot &slot : slots_) free_.push_back(&slot);
}

ofishim_ticket Operations::begin(Peer &link, const Ledger *ledger) noexcept
{
    Slot &slot = *free_.back();
    free_.pop_back();
    const uint32_t uses = slot.uses % most_uses + 1;
    const auto ticket = uses * slot_count + static_cast<uint32_t>(&slot - slots_.data());
    slot = {ticket, uses, 1, active_.size(), ++serial_, &link, ledger};
    active_.push_back(&slot);
    ++link.operations;
    if (!failures_.empty()) failures_.erase(ticket);
    return ticket;
}

void Operations::finish_part(ofishim_ticket ticket, ofishim_status status) noexcept
{
    if (!pending(ticket)) return;
    Slot &slot = slots_[ticket % slot_count];
    if (slot.status == OFISHIM_OK) slot.status = status;
    if (--slot.parts == 0) retire(slot);
}

void Operations::fail_all(Peer &link) noexcept
{
    for (size_t place = active_.size(); place-- > 0;) {
        if (active_[place]->link != &link) continue;
        active_[place]->status = link.failure;
        retire(*active_[place]);
    }
}

void Operations::retire(Slot &slot) noexcept
{
    if (slot.status != OFISHIM_OK) remember_failure(slot);
    --slot.link->operations;
    slot.ticket = OFISHIM_TICKET_DONE;
    active_[slot.place] = active_.back();
    active_[slot.place]->place = slot.place;
    active_.pop_back();
    // A slot that has run through its tickets waits until the others have, so that none recurs
    // soon.
    free_.insert(slot.uses == most_uses ? free_.begin() : free_.end(), &slot);
}

void Operations::remember_failure(const Slot &slot) noexcept
{
    ++slot.link->unreported;
    slot.link->unreported_status = slot.status;
    // A stale key belongs to no window.
    const bool concerns_window =
        slot.status != OFISHIM_ERR_RANGE && (slot.several_ledgers || slot.ledger != nullptr);
    const Failure failure{slot.link, slot.status, slot.link->reports,
                          slot.several_ledgers ? nullptr : slot.ledger, concerns_window};
    any_untold_ = any_untold_ || failure.untold;
    try {
        if (failure_order_.size() == failures_kept) {
            failures_.erase(failure_order_.front());
            failure_order_.pop_front();
        }
        failure_order_.push_back(slot.ticket);
        failures_[slot.ticket] = failure;
    } catch (const std::bad_alloc &) {
        forgotten_ = failure;
    }
}

void Operations::report(ofishim_ticket ticket)
{
    // A failure that there was no memory to file must not pass for a success.
    if (Peer *link = std::exchange(forgotten_.link, nullptr))
        fail_operation(*link, forgotten_.status);
    if (failures_.empty()) return;
    const auto found = failures_.find(ticket);
    if (found == failures_.end()) return;
    Failure &failure = found->second;
    Peer &link = *failure.link;
    failure.untold = false;
    if (std::exchange(failure.reports, link.reports - 1) == link.reports) --link.unreported;
    fail_operation(link, failure.status);
}

std::pair<Peer *, ofishim_status> Operations::take_failure(const Ledger &ledger) noexcept
{
    std::pair<Peer *, ofishim_status> taken{};
    if (!std::exchange(any_untold_, false)) return taken;
    for (auto &[ticket, failure] : failures_) {
        // One that may be another window's is left alone once its peer's flush has told it.
        if (failure.ledger == nullptr && failure.reports != failure.link->reports)
            failure.untold = false;
        if (!failure.untold) continue;
        failure.untold = failure.ledger != nullptr && failure.ledger != &ledger;
        any_untold_ = any_untold_ || failure.untold;
        if (!failure.untold) taken = {failure.link, failure.status};
    }
    return taken;
}

void Operations::await(ProgressLock &turn, Filter filter)
{
    const uint64_t latest = serial_;
    turn.wait_until([&] {
        return std::none_of(active_.begin(), active_.end(), [&](const Slot *slot) {
            return slot->serial <= latest &&
                   (filter.link == nullptr || slot->link == filter.link) &&
                   (filter.ledger == nullptr || slot->ledger == filter.ledger ||
                    slot->several_ledgers);
        });
    });
}

} // namespace ofishim
