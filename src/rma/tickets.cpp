#include "rma/tickets.hpp"

namespace ofishim {

Tickets::Submission::Submission(Tickets &tickets, ProgressLock &held, Peer &target)
    : lock(held), peer(target), state(tickets.states_[target]), tickets_(tickets)
{
    require_usable(peer);
    ++state.submissions;
}

Tickets::Submission::~Submission()
{
    close();
    --state.submissions;
}

void Tickets::Submission::open(const Segment &segment)
{
    if (ticket_ != OFISHIM_TICKET_DONE) {
        require_usable(peer);
        Entry &operation = *tickets_.table_.find(ticket_);
        operation.several_windows = operation.several_windows || operation.window != segment.window;
        return;
    }
    lock.wait_until({Call::wait, peer.number}, [&]() LOCKED {
        require_usable(peer);
        return tickets_.table_.free_count() > free_slots_per_held * state.operations;
    });
    ticket_ = tickets_.begin(segment, kind);
}

ofishim_ticket Tickets::Submission::close() noexcept
{
    tickets_.finish_part(ticket_, OFISHIM_OK);
    return std::exchange(ticket_, OFISHIM_TICKET_DONE);
}

void Tickets::Submission::close_as_posted_write() noexcept
{
    if (Entry *operation = tickets_.table_.find(ticket_)) {
        operation->posted_write = true;
        ++state.posted_writes;
    }
    close();
}

Tickets::Tickets(const RmaPeerStates &states) : states_(states), failures_(states)
{
    active_.reserve(slot_count);
}

ofishim_ticket Tickets::begin(const Segment &segment, Kind kind) noexcept
{
    Entry &operation = table_.take();
    operation = {{operation.id, true}, false,          1,   active_.size(), ++serial_, segment.peer,
                 segment.window,       segment.region, kind};
    active_.push_back(&operation);
    ++states_[*segment.peer].operations;
    const auto ticket = static_cast<ofishim_ticket>(operation.id);
    failures_.forget(ticket);
    return ticket;
}

void Tickets::note_failure(Entry &operation, ofishim_status status, uint64_t region) noexcept
{
    if (region == 0) region = operation.region;
    if (!std::exchange(operation.failed, true)) {
        operation.region = region;
        failures_.note(*operation.peer, region, status, static_cast<ofishim_ticket>(operation.id));
    } else if (region != operation.region) {
        failures_.note(*operation.peer, region, status);
    }
}

ofishim_ticket Tickets::add_part(ofishim_ticket ticket) noexcept
{
    if (Entry *operation = table_.find(ticket)) ++operation->parts;
    return ticket;
}

void Tickets::finish_part(ofishim_ticket ticket, ofishim_status status, uint64_t region) noexcept
{
    Entry *operation = table_.find(ticket);
    if (operation == nullptr) return;
    if (status != OFISHIM_OK) note_failure(*operation, status, region);
    if (--operation->parts == 0) retire(*operation);
}

void Tickets::fail_all(const Peer &peer) noexcept
{
    for (size_t place = active_.size(); place-- > 0;) {
        if (active_[place]->peer != &peer) continue;
        note_failure(*active_[place], peer.failure, 0);
        retire(*active_[place]);
    }
}

void Tickets::retire(Entry &operation) noexcept
{
    --states_[*operation.peer].operations;
    if (operation.posted_write) --states_[*operation.peer].posted_writes;
    active_[operation.place] = active_.back();
    active_[operation.place]->place = operation.place;
    active_.pop_back();
    table_.give(operation);
    if (operation.listener != nullptr)
        notify_(operation.listener, failures_.take(static_cast<ofishim_ticket>(operation.id)));
}

void Tickets::listen(ofishim_ticket ticket, Notify notify, void *listener) noexcept
{
    Entry *operation = table_.find(ticket);
    if (operation == nullptr)
        return notify(listener, ticket == OFISHIM_TICKET_DONE ? Failure{} : failures_.take(ticket));
    notify_ = notify;
    operation->listener = listener;
}

const Tickets::Entry *Tickets::find(Filter filter) const noexcept
{
    const auto found = std::ranges::find_if(active_, [&](const Entry *operation) {
        return operation->serial <= filter.latest &&
               (operation->posted_write || !filter.only_posted_writes) &&
               (filter.peer == nullptr || operation->peer == filter.peer) &&
               (filter.window == nullptr || operation->window == filter.window ||
                operation->several_windows);
    });
    return found == active_.end() ? nullptr : *found;
}

void Tickets::await(ProgressLock &lock, Filter filter)
{
    filter.latest = std::min(serial_, filter.latest);
    WaitReason reason{Call::wait};
    lock.wait_until(reason, [&]() LOCKED {
        const Entry *operation = find(filter);
        if (operation != nullptr) reason.peer = operation->peer->number;
        return operation == nullptr;
    });
}

} // namespace ofishim
