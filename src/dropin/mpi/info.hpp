// Reads the hints of an MPI_Info.
#pragma once

#include <mpi.h>

#include <array>
#include <string>

namespace ofishim::mpi {

// Empty if there is none.
inline std::string hint(MPI_Info info, const char *key)
{
    if (info == MPI_INFO_NULL) return {};
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int found = 0;
    PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, value.data(), &found);
    return value.data();
}

} // namespace ofishim::mpi
