// What the entry points of one-sided operations share.
#pragma once

#include "api/handles.hpp"

// Each entry point gets its own copy of the same-host path, with its verb folded in.
#define OFISHIM_INLINE __attribute__((always_inline))

namespace ofishim {

OFISHIM_INLINE inline void clear(ofishim_ticket *ticket)
{
    if (ticket != nullptr) *ticket = OFISHIM_TICKET_DONE;
}

// The segment for a shortcut, or null if anything needs a closer look. Turns `place` into an
// address.
OFISHIM_INLINE inline const Segment *shortcut(const ofishim_window *window, int rank,
                                              uint64_t &place, const void *local, size_t length)
{
    if (window == nullptr || local == nullptr || length == 0 ||
        unwrap(window)->engine().devices().suspected() ||
        unwrap(window)->engine().lease().closes_shortcuts())
        return nullptr;
    return unwrap(window)->recall_mapped(rank, place, length);
}

// An accumulate by the numbers that a caller gave.
inline Action checked_accumulate(unsigned type, unsigned op)
{
    require_applies(op, type);
    return {Verb::accumulate, static_cast<ofishim_type>(type), nullptr,
            static_cast<ofishim_op>(op)};
}

// TargetMap::locate() of a word, which must be aligned.
inline Segment locate_word(const TargetMap &space, int rank, uint64_t &place, size_t size)
{
    const Segment segment = space.locate(rank, place, size, Verb::accumulate);
    if (place % size != 0)
        fail(OFISHIM_ERR_ARGUMENT, "the remote word is not aligned to its %zu bytes", size);
    return segment;
}

} // namespace ofishim
