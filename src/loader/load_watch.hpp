// Tells, at the cost of one comparison, whether the process may have loaded a certain library. The
// CUDA runtime loads its driver at its first call, which may come between any two of ours.
//
// The dynamic linker appends each new file to a chain that <link.h> makes public. So nothing has
// been loaded for as long as the file that was last has no successor.
#pragma once

#include "base/mutex.hpp"

#include <atomic>
#include <link.h>
#include <map>
#include <memory>

namespace ofishim {

class LoadWatch {
public:
    // For files whose name starts with `prefix`. With a null one, it never finds anything.
    explicit LoadWatch(const char *prefix);

    // False if no library at all has been loaded since is_loaded() last said no.
    [[nodiscard, gnu::always_inline]] bool may_be_loaded() const noexcept
    {
        const link_map *last = last_.load(std::memory_order_acquire);
        return __atomic_load_n(&last->l_next, __ATOMIC_RELAXED) != nullptr;
    }
    [[nodiscard]] bool is_loaded();

private:
    using Handle = std::unique_ptr<void, int (*)(void *)>;

    const link_map *hold_last_file();

    const char *prefix_;
    link_map stand_in_{}; // It is last until a file is, and has a successor if there is a prefix.
    std::atomic<const link_map *> last_ = &stand_in_;
    Mutex mutex_;
    // Another thread may still read a link map that was last, so its file stays loaded.
    std::map<const link_map *, Handle> held_ GUARDED_BY(mutex_);
};

} // namespace ofishim
