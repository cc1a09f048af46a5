#include "fake/profile.hpp"

#include "fake/contract.hpp"

#include <algorithm>
#include <cstdlib>

namespace fake {
namespace {

// By number, since the oldest headers lack some of the names.
enum : uint32_t {
    efa_address = 12,
    psm3_address = 13,
    opx_address = 14,
    cxi_address = 15,
    ucx_address = 16
};

constexpr int basic_registration = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
constexpr int legacy_scalable = 2;
constexpr uint64_t atomic_order =
    FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
constexpr uint64_t stream_order = FI_ORDER_SAS | FI_ORDER_RAS | FI_ORDER_WAS | FI_ORDER_RMA_RAR |
                                  FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW;

constexpr std::array profiles{
    Profile{.name = "cxi",
            .provider = "cxi",
            .fabric = "cxi",
            .domain = "cxi0",
            .mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED,
            .optional_mr_mode = FI_MR_PROV_KEY,
            .key_size = 4,
            .address_format = cxi_address,
            .name_size = 8,
            .order =
                FI_ORDER_SAS | FI_ORDER_WAW | FI_ORDER_RMA_RAR | FI_ORDER_RMA_WAW | atomic_order,
            .inject_size = 192,
            .tag_bits = 48,
            .key_cache = KeyCache::unless_controlled,
            .bad_key_error = FI_EIO,
            .hardware = true,
            .hardware_atomics = true,
            .ignores_dmabuf_flag = true},
    Profile{.name = "efa",
            .provider = "efa",
            .fabric = "efa",
            .domain = "rdmap0s6-rdm",
            .mr_mode = basic_registration,
            .optional_mr_mode = FI_MR_LOCAL,
            .key_size = 4,
            .address_format = efa_address,
            .name_size = 32,
            .order = FI_ORDER_SAS | atomic_order,
            .inject_size = 4096,
            .iov_limit = 4,
            .eager_size = 65536,
            .atomic_bytes = 8192,
            .has_local_path = true,
            .order_on_request = true,
            .tells_emulation = true,
            .dmabuf_needs_api = true},
    Profile{.name = "efa-direct",
            .provider = "efa",
            .fabric = "efa-direct",
            .domain = "rdmap0s6-rdm",
            .caps = FI_MSG | FI_RMA,
            .mode = FI_CONTEXT2,
            .mr_mode = basic_registration | FI_MR_LOCAL,
            .key_size = 4,
            .address_format = efa_address,
            .name_size = 32,
            .inject_size = 32,
            .injects_writes = false,
            .iov_limit = 2,
            .max_message = 8928,
            .eager_size = 0,
            .hardware = true,
            .automatic_progress = true},
    Profile{.name = "verbs",
            .provider = "verbs;ofi_rxm",
            .fabric = "IB-0xfe80000000000000",
            .domain = "mlx5_0",
            .mr_mode = basic_registration,
            .optional_mr_mode = FI_MR_LOCAL,
            .key_size = 4,
            .order = stream_order | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAW,
            .inject_size = 192,
            .iov_limit = 4,
            .atomic_bytes = 16288,
            .dead_peer = DeadPeer::retry,
            .key_cache = KeyCache::unless_flagged,
            .bad_key_breaks = true,
            .hardware = true,
            .honours_delivery = false,
            .order_on_request = true},
    Profile{.name = "verbs",
            .provider = "verbs",
            .fabric = "IB-0xfe80000000000000",
            .domain = "mlx5_0",
            .type = FI_EP_MSG,
            .caps = FI_MSG,
            .mode = FI_RX_CQ_DATA,
            .mr_mode = basic_registration | FI_MR_LOCAL,
            .key_size = 4,
            .order = FI_ORDER_SAS,
            .inject_size = 192,
            .iov_limit = 4,
            .eager_size = 0,
            .depth = 384,
            .most_completions = 32767,
            .hardware = true,
            .automatic_progress = true},
    Profile{.name = "opx",
            .provider = "opx",
            .fabric = "OPX-100",
            .domain = "hfi1_0",
            .mode = FI_ASYNC_IOV | FI_CONTEXT2,
            .mr_mode = legacy_scalable,
            .key_size = 2,
            .address_format = opx_address,
            .name_size = 40,
            .order = atomic_order,
            .inject_size = 16,
            .atomic_bytes = 8192,
            .dead_peer = DeadPeer::silence,
            .pins_pages = false,
            .wait_descriptor = false,
            .query_atomic = false,
            .needs_monitor = true},
    Profile{.name = "psm3",
            .provider = "psm3",
            .fabric = "RoCE-192.0.2.0/24",
            .domain = "irdma0",
            .mode = FI_CONTEXT,
            .address_format = psm3_address,
            .name_size = 32,
            .order = FI_ORDER_SAS | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW,
            .order_size = 4096,
            .atomic_bytes = 512,
            .tag_bits = 60,
            .pins_pages = false,
            .ignores_dmabuf_flag = true},
    Profile{.name = "ucx",
            .provider = "ucx",
            .fabric = "ucx",
            .domain = "ucx",
            .caps = FI_MSG | FI_TAGGED | FI_RMA,
            .mr_mode = basic_registration | FI_MR_RAW,
            .key_size = 64,
            .address_format = ucx_address,
            .name_size = 1024,
            .order = FI_ORDER_SAS,
            .inject_size = 1024,
            .wait_descriptor = false,
            .honours_delivery = false},
    Profile{.name = "tcp",
            .provider = "tcp",
            .fabric = "ip",
            .caps = FI_MSG | FI_TAGGED | FI_RMA,
            .order = stream_order | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAW | FI_ORDER_SAW,
            .inject_size = 128,
            .iov_limit = 4,
            .max_message = size_t{1} << 26,
            .max_transfer = size_t{1} << 26,
            .eager_size = SIZE_MAX,
            .dead_peer = DeadPeer::retry,
            .pins_pages = false,
            .automatic_progress = true},
};

void apply(const std::string &option, Profile &profile)
{
    if (option == "split-atomics") {
        profile.split_atomics = true;
    } else if (option == "no-rma") {
        profile.caps &= ~(FI_RMA | FI_ATOMIC);
    } else if (option == "no-atomics") {
        profile.caps &= ~FI_ATOMIC;
    } else if (option == "wide-atomics") {
        profile.atomic_bytes = 8192;
    } else if (option == "shallow") {
        profile.depth = 16;
    } else if (option == "no-optional-modes") {
        profile.optional_mr_mode = 0;
    } else if (option == "raw-keys") {
        profile.mr_mode |= basic_registration | FI_MR_RAW;
        profile.key_size = 24;
    } else if (option == "memlock") {
        profile.limits_locked_memory = profile.pins_pages;
    } else if (option == "hmem") {
        profile.caps |= FI_HMEM;
    } else if (option == "dmabuf") {
        profile.takes_dmabuf = true;
    } else if (option == "emulated-reads") {
        profile.emulates_reads = profile.tells_emulation;
    } else if (option == "emulated-writes") {
        profile.emulates_writes = profile.tells_emulation;
    } else if (option == "no-peer-memory") {
        profile.refuses_devices = true;
    } else if (option == "1.20") {
        return;
    } else if (option == "no-vni") {
        profile.lacks_vni = profile.provider == "cxi";
    } else {
        broken("TEST_FAKE_OPTIONS has the unknown word '%s'", option.c_str());
    }
}

} // namespace

std::vector<std::string> listed_in(const char *variable)
{
    const char *value = std::getenv(variable);
    std::vector<std::string> words;
    for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
        const size_t length = std::min(rest.find(','), rest.size());
        if (length > 0) words.emplace_back(rest.substr(0, length));
        rest.remove_prefix(std::min(length + 1, rest.size()));
    }
    return words;
}

uint32_t library_version()
{
    return std::ranges::count(listed_in("TEST_FAKE_OPTIONS"), "1.20") != 0 ? FI_VERSION(1, 20)
                                                                           : FI_VERSION(1, 18);
}

std::vector<Profile> chosen_profiles()
{
    std::vector<std::string> names = listed_in("TEST_FAKE_PROVIDERS");
    if (names.empty()) names.emplace_back("cxi");
    std::vector<Profile> chosen;
    for (const std::string &name : names) {
        const size_t before = chosen.size();
        for (const Profile &profile : profiles) {
            if (profile.name == core_name(name)) chosen.push_back(profile);
        }
        require(chosen.size() > before, "TEST_FAKE_PROVIDERS has the unknown name '%s'",
                name.c_str());
    }
    for (const std::string &option : listed_in("TEST_FAKE_OPTIONS")) {
        for (Profile &profile : chosen) apply(option, profile);
    }
    return chosen;
}

} // namespace fake
