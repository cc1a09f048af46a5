// Hashes that are the same in every process, which std::hash need not be.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace ofishim {

// FNV-1a, folded so that the low bits depend on all of the input.
inline uint64_t stable_hash(std::span<const std::byte> bytes) noexcept
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const std::byte byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

// SipHash-2-4 of one word. Its results do not give the key away.
constexpr uint64_t keyed_hash(uint64_t key_low, uint64_t key_high, uint64_t word) noexcept
{
    uint64_t a = key_low ^ 0x736f6d6570736575;
    uint64_t b = key_high ^ 0x646f72616e646f6d;
    uint64_t c = key_low ^ 0x6c7967656e657261;
    uint64_t d = key_high ^ 0x7465646279746573;
    const auto mix = [&](int rounds) {
        for (; rounds != 0; --rounds) {
            a += b;
            c += d;
            b = std::rotl(b, 13) ^ a;
            d = std::rotl(d, 16) ^ c;
            a = std::rotl(a, 32) + d;
            c += b;
            b = std::rotl(b, 17) ^ c;
            d = std::rotl(d, 21) ^ a;
            c = std::rotl(c, 32);
        }
    };
    for (const uint64_t block : {word, uint64_t{sizeof word} << 56}) {
        d ^= block;
        mix(2);
        a ^= block;
    }
    c ^= 0xff;
    mix(4);
    return a ^ b ^ c ^ d;
}

} // namespace ofishim
