#include "loader/load_watch.hpp"

#include "loader/cuda.hpp"

#include <array>
#include <gnu/lib-names.h>

namespace ofishim {

LoadWatch::LoadWatch(const char *prefix) noexcept : search_(prefix)
{
    if (prefix != nullptr) stand_in_.l_next = &stand_in_;
    renew();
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
