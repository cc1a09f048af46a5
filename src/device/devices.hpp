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
    uint64_t usable_start = 0; // Mapped device memory around the buffer, which may hold others.
    uint64_t usable_end = 0;

    [[nodiscard]] bool covers(uint64_t start, size_t length) const noexcept
    {
        return start >= usable_start && start < usable_end && length <= usable_end - start;
    }
};

class Devices {
public:
    explicit Devices(DeviceUse use)
        : use_(use), watch_(use == DeviceUse::off ? nullptr : driver_file)
    {
    }

    // While either is false, no pointer can be a device's. The first is one comparison. The second
    // also asks a loaded driver whether anyone has started it, since CUDA announces that to nobody.
    [[nodiscard, gnu::always_inline]] bool driver_may_be_loaded() const noexcept
    {
        return watch_.may_be_loaded();
    }
    void renew_watch() noexcept { watch_.renew(); }
    [[nodiscard]] bool in_use() { return driver_may_be_loaded() && driver_in_use() != nullptr; }
    // For the shortcuts: false if in doubt. Either may be null.
    [[nodiscard]] bool are_host_memory(const void *first, const void *second = nullptr) noexcept
    {
        return !driver_may_be_loaded() || ask_if_host_memory(first, second);
    }

    // Fails with OFISHIM_ERR_ARGUMENT if the bytes run past the end of a device allocation, and
    // with OFISHIM_ERR_DEVICE if neither the driver nor the CPU can use them.
    Location locate(const void *start, size_t length)
    {
        return driver_may_be_loaded() ? ask_driver(start, length) : Location{};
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
    bool ask_if_host_memory(const void *first, const void *second) noexcept;
    const Driver *driver_in_use();
    Driver &started_driver(int ordinal) REQUIRES(mutex_);
    void adopt(std::unique_ptr<Driver> driver) REQUIRES(mutex_);
    Gpu &gpu_of(void *context, int ordinal) REQUIRES(mutex_);

    DeviceUse use_;
    LoadWatch watch_;
    std::atomic<Driver *> driver_ = nullptr; // Set once.
    std::atomic<bool> started_ = false;      // A driver never becomes idle again.
    Mutex mutex_;
    std::unique_ptr<Driver> owned_driver_ GUARDED_BY(mutex_);
    std::map<void *, Gpu> gpus_ GUARDED_BY(mutex_); // By the driver's context.
};

// Whether a context that opens now should ask providers for FI_HMEM, which has a cost of its own.
bool wants_provider_access(DeviceUse use);

// Whether it is managed memory, whatever OFISHIM_DEVICE says. Too slow for each transfer.
bool is_managed(const void *address);

} // namespace ofishim::device
