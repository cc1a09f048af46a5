// What we know about each provider that fi_getinfo does not say, or says wrongly. Only
// quirks.cpp knows providers by name.
#pragma once

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace ofishim {

// Best first.
enum class Tier { hardware, tcp, other, last_resort, on_request };

// How to know that a write or a plain sum is visible at its target.
enum class Delivery {
    delivery_complete, // FI_DELIVERY_COMPLETE is honoured.
    read_back,   // A write completes at the target's NIC; a read of it that follows is ordered.
    unconfirmed, // Only replies prove anything: writes are not used, and sums fetch.
};

// How to sleep until a completion queue has work.
enum class Waiting {
    none,     // There is no descriptor, or sleeping on it would stall the provider.
    trywait,  // As the manual says.
    lossy,    // Likewise, but it can miss an event, so a timer runs too.
    wait_set, // fi_trywait does not clear the descriptor, but fi_wait on a wait set does.
};

// What keeps a registration alive after fi_close, so that a stale key would still write.
enum class KeyCache {
    none,
    bypassed_by_flag,    // libfabric's common cache, which has a flag for its own providers.
    disabled_by_control, // cxi's, which like its reuse of keys has a control on the domain.
};

struct EnvironmentDefault {
    const char *name;
    const char *value;
};

struct Quirks {
    std::string_view name; // As fi_getinfo gives it; empty for a provider that we do not know.
    Tier tier = Tier::other;
    Delivery delivery = Delivery::delivery_complete;
    Waiting waiting = Waiting::none;
    size_t batch_size = 8192;
    uint64_t order = 0; // Worth asking for: a provider need keep only the order that was asked.
    KeyCache key_cache = KeyCache::none;
    // A glob for its NICs, if it cannot do without a memory monitor.
    const char *monitored_nics = nullptr;
    std::span<const EnvironmentDefault> endpoint_defaults{}; // Read when an endpoint opens.
    const char *enosys_advice = nullptr; // If it refuses a domain with FI_ENOSYS.
    int stale_key_error = 0;             // Beside the codes that the manual names.
    bool software = false;               // The target's CPU carries out RMA.
    bool pins_pages = true;              // A registration is tied to the pages that it found.
    bool uses_verbs_device = false;      // So it needs our defaults for RDMA, and locked memory.
    bool pins_rxm_buffers = false; // Their number, like its queues' depth, grows with the job.
    bool over_tcp = false;
    bool connects = false;         // It keeps a socket or a queue pair for each peer.
    bool channels = false;         // Its core provider's connected endpoints are fit for use.
    bool fabric_is_nic = false;    // Its fabric's name differs between NICs that reach each other.
    bool direct = false;           // efa's second fabric, which has a protocol of its own.
    bool has_local_path = false;   // It uses /dev/shm, and has no descriptor, unless told not to.
    bool sizes_own_queue = false;  // Its default completion queue is far deeper than ours.
    bool domain_wakes_all = false; // Any queue's descriptor shows all of the domain's traffic.
    bool may_emulate_rma = false; // Its options say when. A bad key is then an event at the target.
    bool takes_dmabuf = false;    // Others refuse FI_MR_DMABUF, or take it for an empty region.
    bool stale_key_disconnects = false; // The connection does not survive a refused key.
    bool hoards_messages = false; // It keeps every message that no receive matches, from anyone.
    bool forgets_sockets = false; // It may never close one that hung up without a request.
    bool broken_atomics = false;
    bool crashes_closing_disabled = false; // fi_close after a failed fi_enable is a double free.
    bool crashes_closing_busy = false;     // fi_close faults if a message has half arrived.
    int host_peers = 0; // If not 0, it reaches only this many peers, all on this host.
    unsigned rank = 0;  // Its place in the table.
};

// What holds for a core provider under any layer.
struct CoreQuirks {
    std::string_view name;
    std::string_view socket_variables{}; // Their prefix, if it runs on the kernel's sockets.
    // The provider that it was forked from, whose name stands for it too in OFISHIM_PROVIDER.
    std::string_view fork_of{};
    bool fabric_spans_networks = false; // Ports that cannot reach each other share a fabric name.
};

Quirks quirks_of(const fi_info &info, uint32_t library_version) noexcept;
// The table's row alone, which is blank for a provider that we do not know.
Quirks listed_quirks(std::string_view provider) noexcept;
CoreQuirks core_quirks(std::string_view provider) noexcept;

// Whether ofi_rxm is its top layer, and whether that then leaves a tagged message's header to the
// core provider unless told not to.
bool is_over_rxm(std::string_view provider) noexcept;
bool has_dynamic_buffers(std::string_view provider, uint32_t library_version) noexcept;

// For a message that says where to find channels.
extern const char *const providers_with_channels;

// Whether this host has a NIC whose provider needs libfabric's memory monitor.
bool has_monitored_nic() noexcept;

// Every provider in the table, best first, and then those that we do not rank.
std::vector<std::string_view> known_providers();

// "tcp" of "tcp;ofi_rxm".
inline std::string_view core_of(std::string_view provider)
{
    return provider.substr(0, provider.find(';'));
}

inline std::string_view name_or_empty(const char *name)
{
    return name != nullptr ? name : "";
}

inline std::string_view provider_of(const fi_info &info)
{
    return name_or_empty(info.fabric_attr->prov_name);
}

} // namespace ofishim
