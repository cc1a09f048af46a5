// A hash that is the same in every process, which std::hash need not be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ofishim {

// FNV-1a, folded so that the low bits depend on all of the input.
inline uint64_t stable_hash(std::span<const std::byte> bytes) noexcept
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const std::byte byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

} // namespace ofishim
