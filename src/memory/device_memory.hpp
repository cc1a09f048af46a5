// A range of device memory that peers may reach, or a neighbour's that is mapped here.
#pragma once

#include "device/devices.hpp"

namespace ofishim {

class DeviceMemory {
public:
    // What a neighbour needs to map it.
    struct Share {
        device::IpcHandle handle;
        uint64_t offset;
        uint64_t valid;
    };

    // A new allocation of ours.
    DeviceMemory(device::Devices &devices, device::Gpu &gpu, size_t length, bool zeroed);
    // The caller's memory.
    DeviceMemory(device::Devices &devices, const device::Location &location, const void *base);
    // A neighbour's, for the kernels of `gpu`.
    DeviceMemory(device::Devices &devices, device::Gpu &gpu, const Share &share);
    DeviceMemory(const DeviceMemory &) = delete;
    DeviceMemory &operator=(const DeviceMemory &) = delete;
    ~DeviceMemory();

    [[nodiscard]] device::Gpu &gpu() const noexcept { return *location_.gpu; }
    [[nodiscard]] const device::Location &location() const noexcept { return location_; }
    [[nodiscard]] uint64_t address() const noexcept { return address_; }
    [[nodiscard]] bool is_allocated() const noexcept { return origin_ == Origin::allocated; }

    // Fails if the driver cannot share this kind of memory.
    [[nodiscard]] Share share() const;
    // Fails with OFISHIM_ERR_DEVICE if the caller has freed its start, or the driver has failed.
    void require_alive() const;
    // Keeps an allocation until the context closes.
    void quarantine() noexcept { quarantined_ = true; }

private:
    enum class Origin { allocated, borrowed, imported };

    device::Devices &devices_;
    device::Location location_;
    uint64_t address_;
    Origin origin_;
    bool quarantined_ = false;
};

// Where the caller's memory for a window or region lies, given the device that its options name, if
// any. Managed memory counts as the host's unless they do. Fails if it is not where they say.
device::Location locate_exposed(device::Devices &devices, const void *base, size_t length,
                                std::optional<int> ordinal);

} // namespace ofishim
