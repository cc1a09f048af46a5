// Ranking providers and choosing interfaces, on hosts that are described rather than real.
#include "base/setting_value.hpp"
#include "negotiation/diagnostics.hpp"
#include "negotiation/proposal.hpp"
#include "negotiation/provider_names.hpp"

#include <arpa/inet.h>
#include <cstdlib>
#include <deque>

#include "support/unit.h"

namespace {

using namespace ofishim;

constexpr uint64_t transfers = FI_TAGGED | FI_RMA;
constexpr JobShape two_hosts{.one_host = false, .size = 2};

NameList list_of(const char *text)
{
    const auto value = SettingValue::of("the list", text);
    return value ? value->as_names() : NameList{};
}

class Host {
public:
    // Without an `address`, the provider has a format of its own.
    Host &add(const char *provider, const char *domain, const char *fabric = "fabric",
              const char *address = "", uint64_t caps = transfers)
    {
        Entry &entry = entries_.emplace_back();
        entry.fabric.prov_name = const_cast<char *>(provider);
        entry.fabric.name = const_cast<char *>(fabric);
        entry.domain.name = const_cast<char *>(domain);
        fi_info &info = entry.info;
        info.fabric_attr = &entry.fabric;
        info.domain_attr = &entry.domain;
        if (inet_pton(AF_INET, address, &entry.narrow.sin_addr) == 1) {
            entry.narrow.sin_family = AF_INET;
            info.addr_format = FI_SOCKADDR_IN;
            info.src_addr = &entry.narrow;
            info.src_addrlen = sizeof entry.narrow;
        } else if (inet_pton(AF_INET6, address, &entry.wide.sin6_addr) == 1) {
            entry.wide.sin6_family = AF_INET6;
            info.addr_format = FI_SOCKADDR_IN6;
            info.src_addr = &entry.wide;
            info.src_addrlen = sizeof entry.wide;
        }
        Offer &offer = offers_.emplace_back(make_offer(info, FI_VERSION(2, 6), links));
        offer.as(Role::transfers) = {&info, caps & transfers, {}};
        if ((caps & FI_ATOMIC) != 0) {
            offer.as(Role::everything) = {&info, caps, {}};
            offer.as(Role::atomics) = {&info, FI_ATOMIC, {}};
        }
        return *this;
    }

    // Gives the last entry a link layer, as its provider would in fi_info::nic.
    void over(const char *link_layer)
    {
        Entry &entry = entries_.back();
        entry.link.network_type = const_cast<char *>(link_layer);
        entry.nic.link_attr = &entry.link;
        entry.info.nic = &entry.nic;
        offers_.back().interface = Interface(entry.info, links);
    }

    Host &at_distance(unsigned distance)
    {
        offers_.back().distance = distance;
        return *this;
    }

    std::vector<Offer> ranked(JobShape job) const
    {
        std::vector<Offer> offers = offers_;
        rank_offers(offers, settings, job);
        return offers;
    }

    // What this host opens for the first of `leader`'s proposals that it can answer.
    std::string follows(const Host &leader, JobShape job, int host_rank = 0) const
    {
        std::vector<Offer> theirs = leader.ranked(job);
        std::vector<Offer> own = ranked(job);
        for (const Proposal &proposal : make_proposals(theirs, leader.settings)) {
            const Offer *first =
                match_offer(own, proposal.first, proposal.role, proposal.routed, host_rank);
            if (first == nullptr) continue;
            const Offer *second =
                match_offer(own, proposal.atomics, Role::atomics, true, host_rank);
            return first->provider + " " + first->interface.domain + " " + first->interface.fabric +
                   (second != nullptr ? " + " + second->provider : "");
        }
        return "nothing";
    }

