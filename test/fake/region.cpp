#include "fake/region.hpp"

#include "base/random.hpp"
#include "fake/domain.hpp"
#include "fake/endpoint.hpp"
#include "fake/hmem.hpp"

#include <cinttypes>
#include <sys/eventfd.h>

namespace fake {
namespace {

constexpr uint64_t writing_access = FI_RECV | FI_READ | FI_REMOTE_WRITE;

// Byte `index` of a raw key: the key itself, then bytes that depend on it and on the base.
uint8_t raw_key_byte(uint64_t key, uint64_t base, size_t index)
{
    const uint64_t word = index < sizeof key ? key : (key ^ base) * (index | 1);
    return static_cast<uint8_t>(word >> (index % sizeof key * 8));
}

uint64_t key_limit(const Domain &domain)
{
    const size_t bytes = domain.info->domain_attr->mr_key_size;
    return bytes >= sizeof(uint64_t) ? FI_KEY_NOTAVAIL : uint64_t{1} << (8 * bytes);
}

} // namespace

int Region::open(Domain &domain, fi_mr_attr attributes, uint64_t flags, fid_mr **result)
{
    require(attributes.iov_count == 1 && attributes.offset == 0,
            "a registration has one piece and no offset");
    require((flags & dmabuf_flag) == 0 || !domain.profile.ignores_dmabuf_flag,
            "this provider ignores FI_MR_DMABUF, and would register an empty region");
    require((flags & dmabuf_flag) == 0 || !domain.profile.dmabuf_needs_api ||
                domain.info->fabric_attr->api_version >= FI_VERSION(1, 20),
            "this provider refuses FI_MR_DMABUF with a warning, unless API 1.20 was requested");
    const iovec range = registered_range(domain, attributes, flags);
    attributes.mr_iov = &range;
    const auto [base, length] = range;
    const bool by_dmabuf = (flags & dmabuf_flag) != 0;
    if (attributes.iface == FI_HMEM_CUDA) {
        if (by_dmabuf && !domain.profile.takes_dmabuf) return -FI_EBADFLAGS;
        if (domain.profile.refuses_devices) return -FI_EFAULT;
        // verbs exports the memory itself, and leaks the descriptor.
        if (!by_dmabuf && domain.profile.takes_dmabuf &&
            core_name(domain.profile.provider) == "verbs")
            (void)eventfd(0, EFD_CLOEXEC);
        ++(by_dmabuf ? counters().dmabufs : counters().device_addresses);
    } else if (domain.profile.pins_pages) {
        if (length == 0) return -FI_EINVAL;
        if (!Pin::possible(base, length, (attributes.access & writing_access) != 0))
            return -FI_EFAULT;
    }
    if (!domain.can_lock(length)) return -FI_ENOMEM;

    uint64_t key = attributes.requested_key;
    if (domain.demands(FI_MR_PROV_KEY)) {
        const bool remote = (attributes.access & (FI_REMOTE_READ | FI_REMOTE_WRITE)) != 0;
        for (key = 0; domain.regions.contains(key);) ++key;
        if (!remote || key >= domain.optimized_keys()) {
            do key = ofishim::random_token() % key_limit(domain);
            while (domain.regions.contains(key));
        }
    }
    require(key < key_limit(domain), "the key %#" PRIx64 " is longer than mr_key_size", key);
    if (domain.regions.contains(key)) return -FI_ENOKEY;
    constexpr uint64_t no_cache = uint64_t{1} << 60;
    bool cached = domain.profile.key_cache == KeyCache::unless_flagged && (flags & no_cache) == 0;
    if (domain.profile.key_cache == KeyCache::unless_controlled)
        cached = !domain.counts_matches && domain.caches_keys && domain.demands(FI_MR_PROV_KEY);
    if (cached && (attributes.access & FI_REMOTE_WRITE) != 0) domain.cached_keys.insert(key);
    ++counters().registrations;
    *result = new Region(domain, attributes, key);
    return 0;
}

std::optional<uint64_t> Region::key_within(const struct fi_mr_map_raw &raw, size_t key_size)
{
    if (raw.key_size != key_size) return {};
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof key; ++i) key |= uint64_t{raw.raw_key[i]} << (8 * i);
    for (size_t i = 0; i < key_size; ++i) {
        if (raw.raw_key[i] != raw_key_byte(key, raw.base_addr, i)) return {};
    }
    return key;
}

Region::Region(Domain &owner, const fi_mr_attr &attributes, uint64_t chosen_key)
    : fid_mr{make_fid<Region>(attributes.context), nullptr, FI_KEY_NOTAVAIL}, Object("region"),
      domain(owner), profile(owner.profile),
      base(static_cast<std::byte *>(attributes.mr_iov->iov_base)),
      length(attributes.mr_iov->iov_len), access(attributes.access), true_key(chosen_key),
      on_device(attributes.iface == FI_HMEM_CUDA),
      pin(profile.pins_pages && !on_device ? std::make_shared<Pin>(base, length)
                                           : std::make_shared<Pin>())
{
    use(domain);
    domain.regions[true_key] = this;
    mem_desc = this;
    locked_bytes() += length;
    if (!domain.demands(FI_MR_ENDPOINT)) enable();
}

Region::~Region()
{
    // A bound region has to go before the endpoint whose closing would end its operations.
    require(endpoint != nullptr || pin.use_count() == 1,
            "a region was closed while an operation still used it");
    for (Endpoint *served : domain.endpoints) served->land_writes();
    pin->check(base, length);
    *pin = Pin();
    domain.regions.erase(true_key);
    locked_bytes() -= length;
}

int Region::bind(struct fid *other, uint64_t flags)
{
    require(domain.demands(FI_MR_ENDPOINT), "a region was bound without FI_MR_ENDPOINT");
    require(endpoint == nullptr && flags == 0, "a region is bound once, without flags");
    auto &bound = object_of<Endpoint>(other);
    require(&bound.domain == &domain, "a region was bound to another domain's endpoint");
    require(bound.is_enabled(), "a region was bound to an endpoint that is not enabled");
    use(bound);
    endpoint = &bound;
    return 0;
}

int Region::control(int command, void *argument)
{
    if (command == FI_ENABLE) {
        require(enabled || endpoint != nullptr, "a region was enabled before it was bound");
        enable();
        return 0;
    }
    if (command != FI_GET_RAW_MR || !domain.demands(FI_MR_RAW)) return -FI_ENOSYS;
    const auto &raw = *static_cast<struct fi_mr_raw_attr *>(argument);
    if (std::exchange(*raw.key_size, profile.key_size) < profile.key_size) return -FI_ETOOSMALL;
    *raw.base_addr = reinterpret_cast<uintptr_t>(base);
    for (size_t i = 0; i < profile.key_size; ++i)
        raw.raw_key[i] = raw_key_byte(true_key, *raw.base_addr, i);
    return 0;
}

bool Region::covers(const void *start, size_t bytes) const
{
    const size_t offset = reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(base);
    return offset <= length && bytes <= length - offset;
}

void Region::enable()
{
    enabled = true;
    if (!domain.demands(FI_MR_RAW)) key = true_key;
}

} // namespace fake
