#include "device/devices.hpp"

#include "kernels/kernels.hpp"

#include <cinttypes>

namespace ofishim::device {

bool wants_provider_access(DeviceUse use)
{
    if (use == DeviceUse::on) return load_driver()->start() != 0;
    if (use != DeviceUse::automatic || !LoadWatch(driver_file).is_loaded()) return false;
    const std::unique_ptr<Driver> driver = driver_if_loaded();
    return driver != nullptr && driver->is_started();
}

void require_within(const Allocation &allocation, uint64_t start, size_t length)
{
    if (length <= allocation.start + allocation.length - start) return;
    fail(OFISHIM_ERR_ARGUMENT,
         "%zu bytes at %#" PRIx64 " run past the end of their allocation on device %d, which has "
         "%" PRIu64 " bytes from %#" PRIx64,
         length, start, allocation.ordinal, allocation.length, allocation.start);
}

Driver *Devices::loaded_driver()
{
    if (Driver *driver = driver_.load(std::memory_order_acquire)) return driver;
    if (!watch_.is_loaded()) return nullptr;
    std::unique_ptr<Driver> found = driver_if_loaded();
    const Lock lock(mutex_);
    adopt(std::move(found));
    return owned_driver_.get();
}

void Devices::adopt(std::unique_ptr<Driver> driver)
{
    if (owned_driver_) return;
    owned_driver_ = std::move(driver);
    driver_.store(owned_driver_.get(), std::memory_order_release);
}

Driver &Devices::started_driver(int ordinal)
{
    if (use_ == DeviceUse::off)
        fail(OFISHIM_ERR_UNSUPPORTED, "device memory is turned off by OFISHIM_DEVICE");
    if (!owned_driver_) adopt(load_driver());
    if (const int count = owned_driver_->start(); ordinal < 0 || ordinal >= count) {
        fail(OFISHIM_ERR_ARGUMENT, "there is no device %d: this process sees devices 0 to %d",
             ordinal, count - 1);
    }
    return *owned_driver_;
}

Gpu &Devices::gpu_of(void *context, int ordinal)
{
    if (context == nullptr) context = owned_driver_->primary_context(ordinal);
    if (const auto known = gpus_.find(context); known != gpus_.end()) return known->second;
    return gpus_.try_emplace(context, owned_driver_->open(context, ordinal), ordinal).first->second;
}

Gpu &Devices::primary(int ordinal)
{
    const Lock lock(mutex_);
    started_driver(ordinal);
    return gpu_of(nullptr, ordinal);
}

Description Devices::describe(int ordinal)
{
    const Lock lock(mutex_);
    return started_driver(ordinal).describe(ordinal);
}

Location Devices::ask_driver(const void *start, size_t length)
{
    const Driver *driver = length == 0 ? nullptr : loaded_driver();
    const auto address = reinterpret_cast<uint64_t>(start);
    const std::optional<Allocation> found = driver ? driver->find(address) : std::nullopt;
    if (!found) return {};
    require_within(*found, address, length);
    const Lock lock(mutex_);
    return {&gpu_of(found->context, found->ordinal), *found};
}

bool Devices::is_alive(const Allocation &allocation) const noexcept
{
    const std::optional<Allocation> now =
        driver_.load(std::memory_order_acquire)->find(allocation.start);
    return now && now->id == allocation.id;
}

void Devices::copy(void *to, const void *from, size_t length)
{
    Gpu *const source = locate(from, length).gpu;
    Gpu *const destination = locate(to, length).gpu;
    if (source == nullptr && destination == nullptr) {
        if (length != 0) move_bytes(to, from, length);
        return;
    }
    const Move move{
        reinterpret_cast<uint64_t>(to), reinterpret_cast<uint64_t>(from), 0, 0, length, 1};
    // A device cannot copy bytes onto themselves.
    if (move.to - move.from + length < 2 * length && move.to + length != move.from) {
        const auto detour = std::make_unique_for_overwrite<std::byte[]>(length);
        copy(detour.get(), from, length);
        return copy(to, detour.get(), length);
    }
    Gpu::Lease lane(destination != nullptr ? *destination : *source);
    lane->start({}, {&move, 1});
    lane->wait();
}

void Devices::close_imports() noexcept
{
    const Lock lock(mutex_);
    for (auto &[context, gpu] : gpus_) gpu.close_imports();
}

} // namespace ofishim::device
