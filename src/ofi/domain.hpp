// A provider's fabric and domain, and the memory that is registered with them.
// Callers serialise all use of a domain and of its registrations.
#pragma once

#include "device/driver.hpp"
#include "ofi/owned.hpp"
#include "ofi/quirks.hpp"

#include <rdma/fi_domain.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>

namespace ofishim {

// What a peer needs to reach registered memory.
struct RemoteKey {
    uint64_t bias = 0;   // Subtract it from an owner's address to get the provider's.
    uint32_t length = 0; // Bytes of `bytes` in use; 0 for no key.
    uint32_t unused = 0;
    std::array<std::byte, 48> bytes{}; // A 64-bit key, or a raw one with its base.
};

// A RemoteKey made usable in this domain.
struct MappedKey {
    uint64_t bias = 0;
    uint64_t key = 0;
};

class Registration {
public:
    // Null when there is none to pass.
    [[nodiscard]] void *descriptor() const noexcept
    {
        return regions_ && *regions_.get_deleter().region ? descriptor_ : nullptr;
    }
    [[nodiscard]] const RemoteKey &key() const noexcept { return key_; }

private:
    friend class Domain;
    using Regions = std::list<Owned<fid_mr>>;
    struct Erase {
        Regions::iterator region;
        void operator()(Regions *regions) const noexcept { regions->erase(region); }
    };

    // Owns one entry of the domain's list, through which the domain can close all regions at once.
    std::unique_ptr<Regions, Erase> regions_;
    void *descriptor_ = nullptr;
    RemoteKey key_;
};

enum class Access {
    source,      // Only read, by our own sends and writes; may be read-only memory.
    local,       // Any of our own operations.
    remote,      // Also peers' reads, writes and atomics, until the registration is closed.
    remote_read, // Like `source`, and peers' reads.
};

// Says of memory to be registered that it is a CUDA device's.
struct DeviceRange {
    int ordinal;
    device::DriverContext &driver;
};

class Domain {
public:
    Domain(const Library &library, const fi_info &offer);
    Domain(const Domain &) = delete;
    Domain &operator=(const Domain &) = delete;
    // Every Registration must be gone.
    ~Domain() = default;

    [[nodiscard]] const Library &library() const noexcept { return library_; }
    [[nodiscard]] fi_info &info() const noexcept { return *info_; }
    [[nodiscard]] const Quirks &quirks() const noexcept { return quirks_; }
    [[nodiscard]] fid_fabric &fabric() const noexcept { return *fabric_; }
    [[nodiscard]] fid_domain &handle() const noexcept { return *domain_; }
    // Local buffers need a descriptor.
    [[nodiscard]] bool registers_local() const noexcept { return has_mode(FI_MR_LOCAL); }

    // As check(), for a call that creates an object: also names a limit that the process has hit.
    void check_created(int code, const char *action) const;

    // These fail with an Error that names the cause. A registration gets a random key, and is bound
    // to `endpoint` where the provider has FI_MR_ENDPOINT.
    Registration register_memory(void *base, size_t length, Access access, fid_ep &endpoint,
                                 const DeviceRange *device);
    MappedKey map_key(const RemoteKey &key);
    void unmap_key(MappedKey key) noexcept;
    // Regions that are bound to an endpoint must close before it. Their owners are left empty.
    void close_bound_regions() noexcept;

private:
    [[nodiscard]] bool has_mode(int mr_mode) const noexcept { return (mr_mode_ & mr_mode) != 0; }
    int register_on_device(fi_mr_attr attributes, const DeviceRange &device, uint64_t flags,
                           fid_mr **region) const;
    [[nodiscard]] RemoteKey export_key(fid_mr &region, const void *base) const;

    const Library &library_;
    InfoList info_;
    Quirks quirks_;
    int mr_mode_;
    Owned<fid_fabric> fabric_;
    Owned<fid_domain> domain_;
    Registration::Regions regions_;
};

} // namespace ofishim
