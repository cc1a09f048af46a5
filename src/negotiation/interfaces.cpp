#include "negotiation/interfaces.hpp"

#include "base/error.hpp"
#include "base/setting_value.hpp"
#include "base/text.hpp"
#include "ofi/quirks.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <charconv>
#include <fnmatch.h>
#include <functional>
#include <ifaddrs.h>
#include <memory>

namespace ofishim {
namespace {

// What Docker, Podman, LXC, libvirt and Kubernetes' network plug-ins call their links.
constexpr std::array bridge_patterns{
    "docker*", "br-????????????", "veth*",  "virbr*", "podman*", "cni*",   "lx[cd]*",  "flannel*",
    "cali*",   "cilium_*",        "kube-*", "weave",  "tunl*",   "vxlan*", "vboxnet*", "vmnet*"};

struct Subnet {
    IpAddress base;
    unsigned bits;

    [[nodiscard]] bool holds(const IpAddress &address) const
    {
        for (unsigned bit = 0; bit < bits; ++bit) {
            const unsigned differences = address.bytes[bit / 8] ^ base.bytes[bit / 8];
            if ((differences & (0x80U >> bit % 8)) != 0) return false;
        }
        return address.family == base.family;
    }
};

IpAddress parse_ip(const std::string &text)
{
    for (const int family : {AF_INET, AF_INET6}) {
        IpAddress address{.family = family};
        if (inet_pton(family, text.c_str(), address.bytes.data()) == 1) return address;
    }
    return {};
}

// A lone address is a subnet of one.
std::optional<Subnet> parse_subnet(const std::string &text)
{
    const size_t slash = text.find('/');
    const IpAddress base = parse_ip(text.substr(0, slash));
    if (base.family == 0) return std::nullopt;
    const unsigned width = base.family == AF_INET ? 32 : 128;
    if (slash == std::string::npos) return Subnet{base, width};
    unsigned bits = 0;
    const char *end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data() + slash + 1, end, bits);
    if (error != std::errc{} || rest != end || bits > width) return std::nullopt;
    return Subnet{base, bits};
}

bool within(const IpAddress &address, const char *subnet)
{
    const auto parsed = parse_subnet(subnet);
    return parsed && parsed->holds(address);
}

Reach reach_of(const Interface &interface)
{
    const IpAddress &address = interface.address;
    if (within(address, "127.0.0.0/8") || within(address, "::1")) return Reach::loopback;
    if (within(address, "169.254.0.0/16") || within(address, "fe80::/10")) return Reach::link_local;
    const bool bridge = std::ranges::any_of(bridge_patterns, [&](const char *pattern) {
        return fnmatch(pattern, interface.domain.c_str(), 0) == 0;
    });
    return bridge ? Reach::container_bridge : Reach::ordinary;
}

} // namespace

std::vector<HostAddress> host_addresses()
{
    ifaddrs *first = nullptr;
    if (getifaddrs(&first) != 0) return {};
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
    std::vector<HostAddress> found;
    for (const ifaddrs *entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr) continue;
        const bool wide = entry->ifa_addr->sa_family == AF_INET6;
        const size_t length = wide ? sizeof(sockaddr_in6) : sizeof(sockaddr);
        const IpAddress address = SocketAddress(entry->ifa_addr, length).host;
        if (address.family == 0) continue;
        found.push_back({entry->ifa_name, address, SocketAddress(entry->ifa_netmask, length).host});
    }
    return found;
}

Interface::Interface(const fi_info &info, const std::vector<HostAddress> &host)
    : fabric(name_or_empty(info.fabric_attr->name)), domain(name_or_empty(info.domain_attr->name))
{
    if (info.nic != nullptr && info.nic->device_attr != nullptr) {
        device = name_or_empty(info.nic->device_attr->name);
    }
    if (info.nic != nullptr && info.nic->link_attr != nullptr) {
        link_layer = name_or_empty(info.nic->link_attr->network_type);
    }
    if (info.nic != nullptr && info.nic->bus_attr != nullptr &&
        info.nic->bus_attr->bus_type == FI_BUS_PCI) {
        const fi_pci_attr &pci = info.nic->bus_attr->attr.pci;
        pci_address =
            format("%04x:%02x:%02x.%x", pci.domain_id, pci.bus_id, pci.device_id, pci.function_id);
    }
    if (info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
        info.addr_format == FI_SOCKADDR_IN6) {
        address = SocketAddress(info.src_addr, info.src_addrlen).host;
    }
    const auto owner = std::ranges::find(host, address, &HostAddress::address);
    if (owner != host.end()) {
        link = owner->interface;
        std::ranges::transform(address.bytes, owner->netmask.bytes, subnet.bytes.begin(),
                               std::bit_and<uint8_t>());
    }
    reach = reach_of(*this);
}

bool Interface::is_named(const std::string &name) const
{
    const auto named_subnet = parse_subnet(name);
    if (named_subnet && address.family != 0) return named_subnet->holds(address);
    return std::ranges::any_of(std::array{&domain, &link, &device, &fabric}, [&](auto *own) {
        return !own->empty() && fnmatch(name.c_str(), lower_case(*own).c_str(), 0) == 0;
    });
}

std::optional<size_t> Interface::preference(const NameList &list) const
{
    return list.preference([&](const std::string &name) { return is_named(name); });
}

void check_interface_names(const NameList &list)
{
    for (const std::string &name : list.names) {
        const size_t slash = name.find('/');
        const bool numeric =
            name.find_first_not_of("0123456789.") == slash || name.find(':') < slash;
        if (slash == std::string::npos || !numeric || parse_subnet(name)) continue;
        fail(OFISHIM_ERR_SETTING,
             "%s names \"%.100s\", which is not a subnet like 10.1.0.0/16 or fd00::/64",
             list.origin.c_str(), name.c_str());
    }
}

} // namespace ofishim
