// Waits, flushes and fences, and the reports of failed operations. A flush of several peers asks
// all of them first and then waits, so it costs one round trip. It completes the operations on
// working peers before it reports a failed one.
#pragma once

#include "rma/action.hpp"
#include "rma/hold_fences.hpp"
#include "rma/small_run.hpp"
#include "rma/tickets.hpp"
#include "transport/operation_counters.hpp"

namespace ofishim {

class Flusher {
public:
    Flusher(Transport &transport, const RmaPeerStates &states, Tickets &tickets,
            OperationCounters &counters);

    void wait(ofishim_ticket ticket);
    bool test(ofishim_ticket ticket);
    // For all the operations on one peer or window, or both; null stands for any.
    void wait_for(Peer *peer, const FlushSet *window);

    // Only what was done on `window`, unless that is null.
    [[gnu::always_inline]] void flush_peer(int peer, FlushSet *window = nullptr)
    {
        small_run_.end();
        const RmaPeerState *state = states_.of_member(peer);
        if (state == nullptr || state->unsettled.load(std::memory_order_acquire) || counters_.on())
            [[unlikely]] {
            flush_unsettled(peer, window);
        }
        publish_stores();
    }
    void flush_window(FlushSet &window);
    void flush_all();
    // True if all that flush_all() would wait for is the acknowledgement of batches to `peer`.
    [[nodiscard]] bool has_only_batches_to(const Peer &peer) const noexcept;

    // Keeps later operations behind those that are unfinished now. None of these waits.
    void fence(Peer &peer);
    void fence_all();
    void set_fence(const Peer &peer) noexcept LOCKED;
    // Whether some operation under way is not, or not yet wholly, in the stream of batches.
    [[nodiscard]] bool batch_could_overtake(const Peer &peer) const noexcept LOCKED
    {
        return transport_.liveness().transfers(peer) != 0 || states_[peer].postponed_gets != 0;
    }
    // Whether the next batched write to the peer has a fence to wait for or to send.
    [[nodiscard]] bool has_fence_ahead(const Peer &peer) const noexcept LOCKED
    {
        const RmaPeerState &state = states_[peer];
        return (state.fenced != 0 && batch_could_overtake(peer)) ||
               (state.hold.fence.name != 0 && state.hold.position == 0);
    }
    [[nodiscard]] HoldFences &holds() noexcept { return holds_; }
    [[nodiscard]] SmallRun &small_run() noexcept { return small_run_; }

    // Lists the segment's peer for the flushes. Call it before each use of the network.
    void mark_dirty(const Segment &segment, Verb verb) noexcept LOCKED
    {
        dirty_.add(*segment.peer);
        any_dirty_.store(true, std::memory_order_relaxed);
        states_[*segment.peer].unsettled.store(true, std::memory_order_relaxed);
        if (segment.imported()) return;
        Use &use = segment.window->at(*segment.peer);
        use = verb == Verb::get ? std::max(use, Use::read) : Use::written;
    }
    // Closes the shortcuts to the peer, so that the next flush or access sees its failure.
    void unsettle(const Peer &peer) noexcept { states_[peer].unsettled = true; }
    // Unlists those that have left nothing to report, so that they can be retired.
    void forget_failed_peers() noexcept LOCKED;
    void add_window(const FlushSet &window) LOCKED { failures_.add_window(window.region); }
    void remove_window(const FlushSet &window) noexcept LOCKED
    {
        failures_.remove_window(window.region);
    }

    // Reopens the shortcuts to the peer, if nothing is under way or left to report.
    void try_settle(const Peer &peer) noexcept LOCKED;

    // Free on x86; elsewhere it keeps a flag behind its data.
    static void keep_program_order() noexcept
    {
        std::atomic_thread_fence(std::memory_order_acq_rel);
    }
    static void publish_stores() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }

private:
    using Use = FlushSet::Use;

    // `written` is how far the peer had to acknowledge.
    Failure take_failure(const Peer &peer, uint64_t written) noexcept LOCKED;
    void flush_unsettled(int number, FlushSet *window);
    void complete(ProgressLock &lock, const FlushSet *window) LOCKED;
    [[nodiscard]] bool is_busy(const Peer &peer, uint64_t written) const noexcept LOCKED;

    Transport &transport_;
    Sender &sender_;
    const RmaPeerStates &states_;
    Tickets &tickets_;
    Failures &failures_;
    HoldFences holds_;
    SmallRun small_run_;
    OperationCounters &counters_;
    std::atomic<bool> any_dirty_ = false;
    PeerSet dirty_ GUARDED;         // With network operations since flush_all().
    unsigned flushers_ GUARDED = 0; // `dirty_` keeps its order while anyone goes through it.
};

} // namespace ofishim
