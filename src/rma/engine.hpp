// Issues each one-sided operation on the route that the Router plans, behind all that it must not
// overtake, and owns the layer's parts.
#pragma once

#include "memory/heap.hpp"
#include "rma/batch_route.hpp"
#include "rma/combining_route.hpp"
#include "rma/cross_memory_route.hpp"
#include "rma/device_route.hpp"
#include "rma/direct_route.hpp"
#include "rma/flusher.hpp"
#include "rma/lease.hpp"
#include "rma/provider_route.hpp"
#include "rma/router.hpp"
#include "rma/target.hpp"

namespace ofishim {

class Engine final : public Handler {
public:
    Engine(Transport &transport, LocalRanks &local_ranks, Heap &heap, const Settings &settings);

    // A null `ticket` blocks. If the operation is refused, nothing has changed.
    void issue(Operation &operation, ofishim_ticket *ticket);

    // The shortcut past issue(), for buffers in host memory. If it is true, the caller may go
    // straight to the functions of the direct route.
    [[nodiscard, gnu::always_inline]] bool enter_shortcut(const Segment &segment,
                                                          const Action &action) const noexcept
    {
        if (!Router::is_lock_free(segment) || router_.is_native(action)) return false;
        Flusher::keep_program_order();
        return true;
    }
    // Adds a small write straight after another in the peer's open batch, whose plan and place in
    // the order it shares. False, having done nothing, if there is none.
    [[gnu::always_inline]] bool try_append(const Segment &segment, const Action &action,
                                           const Block &row) noexcept
    {
        if (row.width > BatchRoute::widest_piece || segment.read_only || counters_.on() ||
            !router_.batches_small_writes(segment, action) ||
            !states_[*segment.peer].unsettled.load(std::memory_order_relaxed))
            return false;
        const ProgressLock lock(transport_.progress());
        if (flusher_.has_fence_ahead(*segment.peer)) return false;
        if (!batches_.try_extend_record(segment, action, row)) {
            if (!batches_.try_add_record(segment, action, row)) return false;
            flusher_.mark_dirty(segment, action.verb);
        }
        if (segment.peer->in_shared_memory) flusher_.small_run().extend();
        return true;
    }

    // Sends what has gathered for the peer, which would otherwise leave within a millisecond.
    void send_now(Peer &peer, bool flush_follows = false);
    void note_locked(const Peer &home);

    // For the steps of routes that hand their work back: issue() without its checks and statistics,
    // which gives RouteKind::none if there is no route, and the ordering rule before a load or
    // store.
    RouteKind dispatch(Operation &operation, ofishim_ticket *ticket);
    void keep_order_in_memory(const Segment &segment);

    // Opens the shortcuts to a segment that has been mapped here.
    void enable_shortcuts(Segment &segment) const noexcept;

    [[nodiscard]] Transport &transport() const noexcept { return transport_; }
    [[nodiscard]] const Log &log() const noexcept { return transport_.options().log; }
    [[nodiscard]] int rank() const noexcept { return transport_.peers().rank(); }
    [[nodiscard]] const Router &router() const noexcept { return router_; }
    [[nodiscard]] device::Devices &devices() noexcept { return devices_; }
    [[nodiscard]] KeyTable &keys() noexcept { return keys_; }
    [[nodiscard]] Flusher &flusher() noexcept { return flusher_; }
    [[nodiscard]] RepeatedGets &repeats() noexcept { return repeats_; }
    [[nodiscard]] Witnesses &witnesses() noexcept { return witnesses_; }
    [[nodiscard]] Lease &lease() noexcept { return lease_; }
    [[nodiscard]] const Kernels &kernels() const noexcept { return kernels_; }
    [[nodiscard]] OperationCounters &counters() noexcept { return counters_; }
    [[nodiscard]] Target &target() noexcept LOCKED { return target_; }
    [[nodiscard]] Tickets &tickets() noexcept { return tickets_; }
    [[nodiscard]] size_t pending_operations(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].operations;
    }
    [[nodiscard]] size_t provider_transfers() const noexcept LOCKED
    {
        return provider_.in_flight();
    }

private:
    void fail_ended_neighbours() noexcept LOCKED;
    void require_word_aligned(Operation &operation) const;
    void keep_order(ProgressLock &lock, const Segment &segment, RouteKind route, bool copies,
                    uint64_t fenced) LOCKED;
    void finish(Submission &submission, ofishim_ticket *ticket, bool leads) LOCKED;

    ofishim_status on_record(Peer &from, wire::Bytes record, Reply &reply) noexcept override LOCKED;
    [[nodiscard]] bool serves_for(const Peer &target,
                                  wire::Bytes record) const noexcept override LOCKED;
    ofishim_status on_record_for(const Peer &target, wire::Bytes record,
                                 Reply &reply) noexcept override LOCKED;
    void on_reply(Peer &from, wire::Bytes notes, wire::Bytes data) noexcept override LOCKED;
    void on_refusal(Peer &by, uint64_t region, ofishim_status status) noexcept override LOCKED;
    [[nodiscard]] uint64_t region_of(wire::Bytes record) const noexcept override;
    void on_zero_copy_done(Peer &to, uint64_t id) noexcept override LOCKED;
    void on_peer_failed(Peer &peer) noexcept override LOCKED;
    bool retry() noexcept override LOCKED;
    void on_tick() noexcept override LOCKED;
    void run_callbacks() noexcept override LOCKED;

    Transport &transport_;
    LocalRanks &local_ranks_;
    Heap &heap_;
    const Kernels &kernels_;
    device::Devices devices_;
    RmaPeerStates states_;
    KeyTable keys_;
    OperationCounters counters_;
    Tickets tickets_;
    Flusher flusher_;
    Lease lease_;
    bool spares_due_ GUARDED = false;
    Target target_ GUARDED;
    RepeatedGets repeats_;
    Witnesses witnesses_;
    DirectRoute direct_;
    BatchRoute batches_;
    ProviderRoute provider_;
    DeviceRoute device_route_;
    CrossMemoryRoute cross_memory_;
    CombiningRoute combining_;
    Router router_;
};

} // namespace ofishim
