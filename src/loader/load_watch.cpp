#include "loader/load_watch.hpp"

#include "loader/cuda.hpp"
#include "loader/loaded_files.hpp"

#include <gnu/lib-names.h>

namespace ofishim {

LoadWatch::LoadWatch(const char *prefix) noexcept : prefix_(prefix)
{
    if (prefix != nullptr) stand_in_.l_next = &stand_in_;
    (void)is_loaded(); // It may allocate, which the first transfer should not.
}

bool LoadWatch::is_loaded() noexcept
{
    if (!may_be_loaded() || load_count() == searched_loads_.load(std::memory_order_relaxed))
        return false;
    // In this order, a library that the search misses comes after both.
    const link_map *marker = append_marker();
    const unsigned long long loads = load_count();
    if (has_loaded(prefix_)) return true;
    if (marker != nullptr) last_.store(marker, std::memory_order_release);
    searched_loads_.store(loads, std::memory_order_relaxed);
    return false;
}

// The watched file must stay loaded, so it cannot be one of the program's, whose dlclose would then
// do nothing. These are glibc's, and empty since 2.34. Once all are in use, each call pays for
// load_count().
const link_map *LoadWatch::append_marker() noexcept
{
    for (const char *name : {LIBANL_SO, LIBUTIL_SO, LIBRT_SO, LIBDL_SO}) {
        const link_map *file = cuda::load_marker(name);
        if (file != nullptr && !has_successor(file)) return file;
    }
    return nullptr;
}

} // namespace ofishim
