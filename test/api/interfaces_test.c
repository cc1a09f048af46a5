// Hosts with awkward networks work unaided, on the real libfabric.
#include "support/choice.h"
#include "support/network.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static void assert_uses(struct rank *self, const char *interface)
{
    const ofishim_info info = open_and_exchange(self, NULL);
    assert_true(is_tcp(info.provider));
    assert_string_equal(info.domain, interface);
    assert_no_warning();
}

static void eth0_is_found(struct rank *self)
{
    if (network_change_hosts(self, self->argument)) assert_uses(self, "eth0");
}

static void eth0_is_found_among_many_veths(struct rank *self)
{
    for (int batch = 0; batch < 16; batch++) {
        char commands[480];
        size_t length = 0;
        for (int link = 3 * batch; link < 3 * batch + 3; link++) {
            length += (size_t)snprintf(commands + length, sizeof commands - length,
                                       "link add veth%d up type veth peer name pod%d\n"
                                       "link set pod%d up\naddr add 10.244.%d.1/24 dev veth%d\n",
                                       link, link, link, link, link);
        }
        if (!network_change_hosts(self, commands)) return;
        rank_barrier(self);
    }
    assert_uses(self, "eth0");
}

static void hosts_with_only_loopback_are_refused(struct rank *self)
{
    if (!network_change_hosts(self, "link set eth0 down\naddr flush dev eth0")) return;
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "several hosts have the same address on lo");
}

static void loopback_is_enough(struct rank *self)
{
    if (!network_change_hosts(self, self->argument)) return;
    ofishim_options options = rank_options(self);
    options.open_membership = OFISHIM_SWITCH_ON;
    assert_string_equal(open_and_exchange(self, &options).domain, "lo");
    assert_no_warning();
}

static void a_job_on_one_host_keeps_to_loopback(struct rank *self)
{
    if (network_change_hosts(self, self->argument)) assert_uses(self, "lo");
}

static void containers_may_share_their_hosts_network(struct rank *self)
{
    if (!network_change_hosts(self, self->argument)) return;
    const char *name = self->rank == 0 ? "one" : "two";
    assert_int_equal(unshare(CLONE_NEWUTS), 0);
    assert_int_equal(sethostname(name, 3), 0);
    assert_uses(self, "eth0");
}

#define LONE_LINK(name, address)                                                                   \
    "link add " name " up type veth peer name inner\nlink set inner up\n"                          \
    "addr add " address " dev " name "\n"
#define OWN_SUBNET                                                                                 \
    "addr flush dev eth0\naddr add 10.%1$d.0.1/24 dev eth0\nroute add 10.0.0.0/8 dev eth0\n"
#define NO_IPV4 "addr flush dev eth0\naddr del 127.0.0.1/8 dev lo\n"

int main(void)
{
    static const struct rank_case two_hosts[] = {
        {"beside_docker0", eth0_is_found, LONE_LINK("docker0", "172.17.0.1/16")},
        {"beside_a_bridge_of_any_name", eth0_is_found, LONE_LINK("apps", "172.18.0.1/16")},
        {"beside_a_network_that_is_not_shared", eth0_is_found, LONE_LINK("bmc", "10.%1$d.0.1/24")},
        {"routed_beside_a_low_bridge", eth0_is_found, OWN_SUBNET LONE_LINK("apps", "10.0.0.1/24")},
        {"routed_beside_a_high_bridge", eth0_is_found,
         OWN_SUBNET LONE_LINK("apps", "172.18.0.1/16")},
        CASE(hosts_with_only_loopback_are_refused),
        {"with_only_ipv6", eth0_is_found, NO_IPV4 "addr add fd77::%1$d/64 dev eth0 nodad"},
        {"with_only_link_local_ipv6", eth0_is_found,
         NO_IPV4 "addr add fe80::%1$d/64 dev eth0 nodad"},
        {"with_ipv4_only_on_docker0", eth0_is_found,
         "addr flush dev eth0\naddr add fd77::%1$d/64 dev eth0 nodad\n" LONE_LINK("docker0",
                                                                                  "172.17.0.1/16")},
        CASE(eth0_is_found_among_many_veths)};
    static const struct rank_case one_host[] = {
        {"with_only_loopback", loopback_is_enough, "link set lo up"},
        {"with_only_ipv6_loopback", loopback_is_enough, "addr del 127.0.0.1/8 dev lo"},
        {"alone_beside_eth0", a_job_on_one_host_keeps_to_loopback,
         LONE_LINK("eth0", "10.77.0.1/24")},
        {"in_two_containers", containers_may_share_their_hosts_network,
         LONE_LINK("eth0", "10.77.0.1/24")}};
    const struct suite suites[] = {
        {3, MIXED, CASES(two_hosts), .no_context = true, .fresh = true},
        {2, ONE_HOST, CASES(one_host), .no_context = true, .fresh = true}};
    return run_suites(suites, COUNT_OF(suites));
}
