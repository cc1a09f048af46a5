// A network that opens but loses messages is found while the context opens, and the job moves on.
#include "support/choice.h"
#include "support/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// An interface that is up and leads nowhere. %1$d is the host's number, from 1.
#define DEAD_END(name, address)                                                                    \
    "link add " name " up type veth peer name x" name "\nlink set x" name " up\n"                  \
    "addr add " address " dev " name "\n"

// Gives the check its shortest limit, 2 s.
static void shorten_the_check(void)
{
    setenv("OFISHIM_TIMEOUT", "48", 1);
}

static void a_dead_subnet_is_passed_over(struct rank *self)
{
    if (!network_change_hosts(self, DEAD_END("eno2", "192.168.5.%1$d/24"))) return;
    shorten_the_check();
    if (self->argument != NULL) setenv("OFISHIM_INTERFACE", self->argument, 1);
    const ofishim_info info = open_and_exchange(self, NULL);
    assert_true(is_tcp(info.provider));
    assert_string_equal(info.domain, "eth0");
    // Before 1.16 libfabric lists eth0 first, so only a list makes the job try eno2.
    const bool listed = self->argument != NULL && strchr(self->argument, ',') != NULL;
    if (info.library_version < (1U << 16 | 16) && !listed) {
        assert_no_warning();
        return;
    }
    assert_one_warning(self, "on eth0; ",
                       "(eno2): a test message from rank 2 on host2 to rank 0 on host1 was not");
}

static void routed_hosts_are_found_behind_a_dead_subnet(struct rank *self)
{
    if (!network_change_hosts(
            self, "addr flush dev eth0\naddr add 10.%1$d.0.1/24 dev eth0\n"
                  "route add 10.0.0.0/8 dev eth0\n" DEAD_END("eno2", "192.168.5.%1$d/24"))) {
        return;
    }
    shorten_the_check();
    assert_string_equal(open_and_exchange(self, NULL).domain, "eth0");
    assert_one_warning(self, "eno2", "was not delivered within 2 s");
}

static void a_network_that_drops_long_packets_is_refused(struct rank *self)
{
    // The bridge between the hosts keeps its MTU of 1,500.
    if (!network_change_hosts(self, "link set eth0 mtu 9000")) return;
    shorten_the_check();
    setenv("OFISHIM_PROVIDER", "tcp", 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "(eth0): a test message from rank");
}

static void a_missing_first_interface_gives_a_warning(struct rank *self)
{
    setenv("OFISHIM_INTERFACE", "ib0,eth0", 1);
    assert_string_equal(open_and_exchange(self, NULL).domain, "eth0");
    assert_one_warning(self, "falling back to", "OFISHIM_INTERFACE names ib0, which matches no");
}

static void a_first_interface_that_works_gives_none(struct rank *self)
{
    setenv("OFISHIM_INTERFACE", "eth0,ib0", 1);
    assert_string_equal(open_and_exchange(self, NULL).domain, "eth0");
    assert_no_warning();
}

static void one_rank_of_each_host_sends_one_message(struct rank *self)
{
    use_fake("verbs");
    ofishim_options options = rank_options(self);
    assert_ok(ofishim_open(&options, &self->context));
    const long expected = self->rank % 2 == 0 ? 1 : 0;
    const long sends = fake_count("sends");
    const long addresses = fake_count("addresses");
    rank_barrier(self);
    assert_int_equal(sends, expected);
    assert_int_equal(addresses, expected);
}

static void an_unplugged_nic_is_left_out(struct rank *self)
{
    use_fake("verbs,tcp");
    shorten_the_check();
    setenv("TEST_FAKE_DOMAINS", "mlx5_0,mlx5_1", 1);
    setenv("TEST_FAKE_UNPLUGGED", "mlx5_1", 1);
    const ofishim_info info = open_and_exchange(self, NULL);
    assert_string_equal(info.provider, "verbs;ofi_rxm");
    assert_string_equal(info.domain, "mlx5_0");
    assert_one_warning(self, "verbs;ofi_rxm", "was not delivered");
}

static void unplugged_hardware_falls_back_to_tcp(struct rank *self)
{
    use_fake("cxi,tcp");
    shorten_the_check();
    setenv("TEST_FAKE_DOMAINS", "cxi0", 1);
    if (self->rank == 2) setenv("TEST_FAKE_UNPLUGGED", "cxi0", 1);
    assert_string_equal(open_and_exchange(self, NULL).provider, "tcp");
    assert_one_warning(self, "cxi (cxi0)", "to rank 2 on host2 was not delivered");
    assert_ok(ofishim_close(self->context));
    self->context = NULL;
    assert_int_equal(fake_count("objects"), 0);
}

static void a_difference_in_rxms_settings_is_named(struct rank *self)
{
    char setting[64];
    (void)snprintf(setting, sizeof setting, "%s", (const char *)self->argument);
    char *value = strchr(setting, '=');
    assert_non_null(value);
    *value++ = '\0';
    setenv("OFISHIM_PROVIDER", "tcp;ofi_rxm", 1);
    if (self->rank == 1) setenv(setting, value, 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, setting);
    assert_holds(ofishim_last_error(), "on rank 1 (libfabric");
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(a_dead_subnet_is_passed_over),
        {"so_is_a_dead_match_of_a_wildcard", a_dead_subnet_is_passed_over, "e*"},
        {"so_is_the_dead_first_of_a_list", a_dead_subnet_is_passed_over, "eno2,eth0"},
        CASE(routed_hosts_are_found_behind_a_dead_subnet),
        CASE(a_network_that_drops_long_packets_is_refused),
        CASE(a_missing_first_interface_gives_a_warning),
        CASE(a_first_interface_that_works_gives_none),
        CASE(one_rank_of_each_host_sends_one_message),
        CASE(an_unplugged_nic_is_left_out),
        CASE(unplugged_hardware_falls_back_to_tcp),
        {"buffer_sizes_differ", a_difference_in_rxms_settings_is_named,
         "FI_OFI_RXM_BUFFER_SIZE=8192"},
        {"rendezvous_protocols_differ", a_difference_in_rxms_settings_is_named,
         "FI_OFI_RXM_USE_RNDV_WRITE=yes"}};
    const struct suite suite = {4, MIXED, CASES(cases), .no_context = true, .fresh = true};
    char sockets[] = "/tmp/ofishim-XXXXXX";
    if (mkdtemp(sockets) == NULL) return EXIT_FAILURE;
    setenv("TEST_FAKE_SOCKETS", sockets, 1);
    const int status = run_suites(&suite, 1);
    rmdir(sockets);
    return status;
}
