// The operations that have failed, by peer and by the region that they were on, until they have
// been reported. Once a wait on its ticket has reported one, no flush does. Otherwise a flush of
// its peer reports it once, and so does a flush of its window.
#pragma once

#include "rma/peer_state.hpp"

#include <ofishim/rma.h>

#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace ofishim {

struct Failure {
    const Peer *peer = nullptr; // Null for none.
    ofishim_status status = OFISHIM_OK;

    explicit operator bool() const noexcept { return peer != nullptr; }
    // Fails with what it means, unless it is none.
    void raise() const LOCKED;
};

class Failures {
public:
    explicit Failures(const RmaPeerStates &states) : states_(states) {}

    void add_window(uint64_t region) LOCKED { windows_.insert(region); }
    void remove_window(uint64_t region) noexcept LOCKED;

    void note(const Peer &peer, uint64_t region, ofishim_status status,
              ofishim_ticket ticket = OFISHIM_TICKET_DONE) noexcept LOCKED;
    // For a ticket whose number has been given to a new operation.
    void forget(ofishim_ticket ticket) noexcept LOCKED
    {
        if (!tickets_.empty()) tickets_.erase(ticket);
    }

    // Each gives one failure, after which all that it covers count as reported.
    Failure take(ofishim_ticket ticket) noexcept LOCKED;
    Failure take(const Peer &peer) noexcept LOCKED;
    // Of all the window's peers if `peer` is null. Otherwise it is also that peer's report.
    Failure take(uint64_t window, const Peer *peer) noexcept LOCKED;

private:
    static constexpr size_t tickets_kept = 65536;

    // The failures that one kind of flush has yet to report: `count` of those after a serial
    // number.
    struct Unreported {
        uint64_t count = 0;
        uint64_t after = 0;
    };
    struct Entry {
        const Peer *peer;
        ofishim_status status;
        Unreported by_peer;
        Unreported by_window;
    };
    struct Ticket {
        Failure failure;
        uint64_t region;
        uint64_t serial; // 0 once it has been reported.
    };
    using Key = std::pair<int, uint64_t>; // A peer's number and a region.
    using Entries = std::map<Key, Entry>;

    // Drops the entry if nothing is left of it. Gives the next.
    Entries::iterator tidy(Entries::iterator entry) noexcept LOCKED;

    const RmaPeerStates &states_;
    Entries entries_ GUARDED;
    uint64_t serial_ GUARDED = 0;
    std::unordered_set<uint64_t> windows_ GUARDED;
    std::unordered_map<ofishim_ticket, Ticket> tickets_ GUARDED;
    std::deque<ofishim_ticket> ticket_order_ GUARDED;
    // One that there was no memory to record. The next wait or flush of any kind reports it.
    Failure unrecorded_ GUARDED;
};

} // namespace ofishim
