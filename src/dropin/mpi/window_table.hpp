// Finds the window behind a handle, nearly always without a lock.
#pragma once

#include "dropin/mpi/predefined.hpp"
#include "dropin/mpi/window.hpp"

#include <array>
#include <unordered_map>

namespace ofishim::mpi {

class WindowTable {
public:
    // Null for one of the MPI's own.
    Window *find(MPI_Win handle) noexcept
    {
        const Slot &slot = slot_of(handle);
        if (slot.handle.load(std::memory_order_acquire) == handle) [[likely]]
            return slot.window.load(std::memory_order_relaxed);
        if (!has_overflow_.load(std::memory_order_acquire)) return nullptr;
        const Lock lock(mutex_);
        const auto found = overflow().find(handle);
        return found == overflow().end() ? nullptr : found->second;
    }

    // The MPI may give out a freed handle again before its old window has been removed here.
    void add(MPI_Win handle, Window *window)
    {
        const Lock lock(mutex_);
        if (count_++ == 0) intercept_accesses(true);
        Slot &slot = slot_of(handle);
        if (slot.window != nullptr && slot.handle != handle) {
            overflow()[handle] = window;
            has_overflow_ = true;
            return;
        }
        slot.window = window;
        slot.handle = handle;
    }
    void remove(MPI_Win handle, const Window *window) noexcept
    {
        const Lock lock(mutex_);
        if (--count_ == 0) intercept_accesses(false);
        if (const auto found = overflow().find(handle);
            found != overflow().end() && found->second == window)
            overflow().erase(found);
        has_overflow_ = !overflow().empty();
        if (Slot &slot = slot_of(handle); slot.window == window) {
            slot.handle = MPI_Win{};
            slot.window = nullptr;
        }
    }

private:
    static constexpr unsigned bits = 12;
    // It changes only when its own window comes or goes, which no other thread may then be using.
    struct Slot {
        std::atomic<MPI_Win> handle;
        std::atomic<Window *> window;
    };

    Slot &slot_of(MPI_Win handle) noexcept { return slots_[place_of<bits>(handle)]; }
    // Those whose slots were taken. Never destroyed, since exit handlers may use MPI.
    static std::unordered_map<MPI_Win, Window *> &overflow()
    {
        static auto &windows = *new std::unordered_map<MPI_Win, Window *>;
        return windows;
    }

    std::array<Slot, size_t{1} << bits> slots_{};
    std::atomic<bool> has_overflow_ = false;
    Mutex mutex_;
    size_t count_ GUARDED_BY(mutex_) = 0;
};

inline WindowTable windows;

// Runs `body` on the window if it is ours, and otherwise calls `theirs` with the `arguments`.
template <class Body, class Function, class... Arguments>
[[gnu::always_inline]] inline int serve(const char *call, MPI_Win handle, Body &&body,
                                        Function theirs, Arguments... arguments) noexcept
{
    Window *window = windows.find(handle);
    if (window == nullptr) return theirs(arguments...);
    try {
        body(*window);
        return MPI_SUCCESS;
    } catch (...) {
        return raise_on_window(call, handle);
    }
}

} // namespace ofishim::mpi
