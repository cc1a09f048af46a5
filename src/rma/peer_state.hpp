// What the RMA layer keeps about each peer.
#pragma once

#include "transport/per_peer.hpp"
#include "transport/wire.hpp"

#include <atomic>

namespace ofishim {

struct RmaPeerState {
    // False when no operation is unfinished, unacknowledged, unreported or fenced, and the peer is
    // usable: then a flush, or an access to shared memory, needs no lock.
    std::atomic<bool> unsettled = false;
    uint64_t written GUARDED = 0; // Batched writes are visible once this position is acknowledged.
    uint64_t fenced GUARDED = 0;  // Operations up to this serial number must not be overtaken.
    uint32_t operations GUARDED = 0;     // Unfinished.
    uint32_t posted_writes GUARDED = 0;  // Those of them that their callers take to be complete.
    uint32_t postponed_gets GUARDED = 0; // Those of them that have slices yet to ask for.
    uint32_t submissions GUARDED = 0;    // Calls that are still starting operations.
    uint32_t failures GUARDED = 0;       // Regions on which a flush has some to report.
    bool is_just_locked GUARDED = false; // Since we took a lock there, nothing has had a ticket.
    bool barred GUARDED = false;         // It has been evicted from a lock.
    struct {
        wire::Fence fence;
        uint64_t position = 0;   // Once it has been sent, it is passed when this is acknowledged.
        bool has_spun = false;   // A write has given it a moment to end.
        bool has_waited = false; // A wide write has waited for it, so later ones do not.
    } hold GUARDED;

    [[nodiscard]] bool in_use() const noexcept LOCKED
    {
        return operations != 0 || submissions != 0 || failures != 0;
    }
};

using RmaPeerStates = PerPeer<RmaPeerState>;

} // namespace ofishim
