#include "loader/load_watch.hpp"

#include "loader/cuda.hpp"
#include "loader/loaded_files.hpp"

#include <dlfcn.h>

namespace ofishim {

LoadWatch::LoadWatch(const char *prefix) : prefix_(prefix)
{
    if (prefix != nullptr) stand_in_.l_next = &stand_in_;
    (void)is_loaded(); // It may allocate, which the first transfer should not.
}

bool LoadWatch::is_loaded()
{
    if (!may_be_loaded()) return false;
    // In this order, a library that the search misses comes after `last`.
    const link_map *last = hold_last_file();
    if (has_loaded(prefix_)) return true;
    if (last != nullptr) last_.store(last, std::memory_order_release);
    return false;
}

// Null if it has just been unloaded, in which case the next call tries again.
const link_map *LoadWatch::hold_last_file()
{
    Handle handle(cuda::handle_if_loaded(last_loaded_file().data()), dlclose);
    link_map *file = nullptr;
    if (!handle || dlinfo(handle.get(), RTLD_DI_LINKMAP, &file) != 0) return nullptr;
    const Lock lock(mutex_);
    held_.try_emplace(file, std::move(handle));
    return file;
}

} // namespace ofishim
