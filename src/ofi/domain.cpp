#include "ofi/domain.hpp"

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "ofi/signals_blocked.hpp"

#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ofishim {
namespace {

constexpr size_t word = sizeof(uint64_t);

// Short keys collide, and then another is tried.
constexpr int key_attempts = 1000;

// OFI_MR_NOCACHE, which libfabric's utility providers pass to verbs.
constexpr uint64_t uncached = uint64_t{1} << 60;

// FI_MR_DMABUF and struct fi_mr_dmabuf, which headers before 1.20 lack.
constexpr uint64_t by_dmabuf = uint64_t{1} << 40;
struct Dmabuf {
    int descriptor;
    uint64_t offset;
    size_t length;
    uint64_t start;
};

// FI_OPT_CXI_SET_OPTIMIZED_MRS and FI_OPT_CXI_SET_PROV_KEY_CACHE, of fi_cxi_ext.h.
constexpr int cxi_optimized_regions = -(0xccc << 16) + 5;
constexpr int cxi_key_cache = -(0xccc << 16) + 7;

uint64_t random_key(size_t bytes)
{
    // Without the top bit, since all ones means "no key".
    const size_t bits = bytes == 0 || bytes >= word ? 63 : 8 * bytes;
    return random_token() & ((uint64_t{1} << bits) - 1);
}

// With the modes from before libfabric 1.5 translated into today's bits.
int mr_mode_of(const fi_info &info)
{
    constexpr int basic = 1;
    constexpr int scalable = 2;
    constexpr uint64_t local_mr = uint64_t{1} << 55; // FI_LOCAL_MR, which 2.x deprecates.
    int mode = info.domain_attr->mr_mode;
    if ((mode & basic) != 0) mode |= FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    if ((info.mode & local_mr) != 0) mode |= FI_MR_LOCAL;
    return mode & ~(basic | scalable);
}

// The kernel gives out the lowest free number, and a provider takes several at once.
bool descriptors_run_short()
{
    constexpr rlim_t margin = 8;
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
    const int lowest_free = open("/", O_PATH | O_CLOEXEC);
    if (lowest_free < 0) return errno == EMFILE;
    close(lowest_free);
    return static_cast<rlim_t>(lowest_free) + margin >= limit.rlim_cur;
}

} // namespace

Domain::Domain(const Library &library, const fi_info &offer)
    : library_(library), info_(copy_info(library, &offer)),
      quirks_(quirks_of(offer, library.version)), mr_mode_(mr_mode_of(offer))
{
    const SignalsBlocked blocked;
    const auto open_fabric = [&](fid_fabric **fabric) {
        return library_.calls->fabric(info_->fabric_attr, fabric, nullptr);
    };
    check_created(open_into(fabric_, open_fabric), "open the fabric");
    const int code = open_into(domain_, [&](fid_domain **domain) {
        return fi_domain(fabric_.get(), info_.get(), domain, nullptr);
    });
    if (code == -FI_ENOSYS && quirks_.enosys_advice != nullptr)
        fail_provider(library_, code, "open the domain", quirks_.enosys_advice);
    if (code == -FI_ENOMEM && quirks_.monitored_nics != nullptr &&
        // NOLINTNEXTLINE(concurrency-mt-unsafe)
        name_or_empty(std::getenv("FI_MR_CACHE_MONITOR")) == "disabled") {
        fail(OFISHIM_ERR_PROVIDER, "cannot open the domain with FI_MR_CACHE_MONITOR=disabled");
    }
    check_created(code, "open the domain");
    if (quirks_.key_cache != KeyCache::disabled_by_control || !has_mode(FI_MR_PROV_KEY)) return;
    // An optimized region's key is an index, which the next registration reuses. The manual also
    // suggests match events, but those only speed up closing, and abort a target that polls late.
    for (const int control : {cxi_optimized_regions, cxi_key_cache}) {
        bool enabled = false;
        check(library_, fi_control(&domain_->fid, control, &enabled), "make closed keys invalid");
    }
}

// Queues and registrations on RDMA hardware count against the limit on locked memory.
void Domain::check_created(int code, const char *action) const
{
    if (code >= 0) return;
    // Providers report this as any error they like.
    if (descriptors_run_short()) {
        fail_provider(library_, code, action, "; too many open files: raise `ulimit -n`");
    }
    rlimit limit{};
    const bool limited = quirks_.pins_pages && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
                         limit.rlim_cur != RLIM_INFINITY &&
                         (code == -FI_ENOMEM || code == -FI_EPERM || code == -FI_EAGAIN);
    fail_provider(library_, code, action,
                  limited ? format("; locked memory is limited to %llu KiB, so raise `ulimit -l`",
                                   static_cast<unsigned long long>(limit.rlim_cur / 1024))
                          : "");
}

