#include "fake/domain.hpp"

#include "base/random.hpp"
#include "fake/atomic.hpp"
#include "fake/endpoint.hpp"
#include "fake/events.hpp"
#include "fake/hmem.hpp"
#include "fake/listener.hpp"
#include "fake/name.hpp"
#include "fake/queue.hpp"
#include "fake/region.hpp"

#include <rdma/fi_atomic.h>

#include <algorithm>
#include <cinttypes>
#include <sys/resource.h>

namespace fake {
namespace {

constexpr size_t endpoint_locked_bytes = size_t{128} << 10; // A NIC's own queues.

template <class Body> int on_fabric(fid_fabric *handle, std::string_view call, Body body)
{
    auto &fabric = object_of<Fabric>(&handle->fid);
    return fallible(fabric.profile.provider, call, [&] { return body(fabric); });
}

template <class Body> int on_domain(fid *handle, std::string_view call, Body body)
{
    auto &domain = object_of<Domain>(handle);
    return fallible(domain.profile.provider, call, [&] { return body(domain); });
}

bool can_wait_by(const Profile &profile, fi_wait_obj kind)
{
    return kind == FI_WAIT_NONE ||
           (profile.wait_descriptor && (kind == FI_WAIT_FD || kind == FI_WAIT_UNSPEC));
}

bool monitor_is_disabled()
{
    const auto found = noted_variables().find("FI_MR_CACHE_MONITOR");
    return found != noted_variables().end() && found->second == "disabled";
}

int try_wait(fid_fabric * /*fabric*/, fid **queues, int count)
{
    const Lock lock(state_lock());
    for (int i = 0; i < count; ++i) {
        const bool idle = queues[i]->fclass == FI_CLASS_EQ
                              ? object_of<EventQueue>(queues[i]).try_wait()
                              : object_of<CompletionQueue>(queues[i]).try_wait();
        if (!idle) return -FI_EAGAIN;
    }
    return 0;
}

fi_ops_fabric fabric_calls()
{
    auto table = blank_table<fi_ops_fabric>();
    table.domain = [](fid_fabric *handle, fi_info *info, fid_domain **result, void *context) {
        return on_fabric(handle, "fi_domain", [&](Fabric &fabric) {
            if (fabric.profile.lacks_vni) return -FI_ENOSYS;
            if (fabric.profile.needs_monitor && library_version() >= FI_VERSION(1, 19) &&
                monitor_is_disabled())
                return -FI_ENOMEM;
            ++counters().domains;
            *result = new Domain(fabric, *info, context);
            return 0;
        });
    };
    table.eq_open = [](fid_fabric *handle, fi_eq_attr *attributes, fid_eq **result, void *context) {
        return on_fabric(handle, "fi_eq_open", [&](Fabric &fabric) {
            if (!can_wait_by(fabric.profile, attributes->wait_obj)) return -FI_ENOSYS;
            *result = new EventQueue(fabric, *attributes, context);
            return 0;
        });
    };
    table.passive_ep = [](fid_fabric *handle, fi_info *info, fid_pep **result, void *context) {
        return on_fabric(handle, "fi_passive_ep", [&](Fabric &fabric) {
            if (fabric.profile.type != FI_EP_MSG) return -FI_ENOSYS;
            *result = new Listener(fabric, *info, context);
            return 0;
        });
    };
    table.trywait = try_wait;
    return table;
}

fi_ops_domain domain_calls()
{
    auto table = blank_table<fi_ops_domain>();
    table.av_open = [](fid_domain *handle, fi_av_attr *attributes, fid_av **result, void *context) {
        return on_domain(&handle->fid, "fi_av_open", [&](Domain &domain) {
            *result = new AddressVector(domain, attributes->type, context);
            return 0;
        });
    };
    table.cq_open = [](fid_domain *handle, fi_cq_attr *attributes, fid_cq **result, void *context) {
        return on_domain(&handle->fid, "fi_cq_open", [&](Domain &domain) {
            const bool waits = attributes->wait_obj != FI_WAIT_NONE;
            const bool local = (domain.info->caps & FI_LOCAL_COMM) != 0;
            if (!can_wait_by(domain.profile, attributes->wait_obj) ||
                (waits && local && domain.profile.has_local_path))
                return -FI_ENOSYS;
            if (attributes->size > domain.profile.most_completions) return -FI_EINVAL;
            counters().waitable_queues += waits ? 1 : 0;
            counters().sized_queues += attributes->size != 0 ? 1 : 0;
            *result = new CompletionQueue(domain, *attributes, context);
            return 0;
        });
    };
    table.endpoint = [](fid_domain *handle, fi_info *info, fid_ep **result, void *context) {
        return on_domain(&handle->fid, "fi_endpoint", [&](Domain &domain) {
            if (!domain.can_lock(endpoint_locked_bytes)) return -FI_ENOMEM;
            note_variables();
            read_faults();
            *result = new Endpoint(domain, *info, context);
            return 0;
        });
    };
    table.query_atomic = [](fid_domain *handle, fi_datatype type, fi_op op, fi_atomic_attr *result,
                            uint64_t flags) {
        const Profile &profile = object_of<Domain>(&handle->fid).profile;
        require(profile.query_atomic, "this provider has no fi_query_atomic");
        const Kind kind = (flags & FI_COMPARE_ATOMIC) != 0 ? Kind::compare
                          : (flags & FI_FETCH_ATOMIC) != 0 ? Kind::fetch
                                                           : Kind::atomic;
        *result = {atomic_limit(profile, kind, type, op), element_size(type)};
        return result->count > 0 ? 0 : -FI_EOPNOTSUPP;
    };
    return table;
}

int register_memory(fid *handle, const fi_mr_attr *attributes, uint64_t flags, fid_mr **result)
{
    return on_domain(handle, "fi_mr_reg", [&](Domain &domain) {
        return Region::open(domain, *attributes, flags, result);
    });
}

fi_ops_mr registration_calls()
{
    auto table = blank_table<fi_ops_mr>();
    table.regattr = register_memory;
    table.reg = [](fid *handle, const void *base, size_t length, uint64_t access, uint64_t offset,
                   uint64_t key, uint64_t flags, fid_mr **result, void *context) {
        const iovec piece{const_cast<void *>(base), length};
        fi_mr_attr attributes{};
        attributes.mr_iov = &piece;
        attributes.iov_count = 1;
        attributes.access = access;
        attributes.offset = offset;
        attributes.requested_key = key;
        attributes.context = context;
        return register_memory(handle, &attributes, flags, result);
    };
    return table;
}

} // namespace

size_t &locked_bytes()
{
    static size_t bytes = 0;
    return bytes;
}

Fabric::Fabric(const Profile &chosen, uint32_t version, void *context)
    : fid_fabric{make_fid<Fabric>(context), nullptr, version}, Object("fabric"), profile(chosen)
{
    static fi_ops_fabric calls = fabric_calls();
    ops = &calls;
}

Domain::Domain(Fabric &fabric, const fi_info &offer, void *context)
    : fid_domain{make_fid<Domain>(context), nullptr, nullptr}, Object("domain"),
      profile(fabric.profile), info(copy_info(&offer))
{
    static fi_ops_domain calls = domain_calls();
    static fi_ops_mr registration = registration_calls();
    ops = &calls;
    mr = &registration;
    use(fabric);
}

Domain::~Domain()
{
    require(mapped_keys.empty(), "a domain was closed before fi_mr_unmap_key");
}

int Domain::control(int command, void *argument)
{
    constexpr int first_of_cxi = -(0xccc << 16);
    if (profile.key_cache == KeyCache::unless_controlled && command < 0) {
        require(regions.empty(), "a control of cxi's came after a registration");
        bool *setting = command == first_of_cxi + 3   ? &counts_matches
                        : !demands(FI_MR_PROV_KEY)    ? nullptr
                        : command == first_of_cxi + 5 ? &optimizes_regions
                        : command == first_of_cxi + 7 ? &caches_keys
                                                      : nullptr;
        if (setting == nullptr) return -FI_EINVAL;
        *setting = *static_cast<bool *>(argument);
        return 0;
    }
    if (!demands(FI_MR_RAW)) return -FI_ENOSYS;
    if (command == FI_UNMAP_KEY) {
        require(mapped_keys.erase(*static_cast<uint64_t *>(argument)) == 1,
                "a key that is not mapped was unmapped");
        return 0;
    }
    if (command != FI_MAP_RAW_MR) return -FI_ENOSYS;
    const auto &raw = *static_cast<struct fi_mr_map_raw *>(argument);
    const std::optional<uint64_t> key = Region::key_within(raw, profile.key_size);
    if (!key) return -FI_EINVAL;
    *raw.key = ofishim::random_token();
    mapped_keys[*raw.key] = *key;
    return 0;
}

uint64_t Domain::optimized_keys() const
{
    const bool is_cxi = profile.key_cache == KeyCache::unless_controlled;
    return is_cxi && optimizes_regions && demands(FI_MR_PROV_KEY) ? 92 : 0;
}

bool Domain::can_lock(size_t bytes) const
{
    rlimit limit{};
    return !profile.limits_locked_memory || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
           locked_bytes() + bytes <= limit.rlim_cur;
}

std::shared_ptr<Pin> Domain::check_buffer(const void *start, size_t length, const void *descriptor,
                                          uint64_t access) const
{
    if (length == 0) return nullptr;
    if (descriptor == nullptr) {
        require(!demands(FI_MR_LOCAL), "a local buffer has no descriptor under FI_MR_LOCAL");
        require(!is_device_memory(start), "a buffer on a device has no descriptor");
        return nullptr;
    }
    const auto found = std::ranges::find_if(
        regions, [&](const auto &entry) { return entry.second->mem_desc == descriptor; });
    require(found != regions.end(), "a descriptor belongs to no open region of this domain");
    const Region &region = *found->second;
    require(region.enabled, "a descriptor was used before its region was bound and enabled");
    require(region.covers(start, length), "a buffer reaches outside its descriptor's region");
    require((region.access & access) != 0, "a region lacks the local access %#" PRIx64, access);
    region.pin->check(start, length);
    return region.pin;
}

uint64_t Domain::wire_key(uint64_t key) const
{
    require(key != FI_KEY_NOTAVAIL, "a key was read from a region that has none to give");
    if (!demands(FI_MR_RAW)) return key;
    const auto found = mapped_keys.find(key);
    require(found != mapped_keys.end(), "a key did not come from this domain's fi_mr_map_raw");
    return found->second;
}

// Relaxed, so that the check itself hides no race from a sanitizer.
DataCall::DataCall(Domain &domain) : domain_(domain)
{
    const int others = domain.data_callers.fetch_add(1, std::memory_order_relaxed);
    require(others == 0 || domain.info->domain_attr->threading != FI_THREAD_DOMAIN,
            "two threads are inside one domain under FI_THREAD_DOMAIN");
}

DataCall::~DataCall()
{
    domain_.data_callers.fetch_sub(1, std::memory_order_relaxed);
}

AddressVector::AddressVector(Domain &domain, fi_av_type type, void *context)
    : fid_av{make_fid<AddressVector>(context), nullptr}, Object("address vector"), domain_(domain),
      first_(type == FI_AV_TABLE ? 0 : 0xadd000000000)
{
    static fi_ops_av calls = [] {
        auto table = blank_table<fi_ops_av>();
        table.insert = [](fid_av *handle, const void *names, size_t count, fi_addr_t *results,
                          uint64_t /*flags*/, void * /*context*/) {
            auto &vector = object_of<AddressVector>(&handle->fid);
            return fallible(vector.domain_.profile.provider, "fi_av_insert",
                            [&] { return vector.insert(names, count, results); });
        };
        table.remove = [](fid_av *handle, fi_addr_t *peers, size_t count, uint64_t /*flags*/) {
            const Lock lock(state_lock());
            auto &vector = object_of<AddressVector>(&handle->fid);
            for (size_t i = 0; i < count; ++i) vector.labels_[vector.index_of(peers[i])] = no_label;
            return 0;
        };
        return table;
    }();
    ops = &calls;
    use(domain);
}

uint64_t AddressVector::label_at(fi_addr_t peer) const
{
    return labels_[index_of(peer)];
}

int AddressVector::insert(const void *names, size_t count, fi_addr_t *results)
{
    const size_t stride =
        domain_.profile.name_size != 0 ? domain_.profile.name_size : domain_.info->src_addrlen;
    int inserted = 0;
    for (size_t i = 0; i < count; ++i) {
        const std::string_view name(static_cast<const char *>(names) + i * stride, stride);
        const uint64_t label = label_of(domain_.profile, name);
        if (results != nullptr) results[i] = FI_ADDR_NOTAVAIL;
        if (label == no_label) continue;
        labels_.push_back(label);
        if (results != nullptr) results[i] = first_ + labels_.size() - 1;
        ++inserted;
    }
    counters().addresses += inserted;
    return inserted;
}

size_t AddressVector::index_of(fi_addr_t peer) const
{
    const size_t index = peer - first_;
    require(index < labels_.size() && labels_[index] != no_label,
            "the address %#" PRIx64 " is not in the address vector", peer);
    return index;
}

} // namespace fake
