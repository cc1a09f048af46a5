// An endpoint's registered memory and keys.
#include "ofi/endpoint.hpp"

#include "base/error.hpp"
#include "base/random.hpp"

#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <cstdio>
#include <cstring>
#include <utility>

namespace ofishim {
namespace {

constexpr size_t word = sizeof(uint64_t);

// Short keys collide, and then another is drawn.
constexpr int key_draws = 1000;

uint64_t random_key(size_t bytes)
{
    // Without the top bit, since all ones means "no key".
    const size_t bits = bytes == 0 || bytes >= word ? 63 : 8 * bytes;
    return random_token() & ((uint64_t{1} << bits) - 1);
}

} // namespace

Registration::Registration(Registration &&other) noexcept
{
    *this = std::move(other);
}

Registration &Registration::operator=(Registration &&other) noexcept
{
    if (this == &other) return *this;
    if (regions_ != nullptr) regions_->erase(region_);
    regions_ = std::exchange(other.regions_, nullptr);
    region_ = std::exchange(other.region_, {});
    descriptor_ = other.descriptor_;
    key_ = std::exchange(other.key_, {});
    return *this;
}

Registration::~Registration()
{
    if (regions_ != nullptr) regions_->erase(region_);
}

Registration Endpoint::register_memory(void *base, size_t length, Access access)
{
    Registration registration;
    const bool remote = access == Access::remote && (traits_.rma || traits_.atomics);
    if (length == 0 || (!remote && !traits_.registers_local)) return registration;

    uint64_t rights = FI_SEND | FI_WRITE;
    if (access != Access::source) rights |= FI_RECV | FI_READ;
    if (remote) rights |= FI_REMOTE_READ | FI_REMOTE_WRITE;
    std::array<char, 64> action{};
    (void)std::snprintf(action.data(), action.size(), "register %zu bytes", length);

    registration.region_ = regions_.emplace(regions_.end());
    registration.regions_ = &regions_;
    Owned<fid_mr> &region = *registration.region_;
    int code = -FI_ENOKEY;
    for (int draw = 0; code == -FI_ENOKEY && draw < key_draws; ++draw) {
        const uint64_t key =
            has_mode(FI_MR_PROV_KEY) ? 0 : random_key(info_->domain_attr->mr_key_size);
        code = open_into(region, [&](fid_mr **opened) {
            return fi_mr_reg(domain_.get(), base, length, rights, 0, key, 0, opened, nullptr);
        });
    }
    check_opened(code, action.data());
    if (has_mode(FI_MR_ENDPOINT)) {
        check_opened(fi_mr_bind(region.get(), &endpoint_->fid, 0), action.data());
        check_opened(fi_mr_enable(region.get()), action.data());
    }
    if (traits_.registers_local) registration.descriptor_ = fi_mr_desc(region.get());
    if (remote) registration.key_ = export_key(*region, base);
    return registration;
}

// Gives no key if a raw one is too long.
RemoteKey Endpoint::export_key(fid_mr &region, const void *base) const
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

MappedKey Endpoint::map_key(const RemoteKey &key)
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

void Endpoint::unmap_key(MappedKey key) noexcept
{
    if (has_mode(FI_MR_RAW)) (void)fi_mr_unmap_key(domain_.get(), key.key);
}

} // namespace ofishim
