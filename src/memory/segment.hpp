// A range of one peer's memory, and all that is needed to reach it by any route.
#pragma once

#include "memory/key_table.hpp"
#include "memory/stripes.hpp"

namespace ofishim {

class DeviceMemory;

// What a flush of one window has to know.
struct FlushSet {
    enum class Use : uint8_t { none, read, written };

    std::vector<Use> uses GUARDED; // By peer number: what is left of those over the network.
    uint64_t region = 0;           // The window's name.

    [[nodiscard]] Use use_of(const Peer &peer) const noexcept LOCKED
    {
        const auto number = static_cast<size_t>(peer.number);
        return number < uses.size() ? uses[number] : Use::none;
    }
    [[nodiscard]] Use &at(const Peer &member) noexcept LOCKED
    {
        return uses[static_cast<size_t>(member.number)];
    }
};

// A value. Only those of mapped memory are kept; the others are made for each operation.
struct Segment {
    uint64_t base = 0; // The address in its owner's process.
    uint64_t length = 0;
    std::byte *local = nullptr; // Where we have it mapped, if we do.
    // Set where shortcuts may be taken: the flag that closes them while the network is in use.
    const std::atomic<bool> *unsettled = nullptr;
    const DeviceMemory *device = nullptr; // In place of `local`, where our device reaches it.
    const Stripes *stripes = nullptr;     // Set where either of those is.
    Peer *peer = nullptr;                 // Null for no segment.
    uint64_t region = 0;                  // Its random name in its owner.
    FlushSet *window = nullptr;
    KeyTable::Index key = KeyTable::none;
    bool read_only = false; // Only a region can be, and so never what is mapped from a peer.
    bool on_device = false;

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
};

} // namespace ofishim
