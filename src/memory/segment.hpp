// A stretch of one peer's memory, and all that is needed to reach it by any route.
#pragma once

#include "memory/exposed_memory.hpp"
#include "memory/stripes.hpp"
#include "transport/peer.hpp"

namespace ofishim {

struct Segment;

// The segments of one window that have network operations not yet flushed.
struct Ledger {
    std::vector<Segment *> unflushed;
    unsigned flushers = 0; // Entries keep their places while anyone is going through them.
};

struct Segment {
    uint64_t base = 0; // In its owner.
    uint64_t length = 0;
    std::byte *local = nullptr; // Where we have it mapped, if we do.
    Peer *link = nullptr;
    const Stripes *stripes = nullptr; // Set where `local` is.
    uint64_t region = 0;              // The owner's random name for it.
    MappedKey rma_key;
    MappedKey atomics_key;
    Ledger *ledger = nullptr; // Null for an imported region, which its owner may close at any time.
    uint64_t written = 0;     // Like Peer::written.
    uint32_t faults_seen = 0; // Peer::window_faults when it was listed.
    bool has_shortcuts = false; // Mapped, and no statistics are kept.
    bool in_ledger = false;
    bool has_rma_key = false;
    bool has_atomics_key = false;

    [[nodiscard]] bool holds(uint64_t address, uint64_t bytes) const noexcept
    {
        return address - base <= length && bytes <= length - (address - base);
    }
    [[nodiscard]] std::byte *mapped(uint64_t address) const noexcept
    {
        return local + (address - base);
    }
    // Added to an owner's address, gives ours.
    [[nodiscard]] uint64_t mapping_bias() const noexcept
    {
        return reinterpret_cast<uint64_t>(local) - base;
    }

    // Both under the progress lock.
    void map_keys(Transport &transport, const RemoteKeys &keys)
    {
        if (keys.rma.length != 0) {
            atomics_key = rma_key = transport.endpoint().map_key(keys.rma);
            has_rma_key = true;
        }
        if (keys.atomics.length != 0 && transport.atomics_endpoint() != nullptr) {
            atomics_key = transport.atomics_endpoint()->map_key(keys.atomics);
            has_atomics_key = true;
        }
    }
    void unmap_keys(Transport &transport) noexcept
    {
        if (std::exchange(has_rma_key, false)) transport.endpoint().unmap_key(rma_key);
        if (std::exchange(has_atomics_key, false))
            transport.atomics_endpoint()->unmap_key(atomics_key);
    }
};

} // namespace ofishim
