// Starts each one-sided operation on the route that the Router chooses, and owns the layer's parts.
// Callers have found the segment and checked the arguments. A null `ticket` blocks.
#pragma once

#include "kernels/layout.hpp"
#include "memory/heap.hpp"
#include "rma/batch_route.hpp"
#include "rma/device_route.hpp"
#include "rma/direct_route.hpp"
#include "rma/flusher.hpp"
#include "rma/lease.hpp"
#include "rma/provider_route.hpp"
#include "rma/router.hpp"
#include "rma/target.hpp"

namespace ofishim {

// Hands out the runs of a vector operation, one by one; null after the last.
class PieceSource {
public:
    virtual const Segment *next(PieceRun &run) = 0;
    // Shows the runs that are still to come, and keeps them.
    virtual void
    preview(const std::function<void(const Segment &, const PieceRun &)> &visit) const = 0;

protected:
    ~PieceSource() = default;
};

class Engine final : public Handler, HostRoutes {
public:
    Engine(Transport &transport, LocalRanks &local_ranks, Heap &heap, const Settings &settings);

    // The shortcuts for one row or word of memory that is mapped here. They cannot fail or wait,
    // and return false, having done nothing, for anything out of the ordinary. They are not for a
    // process in which devices() are suspected.
    [[gnu::always_inline]] static bool try_copy(const Segment &segment, Verb verb, uint64_t address,
                                                void *local, size_t length) noexcept
    {
        if (!Router::is_lock_free(segment)) return false;
        Flusher::keep_program_order();
        direct::copy_row(segment, verb, address, local, length);
        return true;
    }
    [[gnu::always_inline]] bool try_accumulate(const Segment &segment, const Action &action,
                                               uint64_t address, const void *local,
                                               size_t length) const noexcept
    {
        return try_under_stripe(
            segment, address, length, [&]() __attribute__((always_inline)) {
                apply_to_row(action, segment.mapped(address), local, length);
            });
    }
    [[gnu::always_inline]] bool try_fetch(const Segment &segment, const Action &action,
                                          uint64_t address, const void *source, void *previous,
                                          size_t length) const noexcept
    {
        // A byte cannot be seen half written.
        if (action.op == OFISHIM_OP_NONE && size_of(action.type) == 1)
            return try_copy(segment, Verb::get, address, previous, length);
        return try_under_stripe(
            segment, address, length, [&]() __attribute__((always_inline)) {
                move_bytes(previous, segment.mapped(address), length);
                apply_to_row(action, segment.mapped(address), source, length);
            });
    }
    [[gnu::always_inline]] bool try_atomic(const Segment &segment, uint64_t address,
                                           const Atomic &atomic, void *previous) const noexcept
    {
        return try_under_stripe(segment, address, 1,
                                [&] { direct::update(segment.mapped(address), atomic, previous); });
    }

    // Likewise for a small put over the network that is like the one before it, which has done the
    // bookkeeping for both. It takes the lock.
    [[gnu::always_inline]] bool try_continue_puts(const Segment &segment, uint64_t address,
                                                  const void *source, size_t length) noexcept
    {
        if (!router_.is_small_write(segment, Call::put, length) || counters_.on() ||
            devices_.suspected())
            return false;
        const ProgressLock lock(transport_.progress());
        return batches_.try_continue_puts(segment, address, source, length);
    }

    void contiguous(const Segment &segment, const Action &action, uint64_t address, void *local,
                    size_t length, ofishim_ticket *ticket);
    void atomic(const Segment &segment, uint64_t address, const Atomic &atomic, void *previous,
                ofishim_ticket *ticket);
    // A compare-and-swap that leaves at once. False if the word differed, which is not seen where
    // that would take a round trip.
    bool compare_store(const Segment &segment, uint64_t address, int64_t expected, int64_t wanted);
    void strided(const Segment &segment, const Action &action, uint64_t address, void *local,
                 const Shape &shape, ofishim_ticket *ticket);
    void vector(PieceSource &pieces, const Action &action, ofishim_ticket *ticket);
    // With native atomics, the caller has used require_word_aligned().
    void walk(const Segment &segment, const Action &action, LayoutWalk blocks,
              ofishim_ticket *ticket);
    // A contiguous accumulate that also gives the earlier values.
    void fetch(const Segment &segment, const Action &action, uint64_t address, const void *source,
               void *previous, size_t length, ofishim_ticket *ticket);
    // A put that the next operation on its peer cannot overtake.
    void put_ahead(const Segment &segment, uint64_t address, const void *source, size_t length,
                   ofishim_ticket *ticket);
    // Sends what has gathered for the peer, which would otherwise leave within a millisecond.
    void send_now(Peer &peer);
    // For an accumulate with native atomics. `address_bits` are all its addresses, or-ed together.
    void require_word_aligned(const Action &action, uint64_t address_bits) const;

