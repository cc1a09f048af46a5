// The operations that are waiting on the network, in a fixed table. A ticket is a slot and how
// often it has been used, so it holds nothing, and any ticket that is not in the table is complete.
// Everything here needs the progress lock.
#pragma once

#include "memory/segment.hpp"
#include "progress/lock.hpp"

#include <ofishim/rma.h>

#include <deque>
#include <unordered_map>

namespace ofishim {

class Operations {
public:
    // Which operations a wait is for; null stands for any.
    struct Filter {
        const Peer *link = nullptr;
        const Ledger *ledger = nullptr;
    };

    // Holds an operation open while its parts are being started.
    class Issue {
    public:
        Issue(Operations &operations, ProgressLock &turn, Peer &link) noexcept
            : operations_(operations), turn_(turn), link_(link)
        {
        }
        Issue(const Issue &) = delete;
        Issue &operator=(const Issue &) = delete;
        ~Issue() { close(); }

        // Before the first part on `segment`. Waits for a slot; fails if the peer does.
        void open(const Segment &segment);
        // Counts a part that finish_part() will end.
        ofishim_ticket add_part() noexcept;
        // OFISHIM_TICKET_DONE if it was never opened.
        ofishim_ticket close() noexcept;

    private:
        Operations &operations_;
        ProgressLock &turn_;
        Peer &link_;
        ofishim_ticket ticket_ = OFISHIM_TICKET_DONE;
    };

    Operations();

    [[nodiscard]] bool pending(ofishim_ticket ticket) const noexcept
    {
        return ticket != OFISHIM_TICKET_DONE && slots_[ticket % slot_count].ticket == ticket;
    }
    [[nodiscard]] size_t pending_count() const noexcept { return active_.size(); }
    void finish_part(ofishim_ticket ticket, ofishim_status status) noexcept;
    void fail_all(Peer &link) noexcept;

    // Fails if the operation, which is not pending, did.
    void report(ofishim_ticket ticket);
    // A failure among a window's operations that neither a ticket nor this has told; all of them
    // then count as told. Its link is null if there is none.
    std::pair<Peer *, ofishim_status> take_failure(const Ledger &ledger) noexcept;
    // Waits for the operations that have been started so far.
    void await(ProgressLock &turn, Filter filter);

private:
    static constexpr uint32_t slot_count = 4096;
    static constexpr uint32_t most_uses = INT32_MAX / slot_count;
    // A peer may hold this fraction of the free slots, so that many stalled ones still leave some.
    static constexpr size_t free_slots_per_held = 16;
    static constexpr size_t failures_kept = 65536;

    struct Slot {
        ofishim_ticket ticket = OFISHIM_TICKET_DONE; // While it is in use.
        uint32_t uses = 0;
        size_t parts = 0;
        size_t place = 0; // In `active_`.
        uint64_t serial = 0;
        Peer *link = nullptr;
        const Ledger *ledger = nullptr;
        bool several_ledgers = false;
        ofishim_status status = OFISHIM_OK;
    };
    struct Failure {
        Peer *link;
        ofishim_status status;
        uint32_t reports;     // Peer::reports while the link counts it as unreported.
        const Ledger *ledger; // Null if it may be any window's.
        bool untold;          // To its window.
    };

    ofishim_ticket begin(Peer &link, const Ledger *ledger) noexcept;
    void retire(Slot &slot) noexcept;
    void remember_failure(const Slot &slot) noexcept;

    std::vector<Slot> slots_;
    std::vector<Slot *> free_;
    std::vector<Slot *> active_;
    uint64_t serial_ = 0;
    std::unordered_map<ofishim_ticket, Failure> failures_;
    std::deque<ofishim_ticket> failure_order_;
    Failure forgotten_{};
    bool any_untold_ = false;
};

// Fails with what it means that `link` refused or lost an operation with `status`.
[[noreturn, gnu::cold]] void fail_operation(const Peer &link, ofishim_status status);

} // namespace ofishim
