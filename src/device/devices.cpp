#include "device/devices.hpp"

#include "kernels/kernels.hpp"
#include "loader/loaded_files.hpp"

#include <cerrno>
#include <cinttypes>
#include <sys/uio.h>

namespace ofishim::device {
namespace {

std::unique_ptr<Driver> driver_in_process()
{
    return has_loaded(driver_file) ? driver_if_loaded() : nullptr;
}

// The kernel reads the byte as the CPU would, but with an error in place of a signal.
bool cpu_can_read(const void *address) noexcept
{
    char byte = 0;
    const iovec from{const_cast<void *>(address), 1};
    const iovec to{&byte, 1};
    return process_vm_writev(getpid(), &from, 1, &to, 1, 0) == 1 || errno != EFAULT;
}

// Host memory must stay usable after a kernel's fault, and in exit handlers that follow CUDA's.
std::optional<Allocation> allocation_at(const Driver &driver, const void *address)
{
    try {
        return driver.find(reinterpret_cast<uint64_t>(address));
    } catch (const Error &) {
        if (cpu_can_read(address)) return {};
        throw;
    }
}

void require_within(const Allocation &allocation, uint64_t start, size_t length)
{
    if (length <= allocation.start + allocation.length - start) return;
    fail(OFISHIM_ERR_ARGUMENT,
         "%zu bytes at %#" PRIx64 " run past the end of their allocation on device %d, which has "
         "%" PRIu64 " bytes from %#" PRIx64,
         length, start, allocation.ordinal, allocation.length, allocation.start);
}

// Of the pieces of a reservation that hold these bytes. A kernel that touched a gap between them
// would end all of the program's work on the device.
uint64_t end_of_pieces(const Driver &driver, Gpu &gpu, uint64_t start, size_t length)
{
    uint64_t end = start;
    while (end - start < length) {
        const std::optional<Allocation> piece = driver.find(end);
        const uint64_t next = piece && piece->mapped ? gpu.context().end_of_piece(end) : end;
        if (next <= end) {
            fail(OFISHIM_ERR_ARGUMENT,
                 "%zu bytes at %#" PRIx64 " run past the end of what is mapped on device %d, which "
                 "has nothing at %#" PRIx64,
                 length, start, gpu.ordinal(), end);
        }
        end = next;
    }
    return end;
}

} // namespace

bool wants_provider_access(DeviceUse use)
{
    if (use == DeviceUse::on) return load_driver()->start() != 0;
    if (use != DeviceUse::automatic) return false;
    const std::unique_ptr<Driver> driver = driver_in_process();
    return driver != nullptr && driver->state() == Driver::State::started;
}

bool is_managed(const void *address)
{
    const std::unique_ptr<Driver> driver = driver_in_process();
    return driver != nullptr && allocation_at(*driver, address).value_or(Allocation{}).managed;
}

const Driver *Devices::driver_in_use()
{
    const Driver *driver = driver_.load(std::memory_order_acquire);
    if (driver == nullptr) {
        if (!watch_.is_loaded()) return nullptr;
        std::unique_ptr<Driver> found = driver_if_loaded();
        const Lock lock(mutex_);
        adopt(std::move(found));
        driver = owned_driver_.get();
    }
    if (driver == nullptr || started_.load(std::memory_order_relaxed)) return driver;
    if (driver->state() == Driver::State::idle) return nullptr;
    started_.store(true, std::memory_order_relaxed);
    return driver;
}

bool Devices::ask_if_host_memory(const void *first, const void *second) noexcept
try {
    const Driver *driver = driver_in_use();
    const auto is_host = [&](const void *at) {
        return at == nullptr || !allocation_at(*driver, at);
    };
    return driver == nullptr || (is_host(first) && is_host(second));
} catch (const std::exception &) {
    return false;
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
    const Driver *driver = length == 0 ? nullptr : driver_in_use();
    const auto address = reinterpret_cast<uint64_t>(start);
    const std::optional<Allocation> found = driver ? allocation_at(*driver, start) : std::nullopt;
    if (!found) return {};
    require_within(*found, address, length);
    Gpu &gpu = [&]() -> Gpu & {
        const Lock lock(mutex_);
        return gpu_of(found->context, found->ordinal);
    }();
    // A reservation belongs to no context.
    if (found->context == nullptr && !found->managed)
        return {&gpu, *found, address, end_of_pieces(*driver, gpu, address, length)};
    return {&gpu, *found, found->start, found->start + found->length};
}

bool Devices::is_alive(const Allocation &allocation, uint64_t address) const
{
    const std::optional<Allocation> now = driver_.load(std::memory_order_acquire)->find(address);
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
