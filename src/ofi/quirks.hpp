// What we know about each provider that fi_getinfo does not say, or says wrongly.
#pragma once

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>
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
    int stale_key_error = 0;       // Beside the codes that the manual names.
    bool software = false;         // The target's CPU carries out RMA.
    bool pins_pages = true;        // A registration is tied to the pages that it found.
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

    [[nodiscard]] bool over_tcp() const noexcept { return tier == Tier::tcp || name == "sockets"; }
};

Quirks quirks_of(const fi_info &info, uint32_t library_version) noexcept;

// Whether this host has a NIC whose provider needs libfabric's memory monitor.
bool has_monitored_nic() noexcept;

// Every provider in the table, best first.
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
