// What an operation does, apart from where.
#pragma once

#include "base/call.hpp"
#include "kernels/kernels.hpp"
#include "kernels/shape.hpp"

namespace ofishim {

enum class Verb : uint8_t { put, get, accumulate };

struct Action {
    Verb verb;
    ofishim_type type = OFISHIM_INT32; // Of an accumulate.
    const void *scale = nullptr;       // Null for 1.
    ofishim_op op = OFISHIM_OP_SUM;    // Only a sum has a scale.

    [[nodiscard]] Call call() const noexcept { return static_cast<Call>(verb); }
    // From the source straight to the destination.
    [[nodiscard]] Kernel applier(const Kernels &kernels) const noexcept
    {
        if (verb != Verb::accumulate) return kernels.copy;
        return scale == nullptr ? kernels.reducer(op, type) : kernels.add_scaled[type];
    }
    // From the source into a buffer, for someone else to apply.
    [[nodiscard]] Kernel packer(const Kernels &kernels) const noexcept
    {
        return scale == nullptr ? kernels.copy : kernels.copy_scaled[type];
    }
};

// Pieces of one segment.
struct PieceRun {
    Places local;
    Places remote; // The owner's addresses.
    size_t width;
    size_t count;
    Bounds bounds; // Of `remote`, or wider.

    [[nodiscard]] Block block(size_t index) const noexcept
    {
        return {local[index], remote.address(index), 0, 0, width, 1};
    }
};

enum class AtomicVerb : uint8_t { fetch_add, swap, compare_swap };

struct Atomic {
    AtomicVerb verb;
    ofishim_type type; // A signed integer.
    int64_t operand;
    int64_t expected;
};

} // namespace ofishim
