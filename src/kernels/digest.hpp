// xxHash's XXH3, which gives the same bits on every processor.
#pragma once

#include <cstdint>
#include <span>

namespace ofishim {

struct Digest {
    uint64_t low = 0;
    uint64_t high = 0;
    bool operator==(const Digest &) const = default;
};

Digest digest_of(std::span<const std::byte> bytes, uint64_t seed) noexcept;

} // namespace ofishim
