// Which network an fi_info is on, how far that reaches, and whether OFISHIM_INTERFACE names it.
#pragma once

#include "base/settings.hpp"
#include "ofi/sockets.hpp"

#include <rdma/fabric.h>

#include <optional>
#include <string>
#include <vector>

namespace ofishim {

// From the likeliest to reach other hosts to the least.
enum class Reach { ordinary, container_bridge, link_local, loopback };

// This host's addresses, which give an RDMA device the name of its interface.
struct HostAddress {
    std::string interface;
    IpAddress address;
    IpAddress netmask{};
};
std::vector<HostAddress> host_addresses();

struct Interface {
    Interface(const fi_info &info, const std::vector<HostAddress> &host);

    // A name is an interface, domain, device or fabric, with shell wildcards; or an address or
    // subnet.
    [[nodiscard]] bool is_named(const std::string &name) const;
    // The place of the first name that fits: 0 if the list prefers none, and nothing if it leaves
    // this interface out.
    [[nodiscard]] std::optional<size_t> preference(const NameList &list) const;

    std::string fabric;
    std::string domain;
    std::string device;      // May be empty, like `link`.
    std::string link;        // The kernel's interface.
    std::string link_layer;  // "InfiniBand" or "Ethernet", where the provider says.
    std::string pci_address; // "0000:3b:00.0", likewise.
    IpAddress address;
    IpAddress subnet; // All zeros if the address is not one of the host's.
    Reach reach = Reach::ordinary;
};

// Fails with OFISHIM_ERR_SETTING on a malformed subnet.
void check_interface_names(const NameList &list);

} // namespace ofishim
