// The types of elements, and the operators that apply to each.
#pragma once

#include "kernels/places.hpp"

#include <ofishim/rma.h>

#include <array>

namespace ofishim {

constexpr size_t type_count = OFISHIM_LONG_DOUBLE + 1;
constexpr size_t op_count = OFISHIM_OP_NONE + 1;

inline constexpr std::array<uint8_t, type_count> type_sizes{4, 8, 4, 8, 8, 16, 1,  2,  1, 2,
                                                            4, 8, 8, 8, 8, 16, 12, 12, 16};
static_assert(sizeof(long double) == type_sizes[OFISHIM_LONG_DOUBLE]);

constexpr size_t size_of(ofishim_type type)
{
    return type_sizes[type];
}

constexpr bool is_complex(ofishim_type type)
{
    return type == OFISHIM_COMPLEX_FLOAT || type == OFISHIM_COMPLEX_DOUBLE;
}

constexpr bool is_pair(ofishim_type type)
{
    return type >= OFISHIM_PAIR_INT32_INT32 && type <= OFISHIM_PAIR_INT64_INT32;
}

constexpr bool is_integer(ofishim_type type)
{
    return type < OFISHIM_FLOAT || (type >= OFISHIM_INT8 && type <= OFISHIM_UINT64);
}

// `element` is the size of a type. A division would be much of the cost of a small accumulate.
constexpr bool is_whole(size_t length, size_t element)
{
    constexpr size_t odd = size_of(OFISHIM_PAIR_DOUBLE_INT32);
    return (element == odd ? length % odd : length & (element - 1)) == 0;
}

// A complex number is two words.
constexpr size_t word_size(ofishim_type type)
{
    return is_complex(type) ? size_of(type) / 2 : size_of(type);
}

constexpr bool applies(ofishim_op op, ofishim_type type)
{
    if (op == OFISHIM_OP_MIN || op == OFISHIM_OP_MAX) return !is_complex(type);
    if (is_pair(type)) return op >= OFISHIM_OP_REPLACE;
    return op < OFISHIM_OP_LOGICAL_AND || op > OFISHIM_OP_BIT_XOR || is_integer(type);
}

[[gnu::always_inline]] inline bool is_one(ofishim_type type, const void *scale) noexcept
{
    switch (type) {
    case OFISHIM_INT8:
    case OFISHIM_UINT8: return load<uint8_t>(scale) == 1;
    case OFISHIM_INT16:
    case OFISHIM_UINT16: return load<uint16_t>(scale) == 1;
    case OFISHIM_INT32:
    case OFISHIM_UINT32: return load<uint32_t>(scale) == 1;
    case OFISHIM_INT64:
    case OFISHIM_UINT64: return load<uint64_t>(scale) == 1;
    case OFISHIM_FLOAT: return load<float>(scale) == 1;
    case OFISHIM_DOUBLE: return load<double>(scale) == 1;
    case OFISHIM_LONG_DOUBLE: return load<long double>(scale) == 1;
    case OFISHIM_COMPLEX_FLOAT: return load<std::array<float, 2>>(scale) == std::array{1.0F, 0.0F};
    default: return load<std::array<double, 2>>(scale) == std::array{1.0, 0.0};
    }
}

// For messages: the constants' names in the header.
const char *name_of(ofishim_type type) noexcept;
const char *name_of(ofishim_op op) noexcept;

// Fails with OFISHIM_ERR_ARGUMENT unless both numbers are known and the operator applies.
void require_applies(unsigned op, unsigned type);

} // namespace ofishim