Registration Domain::register_memory(void *base, size_t length, Access access, fid_ep &endpoint,
                                     const DeviceRange *device)
{
    Registration registration;
    const bool remote = access == Access::remote || access == Access::remote_read;
    const bool described = registers_local() || device != nullptr;
    if (length == 0 || (!remote && !described)) return registration;

    uint64_t rights = FI_SEND | FI_WRITE;
    if (access == Access::local || access == Access::remote) rights |= FI_RECV | FI_READ;
    if (remote) rights |= FI_REMOTE_READ;
    if (access == Access::remote) rights |= FI_REMOTE_WRITE;
    std::array<char, 64> action{};
    (void)std::snprintf(action.data(), action.size(), "register %zu bytes", length);

    registration.regions_ = {&regions_, {regions_.emplace(regions_.end())}};
    Owned<fid_mr> &region = regions_.back();
    const uint64_t flags = remote && quirks_.key_cache == KeyCache::bypassed_by_flag ? uncached : 0;
    int code = -FI_ENOKEY;
    for (int attempt = 0; code == -FI_ENOKEY && attempt < key_attempts; ++attempt) {
        const uint64_t key =
            has_mode(FI_MR_PROV_KEY) ? 0 : random_key(info_->domain_attr->mr_key_size);
        code = open_into(region, [&](fid_mr **opened) {
            if (device == nullptr)
                return fi_mr_reg(domain_.get(), base, length, rights, 0, key, flags, opened,
                                 nullptr);
            const iovec piece{base, length};
            fi_mr_attr attributes{};
            attributes.mr_iov = &piece;
            attributes.access = rights;
            attributes.requested_key = key;
            return register_on_device(attributes, *device, flags, opened);
        });
    }
    check_created(code, action.data());
    if (has_mode(FI_MR_ENDPOINT)) {
        check_created(fi_mr_bind(region.get(), &endpoint.fid, 0), action.data());
        check_created(fi_mr_enable(region.get()), action.data());
    }
    if (described) registration.descriptor_ = fi_mr_desc(region.get());
    if (remote) registration.key_ = export_key(*region, base);
    return registration;
}

int Domain::register_on_device(fi_mr_attr attributes, const DeviceRange &device, uint64_t flags,
                               fid_mr **region) const
{
    Padded<fi_mr_attr> padded{attributes};
    padded.value.iov_count = 1;
    padded.value.iface = FI_HMEM_CUDA;
    padded.value.device.cuda = device.ordinal;
    const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    const auto address = reinterpret_cast<uint64_t>(attributes.mr_iov->iov_base);
    const size_t length = attributes.mr_iov->iov_len;
    const uint64_t offset = address % page;
    // Given an address, verbs exports a dmabuf itself, and never closes its descriptor.
    const Descriptor pages = quirks_.takes_dmabuf
                                 ? device.driver.export_dmabuf(
                                       address - offset, (offset + length + page - 1) / page * page)
                                 : Descriptor();
    if (pages.get() >= 0) {
        const Dmabuf dmabuf{pages.get(), offset, length, address - offset};
        Padded<fi_mr_attr> exported = padded;
        exported.value.mr_iov = reinterpret_cast<const iovec *>(&dmabuf); // A union, since 1.20.
        // A NIC that refuses it may still take the address.
        if (fi_mr_regattr(domain_.get(), &exported.value, flags | by_dmabuf, region) == 0) return 0;
    }
    return fi_mr_regattr(domain_.get(), &padded.value, flags, region);
}

// Gives no key if a raw one is too long.
RemoteKey Domain::export_key(fid_mr &region, const void *base) const
{
    RemoteKey key;
    key.bias = has_mode(FI_MR_VIRT_ADDR) ? 0 : reinterpret_cast<uintptr_t>(base);
    uint64_t first = 0;
    size_t raw_length = 0;
    if (has_mode(FI_MR_RAW)) {
        raw_length = key.bytes.size() - word;
        auto *raw = reinterpret_cast<uint8_t *>(&key.bytes[word]);
        const int code = fi_mr_raw_attr(&region, &first, raw, &raw_length, 0);
        if (code == -FI_ETOOSMALL) return {};
        check(library_, code, "get a region's raw key");
    } else {
        first = fi_mr_key(&region);
        if (first == FI_KEY_NOTAVAIL) fail_provider(library_, FI_ENOKEY, "get a region's key");
    }
    std::memcpy(key.bytes.data(), &first, word);
    key.length = static_cast<uint32_t>(word + raw_length);
    return key;
}

MappedKey Domain::map_key(const RemoteKey &key)
{
    const bool raw = has_mode(FI_MR_RAW);
    if (raw ? key.length <= word || key.length > key.bytes.size() : key.length != word) {
        fail(OFISHIM_ERR_ARGUMENT, "a key of %u bytes is not one of the provider %s", key.length,
             info_->fabric_attr->prov_name);
    }
    MappedKey mapped{.bias = key.bias};
    std::memcpy(&mapped.key, key.bytes.data(), word);
    if (raw) {
        auto bytes = key.bytes;
        const uint64_t base = mapped.key;
        check(library_,
              fi_mr_map_raw(domain_.get(), base, reinterpret_cast<uint8_t *>(&bytes[word]),
                            key.length - word, &mapped.key, 0),
              "map a peer's key");
    }
    return mapped;
}

void Domain::unmap_key(MappedKey key) noexcept
{
    if (has_mode(FI_MR_RAW)) (void)fi_mr_unmap_key(domain_.get(), key.key);
}

void Domain::close_bound_regions() noexcept
{
    if (!has_mode(FI_MR_ENDPOINT)) return;
    for (Owned<fid_mr> &region : regions_) region.reset();
}

} // namespace ofishim
