#include "shim/translation.hpp"

#include "base/c_enum.hpp"
#include "negotiation/query.hpp"
#include "shim/process_settings.hpp"

#include <algorithm>
#include <atomic>

namespace ofishim::shim {
namespace {

// By number, since each is deprecated or missing in some headers.
constexpr unsigned thread_fid = 2;
constexpr unsigned thread_endpoint = 5;
constexpr unsigned progress_control_unified = 3;

bool any_set(const void *attr, size_t from, size_t to)
{
    const auto *bytes = static_cast<const unsigned char *>(attr);
    return attr != nullptr && from < to &&
           std::any_of(bytes + from, bytes + to, [](unsigned char byte) { return byte != 0; });
}

void replace_rejected(fi_info &hints, uint32_t library_version, const Log &log) noexcept
{
    const auto note = [&](const char *change) { log(OFISHIM_LOG_INFO, "hints: %s", change); };
    fi_domain_attr *domain = hints.domain_attr;
    if (library_version >= FI_VERSION(2, 0)) {
        const unsigned threading = domain != nullptr ? number_in(domain->threading) : 0;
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
    if (library_version < FI_VERSION(1, 22) && domain != nullptr &&
        number_in(domain->control_progress) == progress_control_unified) {
        domain->control_progress = FI_PROGRESS_MANUAL;
        note("FI_PROGRESS_MANUAL stands in for FI_PROGRESS_CONTROL_UNIFIED");
    }
}

} // namespace

InfoList translated_hints(const Binding &binding, const fi_info &hints, const Log &log)
{
    InfoList copy = copy_hints(binding.calls, &hints);
    const AbiLayout &library = *binding.library;
    const AbiLayout &caller = *binding.caller;
    if (any_set(copy->domain_attr, library.domain_attr, caller.domain_attr) ||
        any_set(copy->ep_attr, library.ep_attr, caller.ep_attr))
        return nullptr;
    replace_rejected(*copy, binding.calls.version(), log);
    return copy;
}

uint32_t lowered_version(const ofishim_fi_table &calls, uint32_t wanted) noexcept
{
    const uint32_t own = calls.version();
    if (wanted <= own) return wanted;
    static std::atomic<bool> warned{false};
    if (!warned.exchange(true)) {
        process_log()(job_warning(),
                      "the program asks for libfabric's API %u.%u, but %s is %u.%u and will serve "
                      "it as that; OFISHIM_COMPAT=off refuses instead",
                      FI_MAJOR(wanted), FI_MINOR(wanted), calls.path, FI_MAJOR(own), FI_MINOR(own));
    }
    return own;
}

} // namespace ofishim::shim