    Settings settings;
    std::vector<HostAddress> links;

private:
    struct Entry {
        fi_info info{};
        fi_fabric_attr fabric{};
        fi_domain_attr domain{};
        fid_nic nic{};
        fi_link_attr link{};
        sockaddr_in narrow{};
        sockaddr_in6 wide{};
    };
    std::deque<Entry> entries_;
    std::vector<Offer> offers_;
};

#define assert_chooses(host, job, words) assert_contains((host).follows(host, job), words)

void providers_rank_by_the_table_not_by_the_list(void **)
{
    Host host;
    host.add("shm", "shm");
    assert_chooses(host, JobShape{}, "nothing");
    for (const char *better : {"udp;ofi_rxd", "sockets", "novel", "tcp;ofi_rxm", "net", "tcp",
                               "mlx", "psm3", "verbs;ofi_rxm", "cxi"}) {
        host.add(better, "nic");
        assert_chooses(host, JobShape{}, std::string(better) + " nic");
    }
    Host plain;
    plain.add("psm3", "eth0", "TCP-10.0.0.0/24").add("tcp", "eth0");
    assert_chooses(plain, JobShape{}, "tcp eth0");
}

void ranks_take_turns_among_their_nearest_nics(void **)
{
    Host host;
    host.add("cxi", "cxi0").at_distance(32).add("cxi", "cxi1").at_distance(12);
    host.add("cxi", "cxi2").at_distance(32).add("cxi", "cxi3").at_distance(12);
    for (const int turn : {0, 1, 2})
        assert_contains(host.follows(host, two_hosts, turn), turn == 1 ? "cxi3" : "cxi1");
}

void the_users_list_beats_the_table(void **)
{
    Host host;
    host.add("psm3", "hfi").add("tcp;ofi_rxm", "eth0").add("net", "eth0").add("shm", "shm");
    for (const auto &[names, chosen] : {std::pair{"TCP", "net eth0"},
                                        {"^psm3", "net eth0"},
                                        {"tcp;ofi_rxm", "tcp;ofi_rxm"},
                                        {"rxm", "tcp;ofi_rxm"},
                                        {"shm,tcp", "shm"},
                                        {"^psm3,tcp", "nothing"},
                                        {"cxi", "nothing"}}) {
        host.settings.providers = list_of(names);
        assert_chooses(host, JobShape{}, chosen);
    }
    host.settings.providers = list_of("shm,tcp");
    assert_chooses(host, two_hosts, "net eth0");
    assert_fails(check_provider_names(list_of("tpc"), nullptr), OFISHIM_ERR_SETTING,
                 "did you mean tcp? The valid names are cxi");
}

void a_provider_that_a_host_lacks_may_be_excluded(void **)
{
    Host host;
    host.add("tcp", "eth0");
    host.settings.providers = list_of("^usnic,psm,psm3");
    check_provider_names(host.settings.providers, nullptr);
    assert_chooses(host, JobShape{}, "tcp eth0");
}

void an_excluding_filter_is_described_as_one(void **)
{
    setenv("FI_PROVIDER", "^shm", 1);
    const std::string note = libfabric_filter_note("");
    unsetenv("FI_PROVIDER");
    assert_contains(note, "hides those that it names");
}

void falling_back_to_a_last_resort_warns(void **)
{
    Host host;
    host.add("tcp", "eth0").add("tcp;ofi_rxm", "eth0").add("sockets", "eth0");
    Survey survey;
    survey.offers = host.ranked(two_hosts);
    survey.offers[0].reason = "too many open files";
    assert_true(fallback_warning(survey, host.settings, two_hosts, survey.offers[1]).empty());
    assert_contains(fallback_warning(survey, host.settings, two_hosts, survey.offers[2]),
                    "falling back to sockets on eth0; tcp (eth0): too many open files");
}

void relaxation_goes_step_by_step(void **)
{
    Host host;
    host.settings.native_atomics = true;
    host.add("tcp", "eth0");
    assert_chooses(host, JobShape{}, "nothing");
    host.add("sockets", "eth0", "lan", "", transfers | FI_ATOMIC);
    assert_chooses(host, JobShape{}, "tcp eth0 fabric + sockets");
    host.add("tcp;ofi_rxm", "eth0", "lan", "", transfers | FI_ATOMIC);
    assert_true(host.follows(host, {}) == "tcp;ofi_rxm eth0 lan");

    Host poor;
    poor.add("cxi", "cxi0", "cxi", "", FI_TAGGED).add("ucx", "ucx").add("tcp", "eth0");
    assert_chooses(poor, JobShape{}, "ucx");
    poor.settings.rma = OFISHIM_NEED_NATIVE;
    assert_chooses(poor, JobShape{}, "tcp");
}

void only_a_private_job_takes_loopback(void **)
{
    Host host;
    host.add("tcp", "lo", "::1/128", "::1").add("tcp", "lo", "127.0.0.1/32", "127.0.0.1");
    assert_chooses(host, two_hosts, "lo 127.0.0.1");
    host.add("tcp", "veth1a2b", "fe80::/64", "fe80::1");
    host.add("tcp", "docker0", "172.17.0.0/16", "172.17.0.1");
    assert_chooses(host, two_hosts, "docker0");
    host.add("tcp", "br-0123456789ab", "172.18.0.0/16", "172.18.0.1");
    host.add("tcp", "eth0", "fd00::/64", "fd00::2");
    assert_chooses(host, two_hosts, "eth0 fd00::");
    host.add("tcp", "br0", "10.0.0.0/24", "10.0.0.2");
    assert_chooses(host, two_hosts, "br0");

    assert_chooses(host, JobShape{}, "lo 127.0.0.1");
    host.settings.open_membership = true;
    assert_chooses(host, JobShape{}, "br0");
}

void interfaces_are_named_in_many_ways(void **)
{
    Host host;
    host.links = {{"ib0", {AF_INET, {10, 9, 0, 2}}}};
    host.add("verbs;ofi_rxm", "mlx5_0", "IB-0xfe80", "10.9.0.2");
    host.add("tcp", "lo", "127.0.0.1/32", "127.0.0.1");
    host.add("tcp", "eth0", "10.0.0.0/24", "10.0.0.2").add("tcp", "eth0", "fd00::/64", "fd00::2");
    host.add("tcp", "enP1s0", "10.1.0.0/24", "10.1.0.130");
    for (const auto &[names, chosen] : {std::pair{"ib0", "mlx5_0"},
                                        {"MLX5_*", "mlx5_0"},
                                        {"enP1s0,eth0", "enP1s0"},
                                        {"^ib0,eth0", "enP1s0"},
                                        {"10.1.0.128/25", "enP1s0"},
                                        {"10.1.0.0/25", "nothing"},
                                        {"10.0.0.2", "eth0 10.0"},
                                        {"fd00::/8", "eth0 fd00"},
                                        {"lo", "tcp lo"},
                                        {"eth", "nothing"}}) {
        host.settings.interfaces = list_of(names);
        assert_chooses(host, two_hosts, chosen);
    }
    for (const char *bad : {"10.0.0.0/33", "10.0.0/8", "fd00::/x", "10.0.0.0/"}) {
        assert_fails(check_interface_names(list_of(bad)), OFISHIM_ERR_SETTING, "is not a subnet");
    }
}

void hosts_meet_on_a_shared_network_or_else_a_shared_family(void **)
{
    Host leader;
    leader.add("tcp", "lo", "127.0.0.1/32", "127.0.0.1");
    leader.add("tcp", "eth0", "10.0.0.0/24", "10.0.0.1").add("tcp", "eth1", "fd00::/64", "fd00::1");
    Host other;
    other.add("tcp", "lo", "127.0.0.1/32", "127.0.0.1");
    assert_contains(other.follows(leader, two_hosts), "nothing");
    other.add("tcp", "six", "fd01::/64", "fd01::2");
    assert_contains(other.follows(leader, two_hosts), "six");
    other.add("tcp", "four", "10.5.0.0/24", "10.5.0.2");
    assert_contains(other.follows(leader, two_hosts), "four");
    other.add("tcp", "shared", "fd00::/64", "fd00::2");
    assert_contains(other.follows(leader, two_hosts), "shared");
}

void infiniband_and_roce_ports_are_different_networks(void **)
{
    constexpr IpAddress netmask{AF_INET, {255, 255, 255, 0}};
    Host host;
    host.links = {{"ib0", {AF_INET, {10, 1, 0, 1}}, netmask},
                  {"ib1", {AF_INET, {10, 1, 0, 2}}, netmask},
                  {"ib2", {AF_INET, {10, 2, 0, 1}}, netmask},
                  {"eth0", {AF_INET, {10, 1, 0, 3}}, netmask}};
    host.add("verbs;ofi_rxm", "mlx5_0", "IB-0xfe80", "10.1.0.1").over("InfiniBand");
    host.add("verbs;ofi_rxm", "mlx5_3", "IB-0xfe80", "10.1.0.3").over("Ethernet");
    host.add("verbs;ofi_rxm", "mlx5_2", "IB-0xfe80", "10.2.0.1").over("InfiniBand");
    host.add("verbs;ofi_rxm", "mlx5_1", "IB-0xfe80", "10.1.0.2").over("InfiniBand");
    for (const int rank : {0, 1, 2, 3}) {
        assert_contains(host.follows(host, two_hosts, rank), rank % 2 == 0 ? "mlx5_0" : "mlx5_1");
    }
}

void equal_nics_are_dealt_out(void **)
{
    Host host;
    host.add("efa", "efa_0", "EFA-fe80::1").add("efa", "efa_1", "EFA-fe80::2");
    host.add("tcp", "eth0", "10.0.0.0/24", "10.0.0.1")
        .add("tcp", "eth1", "10.1.0.0/24", "10.1.0.1");
    for (const int rank : {0, 1, 2, 3}) {
        assert_contains(host.follows(host, two_hosts, rank), rank % 2 == 0 ? "efa_0" : "efa_1");
    }
    host.settings.providers = list_of("tcp");
    assert_contains(host.follows(host, two_hosts, 1), "eth0");
}

} // namespace

int main()
{
    unsetenv("FI_PROVIDER");
    const CMUnitTest tests[] = {
        cmocka_unit_test(providers_rank_by_the_table_not_by_the_list),
        cmocka_unit_test(the_users_list_beats_the_table),
        cmocka_unit_test(ranks_take_turns_among_their_nearest_nics),
        cmocka_unit_test(a_provider_that_a_host_lacks_may_be_excluded),
        cmocka_unit_test(an_excluding_filter_is_described_as_one),
        cmocka_unit_test(falling_back_to_a_last_resort_warns),
        cmocka_unit_test(relaxation_goes_step_by_step),
        cmocka_unit_test(only_a_private_job_takes_loopback),
        cmocka_unit_test(interfaces_are_named_in_many_ways),
        cmocka_unit_test(hosts_meet_on_a_shared_network_or_else_a_shared_family),
        cmocka_unit_test(infiniband_and_roce_ports_are_different_networks),
        cmocka_unit_test(equal_nics_are_dealt_out),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
