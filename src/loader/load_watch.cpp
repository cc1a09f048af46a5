#include "loader/load_watch.hpp"

#include "loader/cuda.hpp"
#include "loader/loaded_files.hpp"

#include <array>
#include <gnu/lib-names.h>

namespace ofishim {

LoadWatch::LoadWatch(const char *prefix) noexcept : prefix_(prefix)
{
    if (prefix != nullptr) stand_in_.l_next = &stand_in_;
    renew();
}

bool LoadWatch::is_loaded() noexcept
{
    if (!may_be_loaded()) return false;
    const unsigned long long loads = load_count(); // A library that the search misses comes later.
    if (loads == searched_loads_.load(std::memory_order_relaxed)) return false;
    if (has_loaded(prefix_)) return true;
    searched_loads_.store(loads, std::memory_order_relaxed);
    return false;
}

// The watched file must stay loaded, so it cannot be one of the program's, whose dlclose would then
// do nothing. These are glibc's, and empty since 2.34.
void LoadWatch::renew() noexcept
{
    static constexpr std::array markers{LIBANL_SO, LIBUTIL_SO, LIBRT_SO, LIBDL_SO};
    for (size_t next = 0; !is_loaded() && may_be_loaded() && (next = used_++) < markers.size();) {
        const link_map *file = cuda::load_marker(markers[next]);
        if (file != nullptr && !is_loaded()) last_.store(file, std::memory_order_release);
    }
}

} // namespace ofishim
