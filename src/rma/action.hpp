// What an operation does, apart from where.
#pragma once

#include "base/call.hpp"
#include "kernels/kernels.hpp"
#include "kernels/shape.hpp"

namespace ofishim {

enum class Verb : uint8_t {
    put,
    get,
    accumulate,
    get_accumulate, // An accumulate that also fetches the earlier values.
    atomic,         // Likewise on one aligned, signed integer: a sum, swap or compare-and-swap.
};

struct Action {
    Verb verb;
    ofishim_type type = OFISHIM_INT32; // Of the elements, unless it copies.
    ofishim_op op = OFISHIM_OP_SUM;
    const void *scale = nullptr;    // Null for 1. Only an accumulate's sum has one.
    const void *expected = nullptr; // In host memory. It makes an atomic a compare-and-swap.

    [[nodiscard, gnu::always_inline]] bool copies() const noexcept { return verb <= Verb::get; }
    [[nodiscard, gnu::always_inline]] bool fetches() const noexcept
    {
        return verb >= Verb::get_accumulate;
    }
    [[nodiscard, gnu::always_inline]] bool suits_nic_atomics() const noexcept
    {
        return !copies() && type <= OFISHIM_UINT64;
    }
    // Whether it reads the local rows, and whether anything comes back.
    [[nodiscard, gnu::always_inline]] bool sends() const noexcept
    {
        return verb != Verb::get && op != OFISHIM_OP_NONE;
    }
    [[nodiscard, gnu::always_inline]] bool receives() const noexcept
    {
        return verb == Verb::get || fetches();
    }
    // The rows whose local side takes what comes back.
    [[nodiscard, gnu::always_inline]] Block destination(const Block &block) const noexcept
    {
        return fetches() ? block.results() : block;
    }
    [[nodiscard, gnu::always_inline]] size_t element() const noexcept
    {
        return copies() ? 1 : size_of(type);
    }
    [[nodiscard, gnu::always_inline]] Call call() const noexcept
    {
        return fetches() ? Call::atomic : static_cast<Call>(verb);
    }
    // From the source straight to the destination.
    [[nodiscard, gnu::always_inline]] Kernel applier(const Kernels &kernels) const noexcept
    {
        if (copies()) return kernels.copy;
        return scale == nullptr ? kernels.reducer(op, type) : kernels.add_scaled[type];
    }
    // From the source into a buffer, for someone else to apply.
    [[nodiscard, gnu::always_inline]] Kernel packer(const Kernels &kernels) const noexcept
    {
        return scale == nullptr ? kernels.copy : kernels.copy_scaled[type];
    }
};

} // namespace ofishim
