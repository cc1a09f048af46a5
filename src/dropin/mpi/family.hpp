// Which MPI the program has, where the two families behave differently.
#pragma once

#include <mpi.h>

#include <array>
#include <charconv>
#include <string_view>

namespace ofishim::mpi {

// The first number of Open MPI's release, or 0 for any other MPI. One drop-in serves several.
inline int open_mpi_release()
{
    static const int answer = [] {
        std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
        int length = 0;
        PMPI_Get_library_version(version.data(), &length);
        constexpr std::string_view name = "Open MPI v";
        int release = 0;
        if (std::string_view(version.data()).starts_with(name))
            std::from_chars(version.data() + name.size(), version.data() + version.size(), release);
        return release;
    }();
    return answer;
}

// The standard ABI's header does not tell.
inline bool is_open_mpi()
{
#if defined OPEN_MPI
    return true;
#else
    return open_mpi_release() != 0;
#endif
}

} // namespace ofishim::mpi
