// The one place that chooses how an operation travels.
#pragma once

#include "memory/segment.hpp"
#include "rma/action.hpp"
#include "rma/peer_state.hpp"

namespace ofishim {

class Router {
public:
    // Up to this length a lone row in a batch shares a record with its like.
    static constexpr size_t small_bytes = 256;
    // Below this, a transfer that would wait for earlier writes, or hold up a later one, rides in
    // a batch with them.
    static constexpr size_t worth_a_round_trip = size_t{128} << 10;

    Router(Transport &transport, const RmaPeerStates &states, const KeyTable &keys) noexcept
        : transport_(transport), states_(states), keys_(keys),
          native_atomics_(transport.atomics_endpoint() != nullptr), rdma_(transport.traits().rdma())
    {
    }

    // Accumulates and atomics are the provider's, for every target: a word has one atomicity
    // domain.
    [[nodiscard]] bool native_atomics() const noexcept { return native_atomics_; }
    [[nodiscard]] bool is_native(Call call) const noexcept
    {
        return native_atomics_ && (call == Call::accumulate || call == Call::atomic);
    }

    // Loads and stores serve whatever is mapped here.
    [[nodiscard]] bool is_direct(const Segment &segment, Call call) const noexcept
    {
        return segment.local != nullptr && !is_native(call);
    }
    // Likewise, and nothing on the network could be overtaken, so no lock is needed.
    [[nodiscard, gnu::always_inline]] static bool is_lock_free(const Segment &segment) noexcept
    {
        return segment.unsettled != nullptr && !segment.unsettled->load(std::memory_order_acquire);
    }
    // A write for which network_route() would say `batch`, whatever is under way.
    [[nodiscard]] bool is_small_write(const Segment &segment, Call call,
                                      size_t length) const noexcept
    {
        return segment.local == nullptr && !segment.on_device && length <= small_bytes &&
               call != Call::get && !rdma_ && !is_native(call) && !segment.read_only;
    }

    // For what is not direct. Without a `shape`, as for vectors, a put or get is batched.
    [[nodiscard]] Route network_route(const Segment &segment, Call call,
                                      const Shape *shape) const noexcept LOCKED;
    // Whether a put is faster in batches. They wait for credit, so only if its caller waits anyway.
    [[nodiscard]] bool suits_streaming(const Shape &shape) const noexcept;

private:
    [[nodiscard]] bool suits_rdma(const RmaPeerState &state, Call call,
                                  const Shape &shape) const noexcept LOCKED;
    [[nodiscard]] bool suits_provider(const Segment &segment, Call call,
                                      const Shape &shape) const noexcept LOCKED;

    Transport &transport_;
    const RmaPeerStates &states_;
    const KeyTable &keys_;
    const bool native_atomics_;
    const bool rdma_;
};

} // namespace ofishim
