// One of MPI's transfers or atomics, carried out by the library.
#pragma once

#include "dropin/mpi/coarrays.hpp"
#include "dropin/mpi/predefined.hpp"
#include "dropin/mpi/window.hpp"

#include <ofishim/atomic.h>

namespace ofishim::mpi {

// One side of an access. The target's has no base.
struct Buffer {
    Buffer(const void *start, int64_t number, MPI_Datatype handle)
        : base(const_cast<void *>(start)), type(Datatype::of(handle)),
          count(static_cast<size_t>(number))
    {
        if (number < 0 || __builtin_mul_overflow(number, type.size, &bytes)) [[unlikely]]
            fail(MPI_ERR_COUNT, "the count %ld is negative or too large", number);
    }
    Buffer(const Datatype &of_target, size_t number) noexcept
        : base(nullptr), type(of_target), count(number),
          bytes(number * static_cast<size_t>(type.size))
    {
    }
    [[nodiscard]] ofishim_layout layout() const noexcept
    {
        return type.runs.repeated(count, type.extent);
    }

    void *base;
    const Datatype &type;
    size_t count;
    size_t bytes = 0;
};

class Access {
public:
    // A call's local buffers are the program's again once `ticket` is complete.
    Access(Window &window, int rank, MPI_Aint displacement, ofishim_ticket &ticket)
        : window_(window), rank_(rank), target_(window.target(rank, displacement)), ticket_(&ticket)
    {
    }

    void put(const Buffer &origin, const Buffer &remote) const;
    void get(const Buffer &origin, const Buffer &remote) const;
    // Likewise, for the usual case in which both sides have one count of one common type. It is
    // false, having done nothing, for anything that needs a closer look.
    template <class Byte>
    [[gnu::always_inline]] bool try_copy(Byte *origin, int64_t count, MPI_Datatype handle) const
    {
        const Datatype *type = predefined->find(handle);
        if (type == nullptr || !type->contiguous || origin == nullptr || count < 0 ||
            count > INT32_MAX)
            return false;
        const auto [memory, part, offset] = target_;
        const auto bytes = static_cast<size_t>(count * type->size);
        if constexpr (std::is_const_v<Byte>) {
            check(ofishim_put(memory, part, offset, origin, bytes, ticket_));
        } else {
            check(ofishim_get(memory, part, offset, origin, bytes, ticket_of_get()));
        }
        return true;
    }
    // `origin` is null with MPI_NO_OP, and `result` unless it fetches.
    void accumulate(const Buffer *origin, const Buffer *result, const Buffer &remote,
                    MPI_Op op) const;
    // Likewise for the usual case, as with try_copy().
    [[gnu::always_inline]] bool try_accumulate(const void *origin, void *result, int64_t count,
                                               MPI_Datatype handle, MPI_Op op) const
    {
        const Datatype *type = predefined->find(handle);
        const Predefined::Operator *known = predefined->find_operator(op);
        if (type == nullptr || !type->element_type || !type->contiguous || known == nullptr ||
            count < 0 || count > INT32_MAX || (origin == nullptr && known->op != OFISHIM_OP_NONE))
            return false;
        const ofishim_type element = *type->element_type;
        if (!known->applies_to(element)) return false;
        const auto [memory, part, offset] = target_;
        const auto bytes = static_cast<size_t>(count * type->size);
        check(result == nullptr ? ofishim_accumulate_op(memory, part, offset, origin, bytes,
                                                        element, known->op, ticket_)
                                : ofishim_get_accumulate(memory, part, offset, origin, result,
                                                         bytes, element, known->op, ticket_));
        return true;
    }
    void compare_and_swap(const void *operand, const void *expected, const Buffer &result) const;

private:
    struct Blocking {};
    Access(const Access &other, Blocking /*tag*/)
        : window_(other.window_), rank_(other.rank_), target_(other.target_), ticket_(nullptr)
    {
    }

    [[nodiscard]] ofishim_ticket *ticket_of_get() const noexcept
    {
        return gets_must_block.load(std::memory_order_relaxed) ? nullptr : ticket_;
    }
    // Where the target's bytes are mapped here; null if not all are.
    [[nodiscard]] void *mapped_bytes(int64_t length) const;
    void accumulate_serially(const Buffer *origin, const Buffer *result, const Buffer &remote,
                             MPI_Op op) const;
    // Under the target's serial lock.
    void update(const Buffer &operands, const Buffer &remote, MPI_Op op) const;

    Window &window_;
    int rank_;
    Target target_;
    ofishim_ticket *ticket_;
};

} // namespace ofishim::mpi
