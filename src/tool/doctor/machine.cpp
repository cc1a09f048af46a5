#include "tool/doctor/checks.hpp"

#include "base/mutex.hpp"
#include "tool/installation.hpp"
#include "tool/preload.hpp"
#include "tool/survey.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <fstream>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ofishim::tool {
namespace {

// Turns what the library logs into findings, while it lives.
class Warnings {
public:
    Warnings() { ofishim_set_log_hook(keep, this); }
    ~Warnings() { ofishim_set_log_hook(nullptr, nullptr); }

    Findings take()
    {
        const Lock lock(mutex_);
        return std::move(findings_);
    }

private:
    static void keep(void *user, ofishim_log_level level, const char *message)
    {
        auto &self = *static_cast<Warnings *>(user);
        const Lock lock(self.mutex_);
        if (level <= OFISHIM_LOG_WARN) self.findings_.push_back({Verdict::warning, message});
    }

    Mutex mutex_;
    Findings findings_ GUARDED_BY(mutex_);
};

void check_installation(Findings &findings)
{
    const Words dropins = installed_dropins();
    findings.push_back({Verdict::fine, std::string("ofishim ") + ofishim_version() + " in " +
                                           library_folder() +
                                           "\ndrop-ins: " + join(dropins, ", ")});
    if (any_armci_dropin().empty())
        findings.push_back(
            {Verdict::warning, "there is no Global Arrays drop-in", rebuild_with_mpi_cure});
}

void check_settings(Host &host)
{
    Words listed;
    for (char **entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (!text.starts_with("OFISHIM_") && !text.starts_with("COMEX_OFI_") &&
            !text.starts_with("FI_"))
            continue;
        const std::string name(text.substr(0, text.find('=')));
        host.settings[name] = environment(name.c_str());
        listed.push_back(shell_quote(*entry));
    }
    if (!listed.empty()) host.machine.push_back({Verdict::fine, "settings: " + join(listed, " ")});
}

void report_devices(const Survey &survey, Findings &findings)
{
    const std::vector<Device> &devices = survey.devices();
    if (devices.empty())
        findings.push_back({Verdict::fine, "devices: none, which matters only for data on a GPU: " +
                                               survey.device_obstacle()});
    for (size_t number = 0; number < devices.size(); ++number)
        findings.push_back(
            {Verdict::fine, "device " + std::to_string(number) + ": " + devices[number].text()});
}

void report_survey(const Survey &survey, Findings &findings, Facts &facts)
{
    const ofishim_info &info = survey.info();
    facts["libfabric"] = survey.library_text();
    facts["provider"] = info.provider;
    if (std::string mtu;
        std::ifstream(std::string("/sys/class/net/") + info.domain + "/mtu") >> mtu)
        facts["MTU"] = mtu;
    findings.push_back({Verdict::fine, "libfabric " + survey.library_text()});
    Words capabilities;
    for (const auto &[name, support] : survey.capabilities())
        capabilities.push_back(std::string(name) + " " + support);
    Words providers;
    for (const ofishim_candidate &candidate : survey.candidates())
        if (std::find(providers.begin(), providers.end(), candidate.provider) == providers.end())
            providers.emplace_back(candidate.provider);
    findings.push_back({Verdict::fine, std::string("provider ") + info.provider + " on " +
                                           info.domain + ": " + join(capabilities, ", ") +
                                           "\nchosen from " + join(providers, ", ") +
                                           " (`ofishim info` says why)"});
}

const char *cure_for(ofishim_status status)
{
    switch (status) {
    case OFISHIM_ERR_SETTING:
        return "correct that variable, or unset it; see `man 7 ofishim-settings`";
    case OFISHIM_ERR_LIBRARY:
        return "install libfabric or load its module, or name its file in OFISHIM_LIBRARY";
    case OFISHIM_ERR_NO_PROVIDER:
        return "unset OFISHIM_PROVIDER, OFISHIM_INTERFACE and FI_PROVIDER, or use another "
               "libfabric";
    default: return "OFISHIM_LOG=debug FI_LOG_LEVEL=warn ofishim info shows each step";
    }
}

// Returns how many routes there are to try: none, the provider, or shared memory too.
int check_fabric(Findings &findings, Facts &facts)
{
    Warnings warnings;
    int routes = 0;
    try {
        const Survey survey("");
        report_survey(survey, findings, facts);
        report_devices(survey, findings);
        routes = survey.info().shared_memory == OFISHIM_SWITCH_ON ? 2 : 1;
    } catch (const Error &error) {
        findings.push_back({Verdict::fault, error.what(), cure_for(error.status())});
    }
    for (Finding &warning : warnings.take()) findings.push_back(std::move(warning));
    return routes;
}

// Empty for what is no IP address, or reaches only this link.
std::string routable_address(const sockaddr &address)
{
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address.sa_family == AF_INET) {
        const in_addr &ip = reinterpret_cast<const sockaddr_in &>(address).sin_addr;
        inet_ntop(AF_INET, &ip, text.data(), text.size());
    } else if (address.sa_family == AF_INET6) {
        const in6_addr &ip = reinterpret_cast<const sockaddr_in6 &>(address).sin6_addr;
        if (!IN6_IS_ADDR_LINKLOCAL(&ip)) inet_ntop(AF_INET6, &ip, text.data(), text.size());
    }
    return text.data();
}

