// MPI's predefined datatypes and operators.
#pragma once

#include "dropin/mpi/datatype.hpp"

namespace ofishim::mpi {

// Null for one that is derived, or that only describe_predefined() knows.
const Datatype *find_common_type(MPI_Datatype handle) noexcept;
Datatype describe_predefined(MPI_Datatype handle);
// Of MPI_MINLOC and MPI_MAXLOC.
bool is_pair_type(MPI_Datatype handle);

// Empty for MPI_MINLOC and MPI_MAXLOC. Fails with MPI_ERR_OP for what an accumulate may not use.
std::optional<ofishim_op> operator_of(MPI_Op handle);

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

} // namespace ofishim::mpi