    // Opens the shortcuts to a segment that has been mapped here.
    void enable_shortcuts(Segment &segment) const noexcept;

    [[nodiscard]] Transport &transport() const noexcept { return transport_; }
    [[nodiscard]] int rank() const noexcept { return transport_.peers().rank(); }
    [[nodiscard]] const Router &router() const noexcept { return router_; }
    [[nodiscard]] device::Devices &devices() noexcept { return devices_; }
    [[nodiscard]] KeyTable &keys() noexcept { return keys_; }
    [[nodiscard]] Flusher &flusher() noexcept { return flusher_; }
    [[nodiscard]] Lease &lease() noexcept { return lease_; }
    [[nodiscard]] const Kernels &kernels() const noexcept { return kernels_; }
    [[nodiscard]] OperationCounters &counters() noexcept { return counters_; }
    [[nodiscard]] Target &target() noexcept LOCKED { return target_; }
    [[nodiscard]] size_t pending_operations() const noexcept LOCKED
    {
        return operations_.pending_count();
    }
    [[nodiscard]] size_t pending_operations(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].operations;
    }
    [[nodiscard]] size_t provider_transfers() const noexcept LOCKED
    {
        return provider_.in_flight();
    }

private:
    [[gnu::always_inline]] void apply_to_row(const Action &action, void *row, const void *source,
                                             size_t length) const noexcept
    {
        if (action.op == OFISHIM_OP_REPLACE) return move_bytes(row, source, length);
        if (action.op == OFISHIM_OP_NONE) return;
        action.applier(kernels_)(Places::spaced(row, 0), Places::spaced(source, 0), length, 1,
                                 action.scale);
    }

    template <class Work>
    [[gnu::always_inline]] bool try_under_stripe(const Segment &segment, uint64_t address,
                                                 size_t length, Work &&work) const noexcept
    {
        if (!Router::is_lock_free(segment) || router_.native_atomics()) return false;
        Flusher::keep_program_order();
        return segment.stripes->try_under_one(address, length, work);
    }

    // True if loads and stores are to serve an operation with rows of `width` bytes, and may begin.
    bool enter_direct(const Segment &segment, Call call, size_t width);
    // These give the route that they took.
    Route strided_on_host(const Segment &segment, const Action &action, uint64_t address,
                          std::byte *local, const Shape &shape, ofishim_ticket *ticket);
    template <class Steps>
    Route walk_on_host(const Segment &segment, const Action &action, bool fetches, size_t width,
                       Steps &&for_each, ofishim_ticket *ticket);
    Route atomic_on_host(const Segment &segment, uint64_t address, const Atomic &atomic,
                         void *previous, ofishim_ticket *ticket);

    void require_reachable(const Segment &segment) override;
    Route carry(const Segment &segment, const Action &action, bool fetches,
                std::span<const Step> steps) override;
    [[nodiscard]] bool may_carry_in_place(const Segment &segment,
                                          const Block &block) const noexcept override;
    bool try_carry_in_place(const Segment &segment, Verb verb, const Block &block,
                            const device::Location &local) override;

    Route enter_network(Issue &issue, const Segment &segment, Call call, size_t width,
                        const Shape *shape) LOCKED;
    void transfer(Issue &issue, Route route, const Segment &segment, const Action &action,
                  const Block &block) LOCKED;
    void transfer(Issue &issue, Route route, const Segment &segment, const Action &action,
                  const PieceRun &run) LOCKED;
    void finish(Issue &issue, ofishim_ticket *ticket) LOCKED;

    ofishim_status on_record(Peer &from, wire::Bytes record, Reply &reply) noexcept override LOCKED;
    void on_reply(Peer &from, wire::Bytes notes, wire::Bytes data) noexcept override LOCKED;
    void on_refusal(Peer &by, uint64_t region, ofishim_status status) noexcept override LOCKED;
    [[nodiscard]] uint64_t region_of(wire::Bytes record) const noexcept override;
    void on_zero_copy_done(Peer &to, uint64_t id) noexcept override LOCKED;
    void on_peer_failed(Peer &peer) noexcept override LOCKED;
    void on_tick() noexcept override LOCKED;
    void run_callbacks() noexcept override LOCKED;

    Transport &transport_;
    LocalRanks &local_ranks_;
    Heap &heap_;
    const Kernels &kernels_;
    device::Devices devices_;
    RmaPeerStates states_;
    KeyTable keys_;
    Router router_;
    OperationCounters counters_;
    Operations operations_;
    Flusher flusher_;
    Lease lease_;
    bool spares_due_ GUARDED = false;
    Target target_ GUARDED;
    BatchRoute batches_;
    ProviderRoute provider_;
    DeviceRoute device_route_;
};

} // namespace ofishim