Finding check_interfaces()
{
    ifaddrs *list = nullptr;
    if (getifaddrs(&list) != 0)
        return {Verdict::warning, "the network interfaces cannot be listed",
                "let the container or sandbox open netlink sockets"};
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(list, freeifaddrs);
    Words interfaces;
    for (const ifaddrs *entry = list; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;
        const std::string address = routable_address(*entry->ifa_addr);
        if (!address.empty()) interfaces.push_back(entry->ifa_name + (" " + address));
    }
    if (!interfaces.empty()) return {Verdict::fine, "interfaces: " + join(interfaces, ", ")};
    return {Verdict::warning, "interfaces: only loopback, so TCP cannot reach another host",
            "for a job on several hosts, give a container the host's network"};
}

rlim_t soft_limit(decltype(RLIMIT_AS) resource)
{
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

std::string size_text(rlim_t bytes)
{
    return bytes == RLIM_INFINITY ? "unlimited" : std::to_string(bytes / 1024) + " KiB";
}

Finding check_huge_pages()
{
    constexpr int collapse = 25; // MADV_COLLAPSE, which kernels before 6.1 refuse.
    const std::string path = "/sys/kernel/mm/transparent_hugepage/shmem_enabled";
    std::string choices; // The one in force has brackets.
    std::getline(std::ifstream(path), choices);
    const auto is = [&](const char *choice) { return choices.find(choice) != std::string::npos; };
    if (choices.empty())
        return {Verdict::fine, "huge pages: this kernel has none for shared memory"};
    if (is("[always]") || is("[within_size]") || is("[force]") ||
        (!is("[deny]") && madvise(nullptr, 0, collapse) == 0))
        return {Verdict::fine, "huge pages: large arrays get them"};
    return {Verdict::warning,
            "huge pages: arrays get none, so each rank of a host faults on all that it reads",
            "as root, echo within_size >" + path};
}

void check_limits(Findings &findings, Facts &facts)
{
    const auto record = [&facts](const std::string &name, const std::string &value) {
        return name + ": " + (facts[name] = value);
    };
    constexpr rlim_t least_lockable = 6 << 20;
    const rlim_t locked = soft_limit(RLIMIT_MEMLOCK);
    const bool pins = access("/dev/infiniband", F_OK) == 0 || access("/dev/cxi0", F_OK) == 0;
    const std::string text = record("lockable memory (ulimit -l)", size_text(locked));
    const char *cure = "ulimit -l unlimited; in Docker, --ulimit memlock=-1";
    if (locked == RLIM_INFINITY)
        findings.push_back({Verdict::fine, text});
    else if (!pins)
        findings.push_back({Verdict::fine, text + ", which matters only with an RDMA device"});
    else if (locked < least_lockable)
        findings.push_back(
            {Verdict::fault, text + ", and an RDMA device needs 6 MiB or more", cure});
    else
        findings.push_back({Verdict::warning,
                            text + ", and arrays beyond it travel by messages, not by RDMA", cure});

    const rlim_t files = soft_limit(RLIMIT_NOFILE);
    const std::string count = record("open files (ulimit -n)", std::to_string(files));
    if (files >= 1024)
        findings.push_back({Verdict::fine, count});
    else
        findings.push_back(
            {Verdict::warning,
             count + ", and TCP takes one for each host, or in a small job each rank",
             "ulimit -n \"$(ulimit -H -n)\""});

    const rlim_t space = soft_limit(RLIMIT_AS);
    const std::string mapped = record("address space (ulimit -v)", size_text(space));
    if (space != RLIM_INFINITY)
        findings.push_back({Verdict::warning,
                            mapped + ", and each rank maps the arrays of its whole host",
                            "ulimit -v unlimited, or OFISHIM_SHARED_MEMORY=off"});

    const rlim_t file = soft_limit(RLIMIT_FSIZE);
    const std::string written = record("file size (ulimit -f)", size_text(file));
    if (file != RLIM_INFINITY)
        findings.push_back({Verdict::warning, written + ", which also bounds shared memory",
                            "ulimit -f unlimited"});
}

} // namespace

void check_machine(const Findings &transfers, Host &host)
{
    Findings &findings = host.machine;
    host.facts["ofishim"] = ofishim_version();
    check_installation(findings);
    check_settings(host);
    const int routes =
        std::min(check_fabric(findings, host.facts), static_cast<int>(transfers.size()));
    findings.push_back(check_interfaces());
    check_limits(findings, host.facts);
    findings.push_back(check_huge_pages());
    findings.insert(findings.end(), transfers.begin(), transfers.begin() + routes);
}

} // namespace ofishim::tool
