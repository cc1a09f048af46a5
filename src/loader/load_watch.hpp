// Tells, at the cost of one comparison, whether the process may have loaded a certain library. The
// CUDA runtime loads its driver at its first call, which may come between any two of ours.
#pragma once

#include <atomic>
#include <cstdint>

namespace ofishim {

class LoadWatch {
public:
    // For files whose name starts with `prefix`. With a null one, it never suspects anything.
    explicit LoadWatch(const char *prefix) noexcept;

    // False if no library at all has been loaded since is_loaded() last said no.
    [[nodiscard, gnu::always_inline]] bool suspects() const noexcept
    {
        return read_loads(counter_) != cleared_.load(std::memory_order_relaxed);
    }
    [[nodiscard]] bool is_loaded() noexcept;

private:
    using Count = unsigned long long;

    [[gnu::always_inline]] static Count read_loads(const Count *counter) noexcept
    {
        return __atomic_load_n(counter, __ATOMIC_RELAXED);
    }

    const char *prefix_;
    const Count *counter_;       // The dynamic linker's count of loads, or a constant.
    std::atomic<Count> cleared_; // The count at which the library was last known to be absent.
};

} // namespace ofishim
