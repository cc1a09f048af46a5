// What the RMA layer keeps about each peer, as the origin of operations.
#pragma once

#include "transport/per_peer.hpp"

#include <atomic>

namespace ofishim {

struct RmaPeerState {
    // False when no operation is unfinished, unacknowledged or unreported, and the peer is usable:
    // then a flush, or an access to shared memory, needs no lock.
    std::atomic<bool> unsettled = false;
    uint64_t written GUARDED = 0; // Batched writes are visible once this position is acknowledged.
    uint64_t fenced GUARDED = 0;  // Operations up to this serial number must not be overtaken.
    uint32_t operations GUARDED = 0;    // Unfinished.
    uint32_t posted_writes GUARDED = 0; // Those of them that their callers take to be complete.
    uint32_t issuers GUARDED = 0;       // Calls that are still starting theirs.
    uint32_t unreported GUARDED = 0;    // Failed or refused, for the next flush to report.
    ofishim_status unreported_status GUARDED = OFISHIM_OK;
    uint32_t reports GUARDED = 0; // How often a flush has reported them.

    [[nodiscard]] bool in_use() const noexcept LOCKED
    {
        return operations != 0 || issuers != 0 || unreported != 0;
    }
};

using RmaPeerStates = PerPeer<RmaPeerState>;

} // namespace ofishim
