// The kernel for long doubles, of which no processor has vectors.
#pragma once

#include "kernels/places.hpp"

#include <limits>

namespace ofishim {

// `combine` takes the element that is there, the operand and the scale, which is 1 without one.
template <auto combine>
void combine_long_doubles(const Places &to, const Places &from, size_t width, size_t count,
                          const void *scale) noexcept
{
    // On x86 the rest is padding, which must stay as it is.
    constexpr size_t used =
        std::numeric_limits<long double>::digits == 64 ? 10 : sizeof(long double);
    const long double factor = scale != nullptr ? load<long double>(scale) : 1;
    for (size_t row = 0; row < count; ++row) {
        for (size_t at = 0; at < width; at += sizeof(long double)) {
            const long double result =
                combine(load<long double>(to[row] + at), load<long double>(from[row] + at), factor);
            std::memcpy(to[row] + at, &result, used);
        }
    }
}

} // namespace ofishim
