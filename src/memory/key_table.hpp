// The provider's keys to each peer's memory. All windows in one chunk of a peer's heap share one.
#pragma once

#include "memory/exposed_memory.hpp"

namespace ofishim {

class KeyTable {
public:
    using Index = uint16_t;
    static constexpr unsigned index_bits = 15;
    static constexpr Index none = (1U << index_bits) - 1;

    struct Keys {
        MappedKey rma;
        MappedKey atomics; // The same, unless those have an endpoint of their own.
        uint64_t chunk = 0;
        uint32_t users = 0;
        bool has_rma = false;
        bool has_atomics = false;
    };

    explicit KeyTable(Transport &transport) : transport_(transport), by_peer_(transport.peers()) {}

    // `chunk` is 0 for memory outside the heap. It gives `none` if the memory has no key.
    Index add(const Peer &peer, uint64_t chunk, const RemoteKeys &keys) LOCKED;
    void remove(const Peer &peer, Index index) noexcept LOCKED;

    [[nodiscard]] const Keys &at(const Peer &peer, Index index) const noexcept LOCKED
    {
        static const Keys no_keys{};
        return index == none ? no_keys : by_peer_[peer].entries[index];
    }

private:
    struct PeerKeys {
        std::vector<Keys> entries; // Unused entries at the end are dropped.

        [[nodiscard]] bool in_use() const noexcept { return !entries.empty(); }
    };

    void unmap(const Keys &keys) noexcept LOCKED;

    Transport &transport_;
    PerPeer<PeerKeys> by_peer_ GUARDED;
};

} // namespace ofishim
