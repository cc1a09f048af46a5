// A range of one peer's memory, and all that is needed to reach it by any route.
#pragma once

#include "memory/exposed_memory.hpp"
#include "memory/stripes.hpp"

namespace ofishim {

struct Segment;

// The segments of one window that have network operations not yet flushed.
struct FlushList {
    std::vector<Segment *> segments GUARDED;
    unsigned flushers GUARDED = 0; // Entries keep their places while anyone is going through them.
};

struct Segment {
    uint64_t base = 0; // In its owner.
    uint64_t length = 0;
    std::byte *local = nullptr; // Where we have it mapped, if we do.
    Peer *peer = nullptr;
    const Stripes *stripes = nullptr; // Set where `local` is.
    uint64_t region = 0;              // The owner's random name for it.
    MappedKey rma_key;
    MappedKey atomics_key;
    FlushList *window = nullptr;
    // Set where shortcuts may be taken: the flag that closes them while the network is in use.
    const std::atomic<bool> *unsettled = nullptr;
    uint64_t written GUARDED = 0; // Batched writes are visible once this position is acknowledged.
    uint32_t faults_seen GUARDED = 0; // How many faults its peer had reported when it was listed.
    bool listed GUARDED = false;      // In `window`.
    bool has_rma_key = false;
    bool has_atomics_key = false;

    // It is no window's part, so its owner may close it at any time.
    [[nodiscard]] bool imported() const noexcept { return window == nullptr; }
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

    void map_keys(Transport &transport, const RemoteKeys &keys) LOCKED
    {
        if (keys.rma.length != 0 && transport.endpoint() != nullptr) {
            atomics_key = rma_key = transport.endpoint()->map_key(keys.rma);
            has_rma_key = true;
        }
        if (keys.atomics.length != 0 && transport.atomics_endpoint() != nullptr) {
            atomics_key = transport.atomics_endpoint()->map_key(keys.atomics);
            has_atomics_key = true;
        }
    }
    void unmap_keys(Transport &transport) noexcept LOCKED
    {
        if (std::exchange(has_rma_key, false)) transport.endpoint()->unmap_key(rma_key);
        if (std::exchange(has_atomics_key, false))
            transport.atomics_endpoint()->unmap_key(atomics_key);
    }
};

} // namespace ofishim
