// The route to memory that is mapped here: loads and stores, under the owner's stripes for whatever
// must be atomic. A target applies its peers' batches the same way.
#pragma once

#include "kernels/shape.hpp"
#include "memory/segment.hpp"
#include "rma/action.hpp"

namespace ofishim::direct {

void transfer(const Kernels &kernels, const Segment &segment, const Action &action,
              const Block &block);
void transfer(const Kernels &kernels, const Segment &segment, const Action &action,
              const PieceRun &run);
// An accumulate that first copies the elements to `previous`.
void fetch(const Kernels &kernels, const Segment &segment, const Action &action,
           const Block &operands, const Block &previous);

// A put or get, which may overlap its source.
[[gnu::always_inline]] inline void copy_row(const Segment &segment, Verb verb, uint64_t address,
                                            void *local, size_t length) noexcept
{
    void *remote = segment.mapped(address);
    move_bytes(verb == Verb::put ? remote : local, verb == Verb::put ? local : remote, length);
}

template <class Word>
[[gnu::always_inline]] inline void update_as(std::byte *word, const Atomic &atomic,
                                             void *previous) noexcept
{
    const auto before = load<Word>(word);
    const auto operand = static_cast<Word>(atomic.operand);
    if (atomic.verb == AtomicVerb::fetch_add) {
        store(word, static_cast<Word>(before + operand));
    } else if (atomic.verb == AtomicVerb::swap || before == static_cast<Word>(atomic.expected)) {
        store(word, operand);
    }
    store(previous, before);
}

// The caller holds the word's stripe.
[[gnu::always_inline]] inline void update(std::byte *word, const Atomic &atomic,
                                          void *previous) noexcept
{
    if (atomic.type == OFISHIM_INT64) return update_as<uint64_t>(word, atomic, previous);
    if (atomic.type == OFISHIM_INT32) return update_as<uint32_t>(word, atomic, previous);
    if (atomic.type == OFISHIM_INT16) return update_as<uint16_t>(word, atomic, previous);
    update_as<uint8_t>(word, atomic, previous);
}

// The word is aligned, and so lies in one stripe.
inline void atomic(const Segment &segment, uint64_t address, const Atomic &atomic, void *previous)
{
    const StripeLock lock(*segment.stripes, stripes_of(address, 1));
    update(segment.mapped(address), atomic, previous);
}

} // namespace ofishim::direct
