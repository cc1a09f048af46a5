// How far a rank's cores are from a NIC, by the kernel's table of NUMA distances.
#pragma once

#include <sched.h>
#include <string>
#include <vector>

namespace ofishim {

class Topology {
public:
    Topology(std::string sysfs, const cpu_set_t &cores);

    // One bit for each NUMA node that has some of the cores.
    [[nodiscard]] uint64_t nodes() const noexcept { return nodes_; }
    // Summed over those nodes. It is 0 if the device's place is unknown.
    [[nodiscard]] unsigned distance_to(const std::string &pci_address) const;

private:
    [[nodiscard]] std::string folder_of(int node) const;

    std::string sysfs_;
    std::vector<int> online_; // A node's table has a column for each of these.
    uint64_t nodes_ = 0;
};

} // namespace ofishim
