// The module's one export, through which the preloaded library finds the rest.
#include "dropin/mpi/calls.hpp"

#include <mutex>
#include <string_view>

extern "C" [[gnu::visibility("default")]] void *
ofishim_mpi_find(const char *name, void *(*find_original)(const char *name))
{
    using namespace ofishim::mpi;
    static std::once_flag bound;
    std::call_once(bound, [&] {
        find_in_mpi = find_original;
#define BIND(call, count)                                                                          \
    original.call = reinterpret_cast<decltype(original.call)>(find_original("PMPI_" #call));
        SERVED_CALLS(BIND)
    });
    const std::string_view wanted = name;
#define OFFER(call, count)                                                                         \
    if (wanted == #call) return reinterpret_cast<void *>(&(call));
    SERVED_CALLS(OFFER)
    OFFER(fortran_attribute, 6)
    return nullptr;
}
