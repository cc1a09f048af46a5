// The fabric, its domains and their address vectors.
#pragma once

#include "fake/contract.hpp"
#include "fake/info.hpp"
#include "fake/profile.hpp"

#include <rdma/fi_domain.h>

#include <atomic>
#include <map>
#include <set>

namespace fake {

class Endpoint;
class Pin;
struct Region;

// Bytes that this process has registered.
size_t &locked_bytes();

struct Fabric : fid_fabric, Object {
    using Handle = fid_fabric;
    static constexpr size_t fid_class = FI_CLASS_FABRIC;

    Fabric(const Profile &chosen, uint32_t version, void *context);

    const Profile profile;
};

struct Domain : fid_domain, Object {
    using Handle = fid_domain;
    static constexpr size_t fid_class = FI_CLASS_DOMAIN;

    Domain(Fabric &fabric, const fi_info &offer, void *context);
    ~Domain() override;

    int control(int command, void *argument);
    [[nodiscard]] bool demands(int mode) const { return (info->domain_attr->mr_mode & mode) != 0; }
    // The keys below this are indexes, of which a new region takes the lowest that is free.
    [[nodiscard]] uint64_t optimized_keys() const;
    [[nodiscard]] bool can_lock(size_t bytes) const;

    // Checks a local buffer against its descriptor, which may be null where none is demanded.
    std::shared_ptr<Pin> check_buffer(const void *start, size_t length, const void *descriptor,
                                      uint64_t access) const;
    // What goes on the wire for a key that the caller passed.
    [[nodiscard]] uint64_t wire_key(uint64_t key) const;

    const Profile &profile;
    const Info info;
    std::map<uint64_t, Region *> regions;     // By key.
    std::map<uint64_t, uint64_t> mapped_keys; // What fi_mr_map_raw returned, and the key inside.
    std::set<uint64_t> cached_keys; // Of closed regions that real hardware would still serve.
    bool counts_matches = false;    // cxi's controls.
    bool optimizes_regions = true;
    bool caches_keys = true;
    std::vector<Endpoint *> endpoints;
    std::atomic<int> data_callers = 0;
};

// Marks a thread as inside a transfer or completion call, which FI_THREAD_DOMAIN allows only one.
class DataCall {
public:
    explicit DataCall(Domain &domain);
    DataCall(const DataCall &) = delete;
    DataCall &operator=(const DataCall &) = delete;
    ~DataCall();

private:
    Domain &domain_;
};

// Holds eight bytes a peer and contacts nobody, so a job of any size can be simulated.
class AddressVector : public fid_av, public Object {
public:
    using Handle = fid_av;
    static constexpr size_t fid_class = FI_CLASS_AV;

    AddressVector(Domain &domain, fi_av_type type, void *context);

    [[nodiscard]] uint64_t label_at(fi_addr_t peer) const;

private:
    int insert(const void *names, size_t count, fi_addr_t *results);
    [[nodiscard]] size_t index_of(fi_addr_t peer) const;

    Domain &domain_;
    const fi_addr_t first_; // Only a table counts from zero.
    std::vector<uint64_t> labels_;
};

} // namespace fake
