#include "kernels/digest.hpp"

#define XXH_INLINE_ALL // So the library needs nothing more at run time.
#include <xxhash.h>

namespace ofishim {

Digest digest_of(std::span<const std::byte> bytes, uint64_t seed) noexcept
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
    return {hash.low64, hash.high64};
}

} // namespace ofishim
