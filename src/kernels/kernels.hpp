// The loops that move data, compiled once for each vector width and chosen at run time. All give
// the same bits, so that a result depends on neither the processor nor the route.
#pragma once

#include "kernels/places.hpp"

#include <ofishim/rma.h>

#include <array>
#include <vector>

namespace ofishim {

constexpr size_t type_count = OFISHIM_COMPLEX_DOUBLE + 1;

inline constexpr std::array<uint8_t, type_count> type_sizes{4, 8, 4, 8, 8, 16};

constexpr size_t size_of(ofishim_type type)
{
    return type_sizes[type];
}

// A complex number is two words.
constexpr size_t word_size(ofishim_type type)
{
    return type < OFISHIM_COMPLEX_FLOAT ? size_of(type) : size_of(type) / 2;
}

inline bool is_one(ofishim_type type, const void *scale) noexcept
{
    switch (type) {
    case OFISHIM_INT32: return load<int32_t>(scale) == 1;
    case OFISHIM_INT64: return load<int64_t>(scale) == 1;
    case OFISHIM_FLOAT: return load<float>(scale) == 1;
    case OFISHIM_DOUBLE: return load<double>(scale) == 1;
    case OFISHIM_COMPLEX_FLOAT: return load<std::array<float, 2>>(scale) == std::array{1.0F, 0.0F};
    default: return load<std::array<double, 2>>(scale) == std::array{1.0, 0.0};
    }
}

// Handles `count` rows of `width` bytes, in order. Nothing need be aligned. Only a copy may partly
// overlap its own source.
using Kernel = void (*)(const Places &to, const Places &from, size_t width, size_t count,
                        const void *scale) noexcept;

struct Kernels {
    const char *name;
    Kernel copy;
    std::array<Kernel, type_count> add;         // to += from
    std::array<Kernel, type_count> add_scaled;  // to += scale * from
    std::array<Kernel, type_count> copy_scaled; // to = scale * from
};

// Those that this processor can run, best last.
std::vector<const Kernels *> available_kernels();

// memmove, without a call for the sizes of single words.
[[gnu::always_inline]] inline void move_bytes(void *to, const void *from, size_t length) noexcept
{
    if (length == sizeof(uint64_t)) {
        store(to, load<uint64_t>(from));
    } else if (length == sizeof(uint32_t)) {
        store(to, load<uint32_t>(from));
    } else {
        std::memmove(to, from, length);
    }
}

} // namespace ofishim
