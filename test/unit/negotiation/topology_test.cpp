// NUMA distances, on a described machine: two sockets of two nodes, with two cores in each node.
#include "negotiation/topology.hpp"

#include <array>
#include <filesystem>
#include <fstream>

#include "support/unit.h"

namespace {

using namespace ofishim;
namespace fs = std::filesystem;

std::string sysfs = "/tmp/ofishim-XXXXXX";

void write(const fs::path &path, const std::string &text)
{
    fs::create_directories((sysfs / path).parent_path());
    std::ofstream(sysfs / path) << text << '\n';
}

int describe_machine(void **)
{
    if (mkdtemp(sysfs.data()) == nullptr) return 1;
    const std::array tables{"10 12 32 32", "12 10 32 32", "32 32 10 12", "32 32 12 10"};
    for (size_t core = 0; core < 8; ++core) {
        const fs::path node = "devices/system/node/node" + std::to_string(core / 2);
        write(node / "distance", tables[core / 2]);
        write(node / ("cpu" + std::to_string(core)), "");
    }
    write("bus/pci/devices/0000:01:00.0/numa_node", "0");
    write("bus/pci/devices/0000:81:00.0/numa_node", "3");
    write("bus/pci/devices/0000:ff:00.0/numa_node", "-1");
    return 0;
}

int remove_machine(void **)
{
    return fs::remove_all(sysfs) == 0 ? 1 : 0;
}

Topology bound_to(size_t first, size_t last)
{
    cpu_set_t cores{};
    for (size_t core = first; core <= last; ++core) CPU_SET(core, &cores);
    return {sysfs, cores};
}

void a_core_is_nearer_to_its_own_sockets_nic(void **)
{
    const Topology topology = bound_to(4, 4);
    assert_int_equal(topology.nodes(), 0b0100);
    assert_int_equal(topology.distance_to("0000:01:00.0"), 32);
    assert_int_equal(topology.distance_to("0000:81:00.0"), 12);
}

void an_unbound_rank_is_as_far_from_both(void **)
{
    const Topology topology = bound_to(0, 7);
    assert_int_equal(topology.distance_to("0000:01:00.0"), 86);
    assert_int_equal(topology.distance_to("0000:81:00.0"), 86);
}

void an_unknown_place_has_no_distance(void **)
{
    for (const char *address : {"", "0000:ff:00.0", "0000:02:00.0"})
        assert_int_equal(bound_to(0, 0).distance_to(address), 0);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {cmocka_unit_test(a_core_is_nearer_to_its_own_sockets_nic),
                                cmocka_unit_test(an_unbound_rank_is_as_far_from_both),
                                cmocka_unit_test(an_unknown_place_has_no_distance)};
    return cmocka_run_group_tests(tests, describe_machine, remove_machine);
}
