#include "dropin/libfabric/translation.hpp"

#include <algorithm>
#include <cstring>

namespace ofishim::drop_in {
namespace {

// By number, since each is deprecated or missing in some headers.
constexpr int thread_fid = 2;
constexpr int thread_endpoint = 5;
constexpr int progress_control_unified = 3;

template <class Enum> int number_of(const Enum &value)
{
    int number = 0;
    std::memcpy(&number, &value, sizeof number);
    return number;
}

bool any_set(const void *attr, size_t from, size_t to)
{
    const auto *bytes = static_cast<const unsigned char *>(attr);
    return attr != nullptr && from < to &&
           std::any_of(bytes + from, bytes + to, [](unsigned char byte) { return byte != 0; });
}

} // namespace

void translate_hints(const RealLibrary &real, fi_info &hints) noexcept
{
    const auto note = [&](const char *change) { real.log(OFISHIM_LOG_INFO, "hints: %s", change); };
    fi_domain_attr *domain = hints.domain_attr;
    if (real.version >= FI_VERSION(2, 0)) {
        const int threading = domain != nullptr ? number_of(domain->threading) : 0;
        if (threading == thread_fid || threading == thread_endpoint) {
            domain->threading = FI_THREAD_SAFE;
            note("FI_THREAD_SAFE stands in for a threading model that libfabric 2 rejects");
        }
        if (hints.rx_attr != nullptr && hints.rx_attr->total_buffered_recv != 0) {
            hints.rx_attr->total_buffered_recv = 0;
            if (domain != nullptr) domain->resource_mgmt = FI_RM_ENABLED;
            note("FI_RM_ENABLED stands in for total_buffered_recv, which libfabric 2 rejects");
        }
    }
    // It is a promise by the caller, which an older library has no use for.
    if (real.version < FI_VERSION(1, 22) && domain != nullptr &&
        number_of(domain->control_progress) == progress_control_unified) {
        domain->control_progress = FI_PROGRESS_MANUAL;
        note("FI_PROGRESS_MANUAL stands in for FI_PROGRESS_CONTROL_UNIFIED");
    }
}

bool sets_unknown_members(const fi_info &hints, const AbiLayout &library,
                          const AbiLayout &caller) noexcept
{
    return any_set(hints.domain_attr, library.domain_attr, caller.domain_attr) ||
           any_set(hints.ep_attr, library.ep_attr, caller.ep_attr);
}

} // namespace ofishim::drop_in
