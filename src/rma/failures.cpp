#include "rma/failures.hpp"

namespace ofishim {

void Failure::raise() const
{
    if (peer == nullptr) return;
    if (peer->failed()) fail_unusable(*peer);
    if (status == OFISHIM_ERR_PROVIDER) {
        fail(status,
             "the connection for reading the regions of %s broke, as it does if one is released "
             "under a get. The peer lives, so the get may be tried again",
             describe(*peer).c_str());
    }
    const char *cause = status_text(status);
    if (status == OFISHIM_ERR_RANGE) cause = "its region has been released, so the key is stale";
    if (status == OFISHIM_ERR_ARGUMENT)
        cause = "those bytes are not attached to the window, or are read-only";
    if (status == OFISHIM_ERR_CLOSED) cause = "it has abandoned the window";
    if (status == OFISHIM_ERR_DEVICE)
        cause = "it has freed that device memory too soon, or its device has failed";
    if (status == OFISHIM_ERR_LOCK_LOST)
        cause = "this rank held a lock, and lost it by not answering within the timeout";
    if (status == OFISHIM_ERR_PEER || status == OFISHIM_ERR_TIMEOUT) {
        cause = "a rank of its host died or stopped while updating that memory";
    }
    fail(status, "%s refused an operation: %s", describe(*peer).c_str(), cause);
}

void Failures::remove_window(uint64_t region) noexcept
{
    // Its last flush has reported them, and no peer's flush need repeat that.
    for (auto entry = entries_.begin(); entry != entries_.end(); entry = tidy(entry)) {
        if (entry->first.second == region) entry->second.by_peer = entry->second.by_window = {};
    }
    windows_.erase(region);
}

void Failures::note(const Peer &peer, uint64_t region, ofishim_status status,
                    ofishim_ticket ticket) noexcept
{
    try {
        const auto [found, is_new] = entries_.try_emplace(
            {peer.number, region}, Entry{&peer, status, {0, serial_}, {0, serial_}});
        if (is_new) ++states_[peer].failures;
        Entry &entry = found->second;
        entry.status = status;
        ++entry.by_peer.count;
        if (windows_.contains(region)) ++entry.by_window.count;
        ++serial_;
        if (ticket == OFISHIM_TICKET_DONE) return;
        if (ticket_order_.size() == tickets_kept) {
            tickets_.erase(ticket_order_.front());
            ticket_order_.pop_front();
        }
        ticket_order_.push_back(ticket);
        tickets_[ticket] = {{&peer, status}, region, serial_};
    } catch (const std::bad_alloc &) {
        unrecorded_ = {&peer, status};
    }
}

Failures::Entries::iterator Failures::tidy(Entries::iterator entry) noexcept
{
    if (entry->second.by_peer.count != 0 || entry->second.by_window.count != 0)
        return std::next(entry);
    --states_[*entry->second.peer].failures;
    return entries_.erase(entry);
}

Failure Failures::take(ofishim_ticket ticket) noexcept
{
    const auto found = tickets_.empty() ? tickets_.end() : tickets_.find(ticket);
    if (found == tickets_.end()) return std::exchange(unrecorded_, {});
    auto &[failure, region, serial] = found->second;
    if (const auto entry = entries_.find({failure.peer->number, region}); entry != entries_.end()) {
        for (Unreported *unreported : {&entry->second.by_peer, &entry->second.by_window}) {
            if (serial > unreported->after && unreported->count != 0) --unreported->count;
        }
        tidy(entry);
    }
    serial = 0;
    return failure;
}

Failure Failures::take(const Peer &peer) noexcept
{
    Failure taken = std::exchange(unrecorded_, {});
    for (auto entry = entries_.lower_bound({peer.number, 0});
         entry != entries_.end() && entry->second.peer == &peer; entry = tidy(entry)) {
        if (std::exchange(entry->second.by_peer, {0, serial_}).count != 0)
            taken = {&peer, entry->second.status};
    }
    return taken;
}

Failure Failures::take(uint64_t window, const Peer *peer) noexcept
{
    Failure taken = std::exchange(unrecorded_, {});
    for (auto entry = entries_.begin(); entry != entries_.end(); entry = tidy(entry)) {
        Entry &found = entry->second;
        if (entry->first.second != window || (peer != nullptr && found.peer != peer)) continue;
        if (peer != nullptr) found.by_peer = {0, serial_};
        if (std::exchange(found.by_window, {0, serial_}).count != 0)
            taken = {found.peer, found.status};
    }
    return taken;
}

} // namespace ofishim
