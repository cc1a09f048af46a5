// What each provider offers and demands, and the variables that choose among them.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <string>
#include <string_view>
#include <vector>

namespace fake {

// What becomes of an operation whose peer is gone.
enum class DeadPeer {
    error,  // It completes with an error.
    retry,  // Those in flight fail; new ones, like any first contact, get -FI_EAGAIN.
    silence // It never completes.
};

// What keeps a closed registration alive, so that its key still works.
enum class KeyCache {
    none,
    unless_flagged,   // By OFI_MR_NOCACHE.
    unless_controlled // By a control of cxi's on the domain.
};

struct Profile {
    std::string_view name{}; // In TEST_FAKE_PROVIDERS.
    std::string_view provider{};
    std::string_view fabric{};
    std::string_view domain{}; // Empty: the host's interfaces.
    fi_ep_type type = FI_EP_RDM;
    uint64_t caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
    uint64_t mode = 0;
    int mr_mode = 0;
    int optional_mr_mode = 0; // Demanded once the caller offers it.
    size_t key_size = 8;
    uint32_t address_format = FI_SOCKADDR_IN;
    size_t name_size = 0; // Of an opaque address; 0 for a socket address.
    uint64_t order = 0;
    size_t order_size = SIZE_MAX; // Longer reads and writes escape the generic order.
    size_t inject_size = 64;
    bool injects_writes = true;
    size_t iov_limit = 1;
    size_t max_message = size_t{1} << 20;
    size_t max_transfer = size_t{1} << 20;
    size_t eager_size = 16384; // A longer send completes only once a receive has matched it.
    size_t atomic_bytes = 0;   // 0: one element.
    size_t depth = 128;
    unsigned tag_bits = 64;
    DeadPeer dead_peer = DeadPeer::error;
    KeyCache key_cache = KeyCache::none;
    int bad_key_error = FI_EACCES;
    size_t most_completions = SIZE_MAX;
    bool bad_key_breaks = false;   // No later access on that connection is served.
    bool hardware = false;         // A NIC serves peers, whether or not the target polls.
    bool hardware_atomics = false; // Atomics too.
    bool pins_pages = true;
    bool wait_descriptor = true;
    bool has_local_path = false;  // With FI_LOCAL_COMM it has no wait descriptor.
    bool honours_delivery = true; // FI_DELIVERY_COMPLETE on a write.
    bool automatic_progress = false;
    bool order_on_request = false;
    bool query_atomic = true;
    bool split_atomics = false; // No endpoint has both RMA and atomics.
    bool limits_locked_memory = false;
    bool lacks_vni = false;
    bool needs_monitor = false;   // From 1.19, fi_domain fails with FI_MR_CACHE_MONITOR=disabled.
    bool tells_emulation = false; // It has efa's two options,
    bool emulates_reads = false;  // and with one of these, a bad key is an event at the target.
    bool emulates_writes = false;
    bool takes_dmabuf = false;
    bool ignores_dmabuf_flag = false; // It reads the dmabuf's description as an iovec.
    bool dmabuf_needs_api = false;
    bool refuses_devices = false; // Although it offers FI_HMEM.
};

// The providers of TEST_FAKE_PROVIDERS, changed by TEST_FAKE_OPTIONS.
std::vector<Profile> chosen_profiles();

// It is 1.18, unless an option needs a later one.
uint32_t library_version();

// The comma-separated words of an environment variable.
std::vector<std::string> listed_in(const char *variable);

// "verbs" of "verbs;ofi_rxm".
inline std::string_view core_name(std::string_view provider)
{
    return provider.substr(0, provider.find(';'));
}

} // namespace fake
