#include "runtime/bootstrap.hpp"

#include "base/random.hpp"
#include "base/text.hpp"
#include "memory/system.hpp"
#include "transport/wire.hpp"

#include <netinet/in.h>
#include <unordered_map>

namespace ofishim {
namespace {

const char *disagreement(const Hello &one, const Hello &other)
{
    if (one.wire_version != other.wire_version) return "the release of ofishim";
    if (one.native_atomics != other.native_atomics) return "OFISHIM_ATOMICS or the option atomics";
    if (one.open_membership != other.open_membership) return "the option open_membership";
    if (one.rails != other.rails) return "OFISHIM_RAILS";
    return nullptr;
}

// A public address names the family where the provider may say only "some socket address".
uint32_t format_of(const Endpoint &endpoint)
{
    const uint32_t format = endpoint.info().addr_format;
    if (format != FI_SOCKADDR) return format;
    const auto family = load<sa_family_t>(endpoint.name().data());
    if (family == AF_INET) return FI_SOCKADDR_IN;
    return family == AF_INET6 ? uint32_t{FI_SOCKADDR_IN6} : format;
}

bool asks_for_provider(const Settings &settings)
{
    return !settings.library.empty() || settings.providers.asks() || settings.interfaces.asks() ||
           settings.rma == OFISHIM_NEED_NATIVE || settings.tagged == OFISHIM_NEED_NATIVE ||
           settings.native_atomics || settings.open_membership || !settings.shared_memory;
}

// How many peers a provider is sized for, beyond the group, if they can join.
constexpr size_t usual_outside_peers = 16;

// Rails begin beyond this many connections on one host. They cost a job on RDMA the NIC's own reads
// and writes, so there they wait until its queue pairs would no longer fit the NIC's cache or
// table.
constexpr uint64_t most_sockets = 256;
constexpr uint64_t most_queue_pairs = 32768;

constexpr unsigned random_job_bits = 20;

uint64_t new_job()
{
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return static_cast<uint64_t>(now / std::chrono::milliseconds(1)) << random_job_bits |
           random_token() >> (64 - random_job_bits);
}

std::string job_name(uint64_t job)
{
    constexpr uint64_t second = uint64_t{1000} << random_job_bits;
    const auto start = static_cast<time_t>(job / second);
    tm utc{};
    gmtime_r(&start, &utc);
    return format("%04d%02d%02dT%02d%02d%02dZ-%08x", utc.tm_year + 1900, utc.tm_mon + 1,
                  utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                  static_cast<unsigned>(job % second));
}

struct NameSizes {
    uint32_t name;
    uint32_t atomics_name;
};

} // namespace

Hello start_bootstrap(const Group &group, const Settings &settings, std::vector<Hello> &hellos)
{
    for (const std::string &warning : settings.warnings) {
        if (group.rank() == 0) Log{settings.log_level}(OFISHIM_LOG_WARN, "%s", warning.c_str());
    }
    hellos = group.room<Hello>();
    Hello hello{random_token(),
                host_identity(),
                may_use_rdma(settings) ? lockable_memory() : unlimited_pins,
                new_job(),
                wire::version,
                settings.native_atomics,
                settings.open_membership,
                settings.stats && settings.stats_path.empty(),
                static_cast<uint32_t>(network_stack_identity()),
                asks_for_provider(settings),
                settings.progress_thread,
                settings.rails,
                settings.shared_memory,
                {}};
    gethostname(hello.host_name.data(), hello.host_name.size() - 1);
    return hello;
}

JobLayout::JobLayout(const std::vector<Hello> &hellos, int rank) : job(job_name(hellos[0].job))
{
    const Hello &own = hellos[static_cast<size_t>(rank)];
    std::unordered_map<uint64_t, int> numbers;
    for (const Hello &hello : hellos) {
        const auto other = static_cast<int>(hosts.size());
        if (const char *subject = disagreement(hellos[0], hello)) {
            fail(OFISHIM_ERR_SETTING,
                 "ranks 0 and %d differ in %s, which must be the same on all; "
                 "check that the launcher passes it to every host",
                 other, subject);
        }
        hosts.push_back(
            numbers.try_emplace(hello.host, static_cast<int>(numbers.size())).first->second);
        if (host_names.size() < numbers.size()) host_names.emplace_back(hello.host_name.data());
        if (hello.host == own.host && other != rank) ++neighbour_count;
        if (hello.host == own.host && other < rank) ++placement.host_rank;
        if (hello.host == own.host && hello.shared_memory && founder < 0) founder = other;
        if (hello.stack == own.stack && other < rank) placement.first_on_stack = false;
        needs_provider = needs_provider || hello.asks_for_provider || hello.host != own.host;
        placement.scale.lockable = std::min(placement.scale.lockable, hello.lockable);
        all_have_threads = all_have_threads && hello.progress_thread;
        wants_summary = wants_summary || hello.wants_summary;
    }
    host_count = static_cast<int>(numbers.size());
    placement.host = hosts[static_cast<size_t>(rank)];
    placement.one_host = host_count == 1;
    placement.lockable = own.lockable;
    placement.scale.peers = hellos.size() + (own.open_membership ? usual_outside_peers : 0);

    // A rail must answer while it computes, and know every rank from the start.
    if (host_count == 1 || !all_have_threads || own.native_atomics || own.open_membership) return;
    rails = own.rails;
    rail_map.emplace(hosts, rank);
    if (!wants_rails(true, false)) rail_map.reset();
}

bool JobLayout::wants_rails(bool connects, bool rdma) const noexcept
{
    if (rails == Use::off || !rail_map || rail_map->direct_connections() == 0) return false;
    return rails == Use::on ||
           (connects && rail_map->direct_connections() > (rdma ? most_queue_pairs : most_sockets));
}

std::vector<Address> exchange_addresses(const Group &group, const Agreement &agreement,
                                        const std::vector<Hello> &hellos)
{
    const auto name = agreement.endpoint->name();
    const auto atomics_name = agreement.atomics_endpoint ? agreement.atomics_endpoint->name()
                                                         : std::span<const std::byte>();
    std::vector<NameSizes> sizes;
    group.together([&] { sizes = group.room<NameSizes>(); });
    group.gather(
        NameSizes{static_cast<uint32_t>(name.size()), static_cast<uint32_t>(atomics_name.size())},
        sizes);
    size_t slot_bytes = 0;
    for (const NameSizes &size : sizes)
        slot_bytes = std::max(slot_bytes, size_t{size.name} + size.atomics_name);

    std::vector<std::byte> mine;
    std::vector<std::byte> names;
    std::vector<Address> addresses;
    group.together([&] {
        names.resize(slot_bytes * sizes.size());
        mine.resize(slot_bytes);
        addresses.reserve(sizes.size());
        for (size_t rank = 0; rank < sizes.size(); ++rank) {
            addresses.push_back({format_of(*agreement.endpoint), hellos[rank].token,
                                 std::vector<std::byte>(sizes[rank].name),
                                 std::vector<std::byte>(sizes[rank].atomics_name)});
        }
    });
    std::ranges::copy(atomics_name, std::ranges::copy(name, mine.begin()).out);
    group.gather_bytes(mine.data(), names.data(), slot_bytes);
    for (size_t rank = 0; rank < addresses.size(); ++rank) {
        const std::byte *slot = &names[rank * slot_bytes];
        std::copy_n(slot, sizes[rank].name, addresses[rank].name.begin());
        std::copy_n(slot + sizes[rank].name, sizes[rank].atomics_name,
                    addresses[rank].atomics_name.begin());
    }
    return addresses;
}

std::vector<Address> unreachable_addresses(const std::vector<Hello> &hellos)
{
    const sockaddr_in nowhere{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    const auto name = std::as_bytes(std::span(&nowhere, 1));
    std::vector<Address> addresses;
    addresses.reserve(hellos.size());
    for (const Hello &hello : hellos)
        addresses.push_back({FI_SOCKADDR_IN, hello.token, {name.begin(), name.end()}, {}});
    return addresses;
}

} // namespace ofishim
