// The loops that move data, compiled once for each vector width and chosen at run time. All give
// the same bits, so that a result depends on neither the processor nor the route.
#pragma once

#include "kernels/elements.hpp"

#include <array>
#include <span>
#include <vector>

namespace ofishim {

// Handles `count` rows of `width` bytes, in order. Nothing need be aligned. Only a copy may partly
// overlap its own source.
using Kernel = void (*)(const Places &to, const Places &from, size_t width, size_t count,
                        const void *scale) noexcept;

// The operators other than the sum and replacement, which are too rare to compile for every width.
Kernel portable_reducer(ofishim_op op, ofishim_type type) noexcept;

struct Kernels {
    const char *name;
    Kernel copy;
    std::array<Kernel, type_count> add;         // to += from
    std::array<Kernel, type_count> add_scaled;  // to += scale * from
    std::array<Kernel, type_count> copy_scaled; // to = scale * from

    // to = to `op` from, which takes no scale. The operator must apply to the type.
    [[nodiscard]] Kernel reducer(ofishim_op op, ofishim_type type) const noexcept
    {
        if (op == OFISHIM_OP_SUM) return add[type];
        return op == OFISHIM_OP_REPLACE ? copy : portable_reducer(op, type);
    }
};

// Those that this processor can run, best last.
std::vector<const Kernels *> available_kernels();

// The C library copies these lengths by a string instruction. AMD's Zen 3 runs that twenty times
// slower if the destination lies 1 to 31 bytes further into its page than the source does, as a
// large block from malloc does against a window.
constexpr size_t past_string_copies = size_t{1} << 20;
inline bool stalls_string_copy(const void *to, const void *from, size_t length) noexcept
{
    const size_t gap = reinterpret_cast<size_t>(to) - reinterpret_cast<size_t>(from);
    return length > 2048 && length < past_string_copies && (gap - 1) % 4096 < 31;
}
void move_by_vectors(void *to, const void *from, size_t length) noexcept;
void move_megabytes(void *to, const void *from, size_t length) noexcept;

// memmove, without a call for the sizes of single words, and without the C library's slow cases.
[[gnu::always_inline]] inline void move_bytes(void *to, const void *from, size_t length) noexcept
{
    if (length == sizeof(uint64_t)) {
        store(to, load<uint64_t>(from));
    } else if (length == sizeof(uint32_t)) {
        store(to, load<uint32_t>(from));
    } else if (stalls_string_copy(to, from, length)) [[unlikely]] {
        move_by_vectors(to, from, length);
    } else if (length >= past_string_copies) [[unlikely]] {
        move_megabytes(to, from, length);
    } else {
        std::memmove(to, from, length);
    }
}

// GCC 12 makes a loop over single bytes of std::ranges::copy from const bytes.
inline void copy_bytes(std::span<const std::byte> from, std::byte *to) noexcept
{
    if (!from.empty() && from.data() != to) move_bytes(to, from.data(), from.size());
}

} // namespace ofishim
