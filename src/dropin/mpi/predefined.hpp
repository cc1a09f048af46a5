// MPI's predefined datatypes and operators.
#pragma once

#include "dropin/mpi/datatype.hpp"

#include <array>

namespace ofishim::mpi {

// Spreads handles, which are addresses or bit fields, over a table of `1 << bits` places.
template <unsigned bits, class Handle> size_t place_of(Handle handle) noexcept
{
    uint64_t number = 0;
    if constexpr (std::is_pointer_v<Handle>) {
        number = reinterpret_cast<uintptr_t>(handle);
    } else {
        number = static_cast<uint32_t>(handle);
    }
    return number * 0x9e3779b97f4a7c15 >> (64 - bits);
}

// The common types and operators, in open hash tables that never change once they are made.
class Predefined {
public:
    struct Operator {
        MPI_Op handle = MPI_OP_NULL;
        ofishim_op op = OFISHIM_OP_NONE;
        uint32_t types = 0; // A bit for each ofishim_type that it applies to.

        [[nodiscard]] bool applies_to(ofishim_type type) const noexcept
        {
            return (types >> type & 1U) != 0;
        }
    };

    Predefined();

    // Each gives null for a handle that it lacks.
    [[nodiscard, gnu::always_inline]] const Datatype *find(MPI_Datatype handle) const noexcept
    {
        const Datatype &type =
            types_[place_in(types_, &Datatype::element, handle, MPI_DATATYPE_NULL)];
        return type.element == MPI_DATATYPE_NULL ? nullptr : &type;
    }
    [[nodiscard, gnu::always_inline]] const Operator *find_operator(MPI_Op handle) const noexcept
    {
        const Operator &found =
            operators_[place_in(operators_, &Operator::handle, handle, MPI_OP_NULL)];
        return found.handle == MPI_OP_NULL ? nullptr : &found;
    }

private:
    static constexpr unsigned bits = 8;

    template <class Table, class Member, class Handle>
    [[gnu::always_inline]] static size_t place_in(const Table &table, Member key, Handle handle,
                                                  Handle none) noexcept
    {
        size_t place = place_of<bits>(handle);
        while (table[place].*key != handle && table[place].*key != none)
            place = (place + 1) % table.size();
        return place;
    }

    std::array<Datatype, size_t{1} << bits> types_;
    std::array<Operator, size_t{1} << bits> operators_;
};

// Made with the first window, when the MPI can describe its types.
inline const Predefined *predefined = nullptr;

Datatype describe_predefined(MPI_Datatype handle);
// Whether it is one of the pairs that MPI_MINLOC and MPI_MAXLOC take.
bool is_pair_type(MPI_Datatype handle);

inline bool locates(MPI_Op handle)
{
    return handle == MPI_MINLOC || handle == MPI_MAXLOC;
}

// Fails with MPI_ERR_OP for what an accumulate may not use.
const Predefined::Operator &operator_of(MPI_Op handle);

} // namespace ofishim::mpi
