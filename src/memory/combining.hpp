// The shared memory in which the ranks of a host combine their fetch-and-adds. Zeroes are idle.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace ofishim {

// One rank's.
struct alignas(64) AddRequest {
    enum Phase : uint8_t { idle, waiting, claimed, done, refused, failed };
    struct alignas(uint64_t) State {
        uint32_t serial; // So that a claim cannot take a later request for this one.
        uint16_t leader; // Its place on the host, once it is claimed.
        Phase phase;
        uint8_t status; // Of a failure.
    };

    std::atomic<State> state;
    // The peer and the type, the region, and the address.
    std::array<std::atomic<uint64_t>, 3> word;
    std::atomic<int64_t> value; // The operand, and then the result.
};
static_assert(std::atomic<AddRequest::State>::is_always_lock_free);

// Words share the host's few lanes by a hash. One that finds another word there goes alone.
struct alignas(64) CombiningLane {
    std::atomic<uint64_t> leader; // The word's hash above the leader's place, or 0.
    std::atomic<uint32_t> waiters;
};
using CombiningLanes = std::array<CombiningLane, 16>;

} // namespace ofishim
