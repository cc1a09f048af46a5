#include "ofi/quirks.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <glob.h>

namespace ofishim {
namespace {

constexpr size_t kib = 1024;
// The kernel's work goes by packets of up to 64 KiB, in whole segments. This fills two at any MTU.
constexpr size_t tcp_batch = 120 * kib;

constexpr Quirks over_tcp(std::string_view name, size_t batch_size)
{
    return {.name = name,
            .tier = Tier::tcp,
            .waiting = Waiting::trywait,
            .batch_size = batch_size,
            .software = true,
            .pins_pages = false,
            .over_tcp = true,
            .channels = true};
}

// Our own shared memory serves a host, and psm3's leaves files in /dev/shm. Over sockets it would
// also skip polls, and so answer late.
constexpr std::array psm3_defaults{EnvironmentDefault{"PSM3_DEVICES", "self,nic"},
                                   EnvironmentDefault{"PSM3_TCP_SKIPPOLL_COUNT", "0:0"}};

// Best first. A batch is the provider's eager size, above which a send takes a round trip more.
constexpr std::array table{
    Quirks{.name = "cxi",
           .tier = Tier::hardware,
           .waiting = Waiting::lossy,
           .batch_size = 16 * kib,
           .key_cache = KeyCache::disabled_by_control,
           .monitored_nics = "/sys/class/cxi",
           .enosys_advice =
               "; cxi needs a VNI, which Slurm gives a job on one node only with `srun "
               "--network=single_node_vni`, and which a container must inherit in "
               "SLINGSHOT_VNIS",
           .stale_key_error = EIO,
           .sizes_own_queue = true},
    Quirks{.name = "efa",
           .tier = Tier::hardware,
           .waiting = Waiting::trywait,
           .batch_size = 8 * kib,
           .fabric_is_nic = true,
           .has_local_path = true,
           .may_emulate_rma = true},
    Quirks{.name = "opx",
           .tier = Tier::hardware,
           .delivery = Delivery::unconfirmed,
           .batch_size = 8 * kib,
           .monitored_nics = "/sys/class/infiniband/hfi1_*",
           .software = true},
    // Waiting on psm2 or psm3 starts a thread that spins.
    Quirks{.name = "psm2", .tier = Tier::hardware, .batch_size = 16 * kib, .software = true},
    Quirks{.name = "verbs;ofi_rxm",
           .tier = Tier::hardware,
           .delivery = Delivery::read_back,
           .waiting = Waiting::trywait,
           .batch_size = 16 * kib,
           .order = FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW,
           .key_cache = KeyCache::bypassed_by_flag,
           .uses_verbs_device = true,
           .pins_rxm_buffers = true,
           .connects = true,
           .channels = true,
           .takes_dmabuf = true,
           .stale_key_disconnects = true},
    Quirks{.name = "psm3",
           .tier = Tier::hardware,
           .batch_size = 16 * kib,
           .endpoint_defaults = psm3_defaults,
           .software = true,
           .uses_verbs_device = true},
    Quirks{.name = "ucx", .tier = Tier::hardware, .delivery = Delivery::unconfirmed},
    // Intel MPI's own provider over UCX, which is taken to share that one's faults.
    Quirks{.name = "mlx", .tier = Tier::hardware, .delivery = Delivery::unconfirmed},
    Quirks{.name = "gni", .tier = Tier::hardware},
    over_tcp("tcp", tcp_batch),
    over_tcp("net", tcp_batch),
    over_tcp("tcp;ofi_rxm", 16 * kib),
    over_tcp("net;ofi_rxm", 16 * kib),
    Quirks{.name = "verbs;ofi_rxd", .delivery = Delivery::unconfirmed, .software = true},
    Quirks{.name = "sockets",
           .tier = Tier::last_resort,
           .batch_size = 64 * kib,
           .software = true,
           .pins_pages = false,
           .over_tcp = true},
    // It resends lost packets only while it is polled, so a thread must not sleep on its
    // descriptor.
    Quirks{.name = "udp;ofi_rxd",
           .tier = Tier::last_resort,
           .delivery = Delivery::unconfirmed,
           .software = true,
           .pins_pages = false},
    Quirks{.name = "shm",
           .tier = Tier::on_request,
           .batch_size = 4 * kib,
           .software = true,
           .pins_pages = false,
           .host_peers = 256},
    Quirks{.name = "sm2",
           .tier = Tier::on_request,
           .batch_size = 2 * kib,
           .software = true,
           .pins_pages = false,
           .host_peers = 256},
    Quirks{.name = "lnx", .tier = Tier::on_request},
};

constexpr std::array cores{
    CoreQuirks{.name = "tcp", .socket_variables = "FI_TCP_"},
    CoreQuirks{.name = "net", .socket_variables = "FI_NET_", .fork_of = "tcp"},
    CoreQuirks{.name = "udp", .socket_variables = "FI_UDP_"},
    CoreQuirks{.name = "sockets", .socket_variables = "FI_SOCKETS_"},
    // All ports with the default GID prefix have one fabric name, even RoCE's.
    CoreQuirks{.name = "verbs", .fabric_spans_networks = true},
};

// A setting that names one of these must also work on hosts that lack it.
constexpr std::array unranked{"bgq", "lpp", "psm", "usnic"};

} // namespace

const char *const providers_with_channels = "tcp or verbs";

Quirks listed_quirks(std::string_view provider) noexcept
{
    const auto *row = std::ranges::find(table, provider, &Quirks::name);
    return row != table.end() ? *row : Quirks{};
}

CoreQuirks core_quirks(std::string_view provider) noexcept
{
    const auto *row = std::ranges::find(cores, core_of(provider), &CoreQuirks::name);
    return row != cores.end() ? *row : CoreQuirks{};
}

bool is_over_rxm(std::string_view provider) noexcept
{
    return provider.ends_with(";ofi_rxm");
}

bool has_dynamic_buffers(std::string_view provider, uint32_t library_version) noexcept
{
    return provider == "tcp;ofi_rxm" && library_version < FI_VERSION(1, 18);
}

Quirks quirks_of(const fi_info &info, uint32_t library_version) noexcept
{
    const auto *row = std::ranges::find(table, provider_of(info), &Quirks::name);
    Quirks quirks = row != table.end() ? *row : Quirks{};
    if (row == table.end()) {
        // Another layering of a known core, such as plain "verbs", ranks with it.
        row = std::ranges::find(table, core_of(provider_of(info)),
                                [](const Quirks &each) { return core_of(each.name); });
        if (row != table.end()) quirks.tier = row->tier;
    }
    if (quirks.tier == Tier::tcp) quirks.over_tcp = true;
    if (quirks.over_tcp) quirks.connects = true;
    quirks.rank = static_cast<unsigned>(row - table.begin());

    if (quirks.name == "net" && library_version < FI_VERSION(1, 18)) {
        quirks.waiting = Waiting::wait_set;
    }
    // The manual does not promise it. In 1.16 a thread of net's own reads the sockets instead.
    quirks.domain_wakes_all = (quirks.name == "net" || quirks.name == "tcp") &&
                              library_version >= FI_VERSION(1, 17) &&
                              library_version <= FI_VERSION(2, 6);
    // Up to 1.22 at least, rxd crashes in the fetching atomic that follows a full-sized one.
    quirks.broken_atomics = quirks.name.ends_with(";ofi_rxd");
    // Before 2.5 shm frees a plain sum's buffer twice, which corrupts data. Given a stale key, its
    // atomics hang in 1.17 and report success in 2.6.
    if (quirks.name == "shm") quirks.broken_atomics = true;
    quirks.crashes_closing_disabled =
        is_over_rxm(quirks.name) && library_version >= FI_VERSION(2, 0);
    quirks.hoards_messages = quirks.over_tcp && is_over_rxm(quirks.name);
    quirks.forgets_sockets = quirks.tier == Tier::tcp && library_version >= FI_VERSION(1, 17) &&
                             library_version < FI_VERSION(2, 2);
    quirks.crashes_closing_busy =
        quirks.name == "tcp;ofi_rxm" && library_version < FI_VERSION(1, 18);
    // Without its hardware, psm3 offers itself over sockets.
    const std::string_view fabric = name_or_empty(info.fabric_attr->name);
    if (quirks.name == "psm3" && (fabric.starts_with("TCP") || fabric.starts_with("UDP"))) {
        quirks.tier = Tier::on_request;
    }
    quirks.direct = fabric == "efa-direct";
    if (quirks.direct) quirks.may_emulate_rma = false;
    if (library_version < FI_VERSION(1, 20)) quirks.takes_dmabuf = false;
    // Software providers drop the connection too, or do not check the key at all.
    if (quirks.software) quirks.stale_key_disconnects = true;
    return quirks;
}

bool has_monitored_nic() noexcept
{
    return std::ranges::any_of(table, [](const Quirks &row) {
        if (row.monitored_nics == nullptr) return false;
        glob_t found{};
        // NOLINTNEXTLINE(concurrency-mt-unsafe): only its expansion of ~ is unsafe.
        const bool present = glob(row.monitored_nics, GLOB_NOSORT, nullptr, &found) == 0;
        globfree(&found);
        return present;
    });
}

std::vector<std::string_view> known_providers()
{
    std::vector<std::string_view> names(table.size());
    std::ranges::transform(table, names.begin(), &Quirks::name);
    names.insert(names.end(), unranked.begin(), unranked.end());
    return names;
}

} // namespace ofishim
