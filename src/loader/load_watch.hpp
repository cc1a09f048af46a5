// Tells, usually by one comparison, whether the process may have loaded a certain library. The CUDA
// runtime loads its driver at its first call, which may come between any two of ours.
//
// The dynamic linker appends each new file to a chain that <link.h> makes public. So nothing has
// been loaded for as long as the file that was last has no successor.
#pragma once

#include "loader/loaded_files.hpp"

#include <atomic>
#include <link.h>

namespace ofishim {

class LoadWatch {
public:
    // For files whose name starts with `prefix`. With a null one, it never finds anything.
    explicit LoadWatch(const char *prefix) noexcept;

    // False only if no library at all has been loaded since renew().
    [[nodiscard, gnu::always_inline]] bool may_be_loaded() const noexcept
    {
        const link_map *last = last_.load(std::memory_order_acquire);
        return __atomic_load_n(&last->l_next, __ATOMIC_RELAXED) != nullptr;
    }
    [[nodiscard]] bool is_loaded() noexcept { return may_be_loaded() && search_.finds(); }
    // No transfer may call it: dlopen waits for other threads' constructors, and clears dlerror().
    void renew() noexcept;

private:
    LoadSearch search_;
    link_map stand_in_{}; // It is last until a file is, and has a successor if there is a prefix.
    std::atomic<const link_map *> last_ = &stand_in_;
    std::atomic<size_t> used_ = 0; // Markers.
};

} // namespace ofishim
