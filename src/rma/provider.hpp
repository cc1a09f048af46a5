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

    // Whether a put or get of this shape is better off here than in batches.
    [[nodiscard]] bool suits(const Segment &segment, Verb verb, const Shape &shape) const noexcept;
    // Moves the block's rows in order until the provider will not register one, and returns the
    // rest.
    Block transfer(ProgressLock &turn, Operations::Issue &issue, const Segment &segment, Verb verb,
                   Block block);

    // These two need native atomics.
    void accumulate(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                    const Action &action, const Block &block);
    void atomic(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                uint64_t address, const Atomic &atomic, void *previous);

    [[nodiscard]] size_t in_flight() const noexcept
    {
        return transfers_.in_use() + atomics_.in_use();
    }

private:
    struct Transfer : Posted {
        ProviderRoute *route = nullptr;
        Peer *link = nullptr;
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        bool revocable = false;         // Its region may have been released.
        Registration local;             // Of the caller's buffer, where the provider needs one.
        std::optional<Buffer> operands; // Of an atomic.
        void *previous = nullptr;
        size_t previous_bytes = 0;
    };

    std::unique_ptr<Transfer> make_transfer(Endpoint *operands_for);
    Transfer &take(ProgressLock &turn, Pool<Transfer> &pool, Operations::Issue &issue,
                   const Segment &segment);
    template <class Post> void post(ProgressLock &turn, Transfer &transfer, Post &&post);
    bool move_row(ProgressLock &turn, Operations::Issue &issue, const Segment &segment, Verb verb,
                  const Block &row);
    void finish(Transfer &transfer, int error) noexcept;

    Transport &transport_;
    const Kernels &kernels_;
    Operations &operations_;
    Pool<Transfer> transfers_;
    Pool<Transfer> atomics_;
};

} // namespace ofishim
