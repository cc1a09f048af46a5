// The one place that waits for operations and reports their failures. A flush of several peers asks
// all of them first and then waits, so it costs one round trip; it finishes with the living before
// it reports the dead.
#pragma once

#include "rma/hold_fences.hpp"
#include "rma/operations.hpp"
#include "transport/operation_counters.hpp"

namespace ofishim {

class Flusher {
public:
    Flusher(Transport &transport, const RmaPeerStates &states, Operations &operations,
            OperationCounters &counters);

    void wait(ofishim_ticket ticket);
    bool test(ofishim_ticket ticket);
    void wait_all();
    // Likewise for the operations on one peer or window, or both; null stands for any.
    void wait_for(Peer *peer, const FlushSet *window);

    [[gnu::always_inline]] void flush_peer(int peer)
    {
        const RmaPeerState *state = states_.of_member(peer);
        if (state == nullptr || state->unsettled.load(std::memory_order_acquire) || counters_.on())
            [[unlikely]] {
            flush_unsettled_peer(peer);
        }
        publish_stores();
    }
    void flush_segment(const Segment &segment)
    {
        if (states_[*segment.peer].unsettled.load(std::memory_order_acquire) || counters_.on())
            flush_unsettled_segment(segment);
        publish_stores();
    }
    void flush_window(FlushSet &window);
    void flush_all();
    // True if all that flush_all() would wait for is the acknowledgement of batches to `peer`.
    [[nodiscard]] bool has_only_batches_to(const Peer &peer) const noexcept;

    // Keeps later operations behind those that are unfinished now. Neither waits.
    void fence(Peer &peer);
    void fence_all();
    [[nodiscard]] HoldFences &holds() noexcept { return holds_; }
    // Waits if an operation on `route` could overtake what a fence covers.
    void honour_fence(ProgressLock &lock, Peer &peer, Route route) LOCKED
    {
        holds_.honour(lock, peer, route);
        if (states_[peer].fenced != 0) [[unlikely]]
            await_fenced(lock, peer, route);
    }

    // Lists the segment's peer for the flushes. Call it before each use of the network.
    void mark_dirty(const Segment &segment) noexcept LOCKED
    {
        dirty_.add(*segment.peer);
        any_dirty_.store(true, std::memory_order_relaxed);
        states_[*segment.peer].unsettled.store(true, std::memory_order_relaxed);
        if (!segment.imported())
            segment.window->touched[static_cast<size_t>(segment.peer->number)] = true;
    }
    // Sends the peer's next flush or access the long way, where it meets whatever is wrong.
    void unsettle(const Peer &peer) noexcept { states_[peer].unsettled = true; }
    // Unlists those that have left nothing to report, so that they can be retired.
    void forget_failed_peers() noexcept LOCKED;
    void add_window(const FlushSet &window) LOCKED { failures_.add_window(window.region); }
    void remove_window(const FlushSet &window) noexcept LOCKED
    {
        failures_.remove_window(window.region);
    }

    // Batched and posted writes are complete for their caller before they are applied, so what
    // could overtake them must let them land first.
    void drain_batches(ProgressLock &lock, Peer &peer) LOCKED;
    void drain_posted_writes(ProgressLock &lock, Peer &peer) LOCKED;
    // Likewise before a load or store. It takes the lock only if it must.
    void order_direct_access(const Segment &segment)
    {
        if (states_[*segment.peer].unsettled.load(std::memory_order_acquire)) settle(*segment.peer);
        keep_program_order();
    }

    // Free on x86; elsewhere it keeps a flag behind its data.
    static void keep_program_order() noexcept
    {
        std::atomic_thread_fence(std::memory_order_acq_rel);
    }
    static void publish_stores() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }

private:
    // `written` is how far the peer had to acknowledge.
    Failure take_failure(const Peer &peer, uint64_t written) noexcept LOCKED;
    void flush_unsettled_peer(int number);
    void flush_unsettled_segment(const Segment &segment);
    void set_fence(ProgressLock &lock, Peer &peer) noexcept LOCKED;
    void await_fenced(ProgressLock &lock, const Peer &peer, Route route) LOCKED;
    void await_charged(ProgressLock &lock, Operations::Filter filter) LOCKED;
    void complete(ProgressLock &lock, const FlushSet *window) LOCKED;
    [[nodiscard]] bool is_busy(const Peer &peer, uint64_t written) const noexcept LOCKED;
    void settle(Peer &peer);
    void try_settle(const Peer &peer) noexcept LOCKED;

    Transport &transport_;
    Sender &sender_;
    const RmaPeerStates &states_;
    Operations &operations_;
    Failures &failures_;
    HoldFences holds_;
    OperationCounters &counters_;
    std::atomic<bool> any_dirty_ = false;
    PeerSet dirty_ GUARDED;         // With network operations since flush_all().
    unsigned flushers_ GUARDED = 0; // `dirty_` keeps its order while anyone goes through it.
};

} // namespace ofishim
