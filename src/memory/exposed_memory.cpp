#include "memory/exposed_memory.hpp"

#include "memory/system.hpp"

#include <cinttypes>

namespace ofishim {
namespace {

void require_lockable(size_t length, uint64_t reserve)
{
    if (reserve == 0) return;
    const uint64_t lockable = lockable_memory();
    if (length + reserve <= lockable) return;
    fail(OFISHIM_ERR_MEMORY,
         "cannot register %zu bytes: only %" PRIu64 " can still be locked, so raise `ulimit -l`",
         length, lockable - std::min(lockable, reserve));
}

} // namespace

ExposedMemory::ExposedMemory(Transport &transport, void *base, size_t length, Use use,
                             const DeviceMemory *device)
    : transport_(transport), base_(base)
{
    // A NIC would keep using the pages that such memory leaves when a kernel touches it.
    if (transport.endpoint() != nullptr && use != Use::heap && device::is_managed(base)) {
        if (transport.atomics_endpoint() == nullptr) return;
        fail(OFISHIM_ERR_UNSUPPORTED,
             "peers can reach managed memory only with OFISHIM_ATOMICS=auto");
    }
    std::optional<DeviceRange> range;
    if (device != nullptr) {
        if (!transport.traits().device_memory) return;
        device::DriverContext &driver = device->gpu().context();
        driver.prepare_for_nic(device->address());
        range.emplace(DeviceRange{device->gpu().ordinal(), driver});
    }
    const ProgressGuard guard(transport.mutex());
    try {
        register_with_endpoints(length, use, range ? &*range : nullptr);
    } catch (const Error &error) {
        const bool needed = transport.atomics_endpoint() != nullptr;
        if (device == nullptr && (error.status() != OFISHIM_ERR_MEMORY || needed)) throw;
        refusal_ = error.what();
    }
}

void ExposedMemory::register_with_endpoints(size_t length, Use use, const DeviceRange *device)
{
    Endpoint *endpoint = transport_.endpoint();
    const bool read_only = use == Use::read_only_region || use == Use::witnessed_region;
    Endpoint *atomics = read_only ? nullptr : transport_.atomics_endpoint();
    const Traits &traits = transport_.traits();
    const bool for_rma = traits.rma && (traits.refuses_stale_keys ||
                                        (use != Use::region && use != Use::read_only_region));
    if (!for_rma && atomics == nullptr) return;
    if (device == nullptr) require_lockable(length, transport_.options().pin_reserve);

    // Locals, so that a failure closes them while the lock is still held.
    Registration main;
    Registration second;
    if (for_rma || atomics == endpoint)
        main = endpoint->register_memory(base_, length,
                                         read_only ? Access::remote_read : Access::remote, device);
    if (atomics != nullptr && atomics != endpoint)
        second = atomics->register_memory(base_, length, Access::remote);
    if (use == Use::heap && main.descriptor() != nullptr)
        transport_.registered_heap().add({base_, length, main.descriptor()});
    rma_ = std::move(main);
    atomics_ = std::move(second);
}

ExposedMemory::~ExposedMemory()
{
    const ProgressGuard guard(transport_.mutex());
    transport_.registered_heap().remove(base_, rma_.descriptor());
    const Registration rma = std::move(rma_);
    const Registration atomics = std::move(atomics_);
}

void ExposedMemory::warn_of_refusal() const
{
    static std::atomic<bool> warned = false;
    if (refusal_.empty()) return;
    // Limits are usually the same on all ranks, and one line is enough.
    const bool warns = transport_.peers().rank() == 0 && !warned.exchange(true);
    transport_.options().log(warns ? OFISHIM_LOG_WARN : OFISHIM_LOG_INFO,
                             "memory is reached by messages, which is slower than RDMA: %s",
                             refusal_.c_str());
}

} // namespace ofishim
