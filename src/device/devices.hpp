// A context's view of the devices: what kind of memory a pointer is, and who can work on it.
#pragma once

#include "base/settings.hpp"
#include "device/gpu.hpp"
#include "loader/load_watch.hpp"

#include <map>

namespace ofishim::device {

// Where a buffer lies. `gpu` is null for host memory.
struct Location {
    Gpu *gpu = nullptr;
    Allocation allocation{};
    uint64_t usable_start = 0; // The buffer lies between these, and so may others.
    uint64_t usable_end = 0;

    [[nodiscard]] bool covers(uint64_t start, size_t length) const noexcept
    {
        return start >= usable_start && start < usable_end && length <= usable_end - start;
    }
};

class Devices {
public:
    explicit Devices(DeviceUse use) noexcept
        : use_(use), watch_(use == DeviceUse::off ? nullptr : driver_file)
    {
    }

    // False while no pointer can be a device's, which is all that a job without CUDA ever asks.
    [[nodiscard, gnu::always_inline]] bool suspected() const noexcept { return watch_.suspects(); }
    // The same, after a closer look.
    [[nodiscard]] bool in_use() { return suspected() && loaded_driver() != nullptr; }

    // Fails with OFISHIM_ERR_ARGUMENT if the bytes run past the end of a device allocation, and
    // with OFISHIM_ERR_DEVICE if neither the driver nor the CPU can use them.
    Location locate(const void *start, size_t length)
    {
        return suspected() ? ask_driver(start, length) : Location{};
    }
    // `allocation` is what was found at `address`.
    [[nodiscard]] bool is_alive(const Allocation &allocation, uint64_t address) const;

    // These load and start the driver. They fail if it or that device is missing.
    Gpu &primary(int ordinal);
    Description describe(int ordinal);

    // Between any kinds of memory. It returns when the bytes are there.
    void copy(void *to, const void *from, size_t length);
    void close_imports() noexcept;

private:
    Location ask_driver(const void *start, size_t length);
    Driver *loaded_driver();
    Driver &started_driver(int ordinal) REQUIRES(mutex_);
    void adopt(std::unique_ptr<Driver> driver) REQUIRES(mutex_);
    Gpu &gpu_of(void *context, int ordinal) REQUIRES(mutex_);

    DeviceUse use_;
    LoadWatch watch_;
    std::atomic<Driver *> driver_ = nullptr; // Set once.
    Mutex mutex_;
    std::unique_ptr<Driver> owned_driver_ GUARDED_BY(mutex_);
    std::map<void *, Gpu> gpus_ GUARDED_BY(mutex_); // By the driver's context.
};

// Whether a context that opens now should ask providers for FI_HMEM, which has a cost of its own.
bool wants_provider_access(DeviceUse use);

// Whether it is managed memory, whatever OFISHIM_DEVICE says. Too slow for each transfer.
bool is_managed(const void *address);

} // namespace ofishim::device
