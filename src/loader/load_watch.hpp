// Tells, usually by one comparison, whether the process may have loaded a certain library. The CUDA
// runtime loads its driver at its first call, which may come between any two of ours.
//
// The dynamic linker appends each new file to a chain that <link.h> makes public. So nothing has
// been loaded for as long as the file that was last has no successor.
#pragma once

#include <atomic>
#include <link.h>

namespace ofishim {

class LoadWatch {
public:
    // For files whose name starts with `prefix`. With a null one, it never finds anything.
    explicit LoadWatch(const char *prefix) noexcept;

    // False only if no library at all has been loaded since is_loaded() last said no.
    [[nodiscard, gnu::always_inline]] bool may_be_loaded() const noexcept
    {
        return has_successor(last_.load(std::memory_order_acquire));
    }
    [[nodiscard]] bool is_loaded() noexcept;

private:
    [[gnu::always_inline]] static bool has_successor(const link_map *file) noexcept
    {
        return __atomic_load_n(&file->l_next, __ATOMIC_RELAXED) != nullptr;
    }
    static const link_map *append_marker() noexcept;

    const char *prefix_;
    link_map stand_in_{}; // It is last until a file is, and has a successor if there is a prefix.
    std::atomic<const link_map *> last_ = &stand_in_;
    std::atomic<unsigned long long> searched_loads_ = 0; // load_count() before the last search.
};

} // namespace ofishim
