// The operations that are waiting on the network, in a table of fixed size. A ticket is a slot's
// id, so it holds nothing, and any ticket that is not in the table is complete.
#pragma once

#include "base/call.hpp"
#include "base/slot_table.hpp"
#include "memory/segment.hpp"
#include "rma/failures.hpp"

namespace ofishim {

class Tickets {
public:
    // Which operations a wait is for; null stands for any.
    struct Filter {
        const Peer *peer = nullptr;
        const FlushSet *window = nullptr;
        bool only_posted_writes = false;
        uint64_t latest = UINT64_MAX; // By serial number.
    };

    // The row of the statistics that an operation belongs to.
    struct Kind {
        Call call = Call::put;
        RouteKind route = RouteKind::none;
    };

    struct Entry : Slot {
        bool several_windows = false;
        size_t parts = 0;
        size_t place = 0; // In `active_`.
        uint64_t serial = 0;
        Peer *peer = nullptr;
        const FlushSet *window = nullptr;
        uint64_t region = 0; // Of its first part, or of its first that failed.
        Kind kind{};
        bool posted_write = false;
        bool failed = false;
        void *listener = nullptr;
    };
    // Tells a listener that its operation has ended. The failure then counts as reported.
    using Notify = void (*)(void *listener, Failure failure);

    // One call's use of the network to one peer. Its ticket stays pending while the parts are being
    // started, and the peer does not count as settled.
    class Submission {
    public:
        // Fails if the peer cannot be used.
        Submission(Tickets &tickets, ProgressLock &held, Peer &target) LOCKED;
        Submission(const Submission &) = delete;
        Submission &operator=(const Submission &) = delete;
        ~Submission() LOCKED;

        // Before the first part on `segment`. Waits for a slot; fails if the peer does.
        void open(const Segment &segment) LOCKED;
        [[nodiscard]] ofishim_ticket ticket() const noexcept { return ticket_; }
        ofishim_ticket add_part() noexcept LOCKED { return tickets_.add_part(ticket_); }
        // OFISHIM_TICKET_DONE if it was never opened.
        ofishim_ticket close() noexcept LOCKED;
        // Closes it as a posted write: one whose data has been copied, so that it is complete for
        // its caller while the provider still has it. A flush reports its failure.
        void close_as_posted_write() noexcept LOCKED;

        ProgressLock &lock;
        Peer &peer;
        RmaPeerState &state; // The peer is not retired meanwhile, so this stays its own.
        Kind kind;           // Set before open().

    private:
        Tickets &tickets_;
        ofishim_ticket ticket_ = OFISHIM_TICKET_DONE;
    };

    explicit Tickets(const RmaPeerStates &states);

    // Each is null if none is pending.
    [[nodiscard]] const Entry *find(ofishim_ticket ticket) const noexcept LOCKED
    {
        return table_.find(ticket);
    }
    [[nodiscard]] const Entry *find(Filter filter) const noexcept LOCKED;
    [[nodiscard]] bool pending(ofishim_ticket ticket) const noexcept LOCKED
    {
        return find(ticket) != nullptr;
    }
    [[nodiscard]] size_t pending_count() const noexcept LOCKED { return active_.size(); }
    [[nodiscard]] uint64_t latest_serial() const noexcept LOCKED { return serial_; }
    // Counts a part that finish_part() will end, and returns `ticket`.
    ofishim_ticket add_part(ofishim_ticket ticket) noexcept LOCKED;
    // `region` is the part's, or 0 for that of the operation's first.
    void finish_part(ofishim_ticket ticket, ofishim_status status,
                     uint64_t region = 0) noexcept LOCKED;
    void fail_all(const Peer &peer) noexcept LOCKED;

    // `notify` is the same for all, and is called at once unless the operation is pending.
    void listen(ofishim_ticket ticket, Notify notify, void *listener) noexcept LOCKED;
    // Fails if the operation, which is not pending, did.
    void report(ofishim_ticket ticket) LOCKED { failures_.take(ticket).raise(); }
    [[nodiscard]] Failures &failures() noexcept { return failures_; }
    // Waits for the operations that have been started so far.
    void await(ProgressLock &lock, Filter filter) LOCKED;
    void await(ProgressLock &lock, const Peer &peer, ofishim_ticket ticket) LOCKED
    {
        lock.wait_until({Call::wait, peer.number}, [&]() LOCKED { return !pending(ticket); });
    }

private:
    static constexpr unsigned index_bits = 12;
    static constexpr size_t slot_count = size_t{1} << index_bits;
    // A peer may take a slot only while this many are free for each that it holds, so that many
    // stalled peers still leave some.
    static constexpr size_t free_slots_per_held = 16;

    ofishim_ticket begin(const Segment &segment, Kind kind) noexcept LOCKED;
    void note_failure(Entry &operation, ofishim_status status, uint64_t region) noexcept LOCKED;
    void retire(Entry &operation) noexcept LOCKED;

    const RmaPeerStates &states_;
    // Ids have 31 bits, because ARMCI keeps tickets in an int.
    SlotTable<Entry, index_bits, 31> table_ GUARDED{slot_count};
    std::vector<Entry *> active_ GUARDED;
    uint64_t serial_ GUARDED = 0;
    Notify notify_ GUARDED = nullptr;
    Failures failures_;
};

using Submission = Tickets::Submission;

} // namespace ofishim
