#include "memory/device_memory.hpp"

#include <cinttypes>

namespace ofishim {

DeviceMemory::DeviceMemory(device::Devices &devices, device::Gpu &gpu, size_t length, bool zeroed)
    : devices_(devices), location_{&gpu}, address_(gpu.allocate(length)), origin_(Origin::allocated)
{
    location_.allocation = {.start = address_, .length = length, .ordinal = gpu.ordinal()};
    const DeferredFailure prepared([&] {
        device::Gpu::Lease lane(gpu); // Even if unused, so that no peer waits while it is made.
        if (zeroed) lane->start_zeroing(address_, length);
        lane->wait();
    });
    if (prepared.failed()) gpu.free(address_);
    prepared.raise();
}

DeviceMemory::DeviceMemory(device::Devices &devices, const device::Location &location,
                           const void *base)
    : devices_(devices), location_(location), address_(reinterpret_cast<uint64_t>(base)),
      origin_(Origin::borrowed)
{
    const device::Gpu::Lease lane(gpu());
}

DeviceMemory::DeviceMemory(device::Devices &devices, device::Gpu &gpu, const Share &share)
    : devices_(devices), location_{&gpu, {.start = gpu.open_import(share.handle)}},
      address_(location_.allocation.start + share.offset), origin_(Origin::imported)
{
}

DeviceMemory::~DeviceMemory()
{
    if (origin_ == Origin::imported) gpu().close_import(location_.allocation.start);
    if (origin_ == Origin::allocated && !quarantined_) gpu().free(address_);
}

DeviceMemory::Share DeviceMemory::share() const
{
    const uint64_t start = location_.allocation.start;
    return {gpu().context().export_ipc(start), address_ - start, 1};
}

void DeviceMemory::require_alive() const
{
    if (origin_ != Origin::borrowed || devices_.is_alive(location_.allocation, address_)) return;
    fail(OFISHIM_ERR_DEVICE,
         "the memory at %#" PRIx64 " on device %d was freed while peers could still reach it: free "
         "its window or release its region first",
         address_, gpu().ordinal());
}

device::Location locate_exposed(device::Devices &devices, const void *base, size_t length,
                                std::optional<int> ordinal)
{
    if (ordinal) devices.describe(*ordinal); // It names what is missing.
    const device::Location location = devices.locate(base, length);
    if (!ordinal) return location.allocation.managed ? device::Location{} : location;
    if (location.gpu == nullptr) {
        fail(OFISHIM_ERR_ARGUMENT, "the options name device %d, but %p is not device memory",
             *ordinal, base);
    }
    if (location.gpu->ordinal() != *ordinal) {
        fail(OFISHIM_ERR_ARGUMENT, "the options name device %d, but %p is on device %d", *ordinal,
             base, location.gpu->ordinal());
    }
    return location;
}

} // namespace ofishim
