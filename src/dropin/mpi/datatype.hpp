// An MPI datatype in the library's terms. A derived one is decoded once, and is then found by its
// attribute or its recipe.
#pragma once

#include "dropin/mpi/calls.hpp"
#include "dropin/mpi/runs.hpp"

#include <optional>

namespace ofishim::mpi {

struct Datatype {
    // Fails with MPI_ERR_TYPE. The result lasts for the rest of the MPI call.
    static const Datatype &of(MPI_Datatype handle);

    Runs runs;
    int64_t size = 0;
    int64_t extent = 0;
    bool contiguous = false; // Any count of it is one block, at its base.
    // The predefined type that it is made of, or MPI_DATATYPE_NULL if there are several.
    MPI_Datatype element = MPI_DATATYPE_NULL;
    std::optional<ofishim_type> element_type; // If the library can compute with it.
};

} // namespace ofishim::mpi
