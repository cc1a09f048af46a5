// The one place that chooses how an operation travels.
#pragma once

#include "memory/local_ranks.hpp"
#include "rma/hold_fences.hpp"
#include "rma/repeated_gets.hpp"
#include "rma/route.hpp"
#include "rma/small_run.hpp"
#include "rma/witnesses.hpp"

namespace ofishim {

struct Plan {
    Route *route = nullptr;           // Null if there is none.
    RouteKind kind = RouteKind::none; // For the ordering rule. Some routes apply it themselves.
};

class Router {
public:
    // Below this, a transfer that would wait for earlier writes, or hold up a later one, rides in
    // a batch with them.
    static constexpr size_t worth_a_round_trip = size_t{128} << 10;

    struct Routes {
        Route &direct;
        Route &cross_memory;
        Route &device;
        Route &combining;
        Route &batch;
        Route &provider;
    };

    Router(Transport &transport, const LocalRanks &local_ranks, const RmaPeerStates &states,
           const KeyTable &keys, const HoldFences &holds, SmallRun &small_run,
           const RepeatedGets &repeats, const Witnesses &witnesses, Routes routes) noexcept
        : transport_(transport), local_ranks_(local_ranks), states_(states), keys_(keys),
          holds_(holds), small_run_(small_run), repeats_(repeats), witnesses_(witnesses),
          routes_(routes), native_atomics_(transport.atomics_endpoint() != nullptr),
          rdma_(transport.traits().rdma())
    {
    }

    // For the operation's current segment. The first tries the routes that need no progress lock,
    // and the second the network. That has none only where the NIC cannot serve a `local_gpu`.
    [[nodiscard]] Plan plan_local(const Operation &operation, bool blocking) const
    {
        const Segment &segment = *operation.segment;
        if (operation.on_device) return {&routes_.device};
        if (operation.action.verb == Verb::atomic && blocking && transport_.rails() != nullptr &&
            suits_combining(operation))
            return {&routes_.combining};
        if (segment.local == nullptr && !segment.imported() && segment.peer->in_shared_memory &&
            suits_cross_memory(operation, blocking))
            return {&routes_.cross_memory, RouteKind::cross_memory};
        if (!is_direct(segment, operation.action) ||
            (states_[*segment.peer].unsettled.load(std::memory_order_acquire) &&
             is_held(operation)))
            return {};
        return {&routes_.direct, RouteKind::shared_memory};
    }
    [[nodiscard]] Plan plan_network(ProgressLock &lock, Operation &operation,
                                    bool blocking) const LOCKED;

    // Accumulates and atomics are the provider's, for every target: a word has one atomicity
    // domain.
    [[nodiscard]] bool native_atomics() const noexcept { return native_atomics_; }
    [[nodiscard, gnu::always_inline]] bool is_native(const Action &action) const noexcept
    {
        return native_atomics_ && action.suits_nic_atomics();
    }
    // Loads and stores serve whatever is mapped here.
    [[nodiscard]] bool is_direct(const Segment &segment, const Action &action) const noexcept
    {
        return segment.local != nullptr && !is_native(action);
    }
    // It is mapped, and nothing on the network could be overtaken, so no lock is needed.
    [[nodiscard, gnu::always_inline]] static bool is_lock_free(const Segment &segment) noexcept
    {
        return segment.unsettled != nullptr && !segment.unsettled->load(std::memory_order_acquire);
    }
    // Whether the plan for a small write would be a batch, whatever is under way.
    [[nodiscard, gnu::always_inline]] bool batches_small_writes(const Segment &segment,
                                                                const Action &action) const noexcept
    {
        return segment.local == nullptr && !segment.on_device && !rdma_ && !is_native(action);
    }
    // Whether to try a `local_gpu` for a block whose local rows are on a device.
    [[nodiscard]] bool suits_nic_access(const Segment &segment, const Block &block) const noexcept;
    // Whether RDMA hardware can carry out such a put or get.
    [[nodiscard]] bool nic_reaches(const Segment &segment, Verb verb) const noexcept LOCKED
    {
        return rdma_ && provider_reaches(segment, verb);
    }

private:
    [[nodiscard]] bool provider_reaches(const Segment &segment, Verb verb) const noexcept LOCKED;
    // Whether the peer's hold makes it queue there, in a batch.
    [[nodiscard]] bool is_held(const Operation &operation) const;
    [[nodiscard]] bool is_held(ProgressLock &lock, const Operation &operation) const LOCKED;
    [[nodiscard]] bool has_batched_writes(const Peer &peer) const noexcept LOCKED;
    [[nodiscard]] bool suits_combining(const Operation &operation) const;
    [[nodiscard]] bool suits_cross_memory(const Operation &operation, bool blocking) const;
    [[nodiscard]] bool must_follow_batches(const Operation &operation) const;
    [[nodiscard]] bool is_cheaper_in_a_batch(const Operation &operation,
                                             bool blocking) const noexcept;
    [[nodiscard]] bool suits_provider(const Operation &operation,
                                      bool blocking) const noexcept LOCKED;
    [[nodiscard]] bool finds_batches(const Operation &operation) const noexcept LOCKED;
    [[nodiscard]] bool suits_rdma(const Operation &operation) const noexcept LOCKED;
    [[nodiscard]] bool suits_software(const Operation &operation,
                                      bool blocking) const noexcept LOCKED;

    Transport &transport_;
    const LocalRanks &local_ranks_;
    const RmaPeerStates &states_;
    const KeyTable &keys_;
    const HoldFences &holds_;
    SmallRun &small_run_;
    const RepeatedGets &repeats_;
    const Witnesses &witnesses_;
    // The cost of the operations that have let their targets sleep.
    mutable std::atomic<size_t> unseen_ = 0;
    const Routes routes_;
    const bool native_atomics_;
    const bool rdma_;
};

} // namespace ofishim
