// Which MPI the program has, where the two families behave differently.
#pragma once

#include <mpi.h>

#include <array>
#include <string_view>

namespace ofishim::mpi {

// The standard ABI's header does not tell.
inline bool is_open_mpi()
{
#if defined OPEN_MPI
    return true;
#else
    static const bool answer = [] {
        std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
        int length = 0;
        PMPI_Get_library_version(version.data(), &length);
        return std::string_view(version.data()).starts_with("Open MPI");
    }();
    return answer;
#endif
}

} // namespace ofishim::mpi
