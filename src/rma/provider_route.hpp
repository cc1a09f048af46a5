// The route through the provider's own reads, writes and atomics. Each finishes only when it is
// visible at the target, so nothing that follows it can overtake it.
#pragma once

#include "kernels/shape.hpp"
#include "rma/action.hpp"
#include "rma/operations.hpp"

#include <optional>

namespace ofishim {

class ProviderRoute {
public:
    ProviderRoute(Transport &transport, const Kernels &kernels, Operations &operations);

    // Moves the block's rows in order until the provider will not register one, and returns the
    // rest. Accumulates and atomics need native atomics.
    Block transfer(Issue &issue, const Segment &segment, const Action &action, Block block) LOCKED;
    void atomic(Issue &issue, const Segment &segment, uint64_t address, const Atomic &atomic,
                void *previous) LOCKED;

    [[nodiscard]] size_t in_flight() const noexcept LOCKED
    {
        return transfers_.in_use() + atomics_.in_use();
    }

    void trim() noexcept LOCKED
    {
        transfers_.trim();
        atomics_.trim();
    }

private:
    struct Transfer : Posted {
        ProviderRoute *route = nullptr;
        Peer *peer = nullptr;
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        bool revocable = false;         // Its region may have been released.
        Registration local;             // Of the caller's buffer, where the provider needs one.
        std::optional<Buffer> operands; // Of an atomic.
        void *previous = nullptr;
        size_t previous_bytes = 0;
    };

    std::unique_ptr<Transfer> make_transfer(Endpoint *operands_for);
    Transfer &take(Pool<Transfer> &pool, Issue &issue, const Segment &segment) LOCKED;
    template <class Post> void post(Issue &issue, Transfer &transfer, Post &&post) LOCKED;
    bool move_row(Issue &issue, const Segment &segment, Verb verb, const Block &row) LOCKED;
    void accumulate(Issue &issue, const Segment &segment, const Action &action,
                    const Block &block) LOCKED;
    void finish(Transfer &transfer, int error) noexcept LOCKED;

    Transport &transport_;
    const Kernels &kernels_;
    Operations &operations_;
    Pool<Transfer> transfers_ GUARDED;
    Pool<Transfer> atomics_ GUARDED;
};

} // namespace ofishim
