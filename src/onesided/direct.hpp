// The route to memory that is mapped here: loads and stores, under the owner's stripes for whatever
// must be atomic. A target applies its peers' batches the same way.
#pragma once

#include "kernels/shape.hpp"
#include "memory/segment.hpp"
#include "onesided/action.hpp"

namespace ofishim::direct {

void transfer(const Kernels &kernels, const Segment &segment, const Action &action,
              const Block &block);
void transfer(const Kernels &kernels, const Segment &segment, const Action &action,
              const PieceRun &run);

// One row of at most `stripe_turn_bytes`.
[[gnu::always_inline]] inline void row(const Kernels &kernels, const Segment &segment,
                                       const Action &action, uint64_t address, void *local,
                                       size_t length)
{
    std::byte *remote = segment.mapped(address);
    if (action.verb == Verb::accumulate) {
        const StripeLock lock(*segment.stripes, stripes_of(address, length));
        action.applier(kernels)(Places::spaced(remote, 0), Places::spaced(local, 0), length, 1,
                                action.scale);
    } else if (action.verb == Verb::put) {
        move_bytes(remote, local, length);
    } else {
        move_bytes(local, remote, length);
    }
}

template <class Word>
[[gnu::always_inline]] inline void update(std::byte *word, const Atomic &atomic,
                                          void *previous) noexcept
{
    const auto before = load<Word>(word);
    const auto operand = static_cast<Word>(atomic.operand);
    if (atomic.verb == AtomicVerb::fetch_add) {
        store<Word>(word, before + operand);
    } else if (atomic.verb == AtomicVerb::swap || before == static_cast<Word>(atomic.expected)) {
        store(word, operand);
    }
    store(previous, before);
}

// The word is aligned, and so lies in one stripe.
[[gnu::always_inline]] inline void atomic(const Segment &segment, uint64_t address,
                                          const Atomic &atomic, void *previous)
{
    const StripeLock lock(*segment.stripes, stripes_of(address, 1));
    if (atomic.type == OFISHIM_INT64) {
        update<uint64_t>(segment.mapped(address), atomic, previous);
    } else {
        update<uint32_t>(segment.mapped(address), atomic, previous);
    }
}

} // namespace ofishim::direct
