#include "negotiation/topology.hpp"

#include <fstream>
#include <unistd.h>

namespace ofishim {
namespace {

bool exists(const std::string &path)
{
    return access(path.c_str(), F_OK) == 0;
}

} // namespace

Topology::Topology(std::string sysfs, const cpu_set_t &cores) : sysfs_(std::move(sysfs))
{
    for (int node = 0; node < 64; ++node) {
        if (!exists(folder_of(node))) continue;
        online_.push_back(node);
        for (size_t core = 0; core < CPU_SETSIZE && (nodes_ >> node & 1) == 0; ++core) {
            if (CPU_ISSET(core, &cores) && exists(folder_of(node) + "/cpu" + std::to_string(core)))
                nodes_ |= uint64_t{1} << node;
        }
    }
}

std::string Topology::folder_of(int node) const
{
    return sysfs_ + "/devices/system/node/node" + std::to_string(node);
}

unsigned Topology::distance_to(const std::string &pci_address) const
{
    int home = -1;
    if (!pci_address.empty())
        std::ifstream(sysfs_ + "/bus/pci/devices/" + pci_address + "/numa_node") >> home;
    if (home < 0) return 0;
    std::ifstream table(folder_of(home) + "/distance");
    unsigned sum = 0;
    for (const int node : online_) {
        if (unsigned distance = 0; table >> distance && (nodes_ >> node & 1) != 0) sum += distance;
    }
    return sum;
}

} // namespace ofishim
