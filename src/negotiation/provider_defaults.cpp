#include "negotiation/provider_defaults.hpp"

#include "base/mutex.hpp"
#include "loader/source.hpp"
#include "negotiation/provider_names.hpp"
#include "ofi/traits.hpp"

#include <algorithm>
#include <dlfcn.h>
#include <unistd.h>

namespace ofishim {
namespace {

constexpr const char *buffer_variable = "FI_OFI_RXM_BUFFER_SIZE";
constexpr const char *receives_variable = "FI_OFI_RXM_MSG_RX_SIZE";
constexpr const char *sharing_variable = "FI_OFI_RXM_USE_SRX";

// ofi_rxm's own defaults. It pins its buffers in chunks, each with a header.
constexpr size_t usual_buffer = 16384;
constexpr size_t receives_per_connection = 128;
constexpr size_t usual_shared_receives = 4096;
constexpr size_t chunk_buffers = 1024;
constexpr size_t buffer_header = 768;

// Half a chunk, which leaves room for the buffers that hold unexpected messages.
constexpr size_t shared_receives = 512;
constexpr size_t smallest_buffer = 1024;

Mutex started_mutex;

// The defaults with which each library was started.
std::map<const Library *, Variables> &started() REQUIRES(started_mutex)
{
    static auto &libraries =
        *new std::map<const Library *, Variables>; // Threads may outlive exit().
    return libraries;
}

size_t size_at_start(const Library &library, const char *name, size_t otherwise)
{
    if (const auto text = libfabric_variable(name)) return std::strtoul(text->c_str(), nullptr, 0);
    const Lock lock(started_mutex);
    const auto found = started().find(&library);
    return found != started().end() && found->second.contains(name)
               ? std::stoul(found->second.at(name))
               : otherwise;
}

PinNeed rxm_need(size_t buffer, size_t receives, size_t peers)
{
    constexpr uint64_t queues = uint64_t{1} << 20;
    constexpr uint64_t per_connection = uint64_t{64} << 10;
    const uint64_t chunk = chunk_buffers * (buffer + buffer_header);
    return {chunk + pinned_by_context(buffer) + queues,
            chunk * std::max<uint64_t>((receives + chunk_buffers - 1) / chunk_buffers, 1) +
                peers * per_connection};
}

// An MPI that has started, and has left libfabric unstarted, does not use it.
bool others_may_start(const Library &library)
{
    const auto initialized =
        reinterpret_cast<int (*)(int *)>(dlsym(RTLD_DEFAULT, "PMPI_Initialized"));
    if (initialized == nullptr) return library.source->borrowed;
    int started = 0;
    initialized(&started);
    return started == 0;
}

Variables choose_start_defaults(const Library &library, const Settings &settings, JobScale job)
{
    Variables defaults;
    if (!library.is_unstarted() || others_may_start(library)) return defaults;
    if (may_use_rdma(settings)) {
        const Lock lock(started_mutex);
        defaults = started()[&library] = start_defaults(job, settings.timeout);
    } else {
        // In microseconds. ofi_rxm accepts one connection in each, so at its default of 10 ms a
        // peer waits long behind strangers. Beside RDMA's latency, more system calls would show.
        defaults["FI_OFI_RXM_CM_PROGRESS_INTERVAL"] = "200";
    }
    // tcp zeroes 1,024 buffers of this size, 16 KiB by default, for messages that come before their
    // receive. Ours seldom do, and it allocates room for a longer one.
    if (library.version >= FI_VERSION(1, 19)) defaults["FI_TCP_MAX_RX_SIZE"] = "1024";
    return defaults;
}

} // namespace

bool may_use_rdma(const Settings &settings)
{
    return access("/dev/infiniband", F_OK) == 0 ||
           std::ranges::any_of(known_providers(), [&](std::string_view provider) {
               return listed_quirks(provider).uses_verbs_device &&
                      is_requested(settings.providers, provider);
           });
}

Variables start_defaults(JobScale job, Duration timeout)
{
    // Half of a low limit is left for windows, if the buffers can be made that small.
    size_t buffer = usual_buffer;
    for (; buffer > smallest_buffer; buffer /= 2) {
        const PinNeed need = rxm_need(buffer, shared_receives, job.peers);
        if (need.at_open + need.later <= job.lockable / 2) break;
    }
    // psm3 aborts the process when a first contact takes longer than this.
    const auto limit = std::chrono::ceil<std::chrono::seconds>(timeout).count();
    Variables defaults{
        // rxm's completion queue has 128 entries for each, and a device may refuse the default.
        {"FI_UNIVERSE_SIZE", std::to_string(std::clamp<size_t>(job.peers, 16, 1024))},
        {receives_variable, std::to_string(shared_receives)},
        {buffer_variable, std::to_string(buffer)},
        {"FI_PSM3_CONN_TIMEOUT",
         std::to_string(limit == 0 ? INT32_MAX : std::clamp<int64_t>(limit, 10, INT32_MAX))}};
    // The default monitor patches mmap and free, which disables the hooks of the MPI's UCX.
    if (!has_monitored_nic()) defaults["FI_MR_CACHE_MONITOR"] = "disabled";
    return defaults;
}

InfoList start_with_defaults(const Library &library, const Settings &settings, JobScale job)
{
    const ScopedVariables in_force([&] { return choose_start_defaults(library, settings, job); });
    return query_info(library, nullptr);
}

Variables endpoint_defaults(const Library &library, std::string_view provider, JobScale job)
{
    const Quirks quirks = listed_quirks(provider);
    Variables defaults;
    for (const auto &[name, value] : quirks.endpoint_defaults) defaults[name] = value;
    if (!quirks.pins_rxm_buffers) return defaults;
    // A shared receive queue pins the same for any number of peers.
    const size_t shared = size_at_start(library, receives_variable, usual_shared_receives);
    const size_t each = size_at_start(library, receives_variable, receives_per_connection);
    if (shared <= std::max(job.peers * each, chunk_buffers)) defaults[sharing_variable] = "1";
    return defaults;
}

size_t rxm_buffer_size(const Library &library)
{
    return size_at_start(library, buffer_variable, usual_buffer);
}

PinNeed pin_need(const Library &library, std::string_view provider, JobScale job)
{
    if (!listed_quirks(provider).pins_rxm_buffers) return {};
    const size_t receives =
        is_libfabric_switch_on(sharing_variable, false)
            ? size_at_start(library, receives_variable, usual_shared_receives)
            : size_at_start(library, receives_variable, receives_per_connection) * job.peers;
    return rxm_need(rxm_buffer_size(library), receives, job.peers);
}

} // namespace ofishim
