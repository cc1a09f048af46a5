// libfabric's own variables, as sites and users set them, are obeyed or named as the cause.
#include "support/choice.h"
#include "support/network.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

// Batch systems and MPI's abort often keep only that line.
static void assert_first_line_holds(const char *words)
{
    char line[1024];
    const char *error = ofishim_last_error();
    (void)snprintf(line, sizeof line, "%.*s", (int)strcspn(error, "\n"), error);
    assert_holds(line, words);
}

static void an_absent_interface_is_named(struct rank *self)
{
    setenv("FI_TCP_IFACE", "ib0", 1);
    if (self->argument != NULL) setenv("OFISHIM_PROVIDER", self->argument, 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "\"ib0\" is not an interface of this host");
    assert_first_line_holds("FI_TCP_IFACE=\"ib0\"");
}

static void the_sites_interface_is_used(struct rank *self)
{
    // A second name on the same wire, whose subnet would otherwise be passed over.
    if (!network_change_hosts(self, "link add link eth0 name ib0 up type macvlan mode bridge\n"
                                    "addr add 10.1.0.%1$d/24 dev ib0")) {
        return;
    }
    setenv("FI_TCP_IFACE", self->argument, 1);
    const ofishim_info info = open_and_exchange(self, NULL);
    assert_true(is_tcp(info.provider));
    assert_string_equal(info.domain, self->argument);
    assert_no_warning();
}

static void hardware_is_not_held_to_it(struct rank *self)
{
    use_fake("verbs,tcp");
    setenv("FI_TCP_IFACE", "ib0", 1);
    assert_string_equal(open_and_exchange(self, NULL).provider, "verbs;ofi_rxm");
}

static void the_sites_ports_are_used(struct rank *self)
{
    setenv("FI_TCP_PORT_LOW_RANGE", "7100", 1);
    setenv("FI_TCP_PORT_HIGH_RANGE", "7109", 1);
    open_and_exchange(self, NULL);
    ofishim_address address;
    char text[OFISHIM_ADDRESS_TEXT_SIZE];
    assert_ok(ofishim_get_address(self->context, &address));
    assert_ok(ofishim_address_print(&address, text, sizeof text));
    assert_holds(text, ":710");
}

static void a_port_range_that_is_taken_is_named(struct rank *self)
{
    setenv("FI_TCP_PORT_LOW_RANGE", "7100", 1);
    setenv("FI_TCP_PORT_HIGH_RANGE", "7100", 1);
    const struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7100)};
    const int taken = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(taken, (const struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(taken, 1), 0);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "needs a free port within FI_TCP_PORT_LOW");
    assert_first_line_holds("FI_TCP_PORT_HIGH_RANGE=\"7100\"");
}

static void an_interface_from_a_windows_script_is_shown(struct rank *self)
{
    setenv("FI_TCP_IFACE", "eth0\r", 1);
    setenv("OFISHIM_PROVIDER", "tcp;ofi_rxm", 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "\"eth0\\r\" holds a carriage return");
}

struct mistake {
    const char *value;
    const char *words;
};

static void a_mistyped_filter_is_shown(struct rank *self)
{
    const struct mistake *mistake = self->argument;
    setenv("FI_PROVIDER", mistake->value, 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "which libfabric takes literally");
    assert_first_line_holds(mistake->words);
}

static void one_that_leaves_a_provider_gives_a_warning(struct rank *self)
{
    setenv("FI_PROVIDER", "tcp, verbs", 1);
    assert_true(is_tcp(open_and_exchange(self, NULL).provider));
    assert_one_warning(self, "FI_PROVIDER=\"tcp, verbs\" holds white space", "literally");
}

static void our_own_list_takes_what_people_mean(struct rank *self)
{
    setenv("OFISHIM_PROVIDER", self->argument, 1);
    assert_true(is_tcp(open_and_exchange(self, NULL).provider));
    assert_no_warning();
}

// clang-format off
#define MISTAKE(name, value, words)                                                                \
    {"a_mistyped_filter_is_shown/" name, a_mistyped_filter_is_shown, &(struct mistake){value, words}}
// clang-format on

int main(void)
{
    const struct rank_case cases[] = {
        CASE(an_absent_interface_is_named),
        {"so_it_is_for_rxm", an_absent_interface_is_named, "tcp;ofi_rxm"},
        {"the_sites_interface_is_used/ib0", the_sites_interface_is_used, "ib0"},
        {"the_sites_interface_is_used/eth0", the_sites_interface_is_used, "eth0"},
        CASE(the_sites_ports_are_used),
        CASE(a_port_range_that_is_taken_is_named),
        CASE(an_interface_from_a_windows_script_is_shown),
        MISTAKE("return", "tcp\r", "FI_PROVIDER=\"tcp\\r\" holds a carriage return"),
        MISTAKE("quotes", "\"tcp\"", "FI_PROVIDER=\"\\\"tcp\\\"\" holds quotes"),
        MISTAKE("space", "tcp ", "FI_PROVIDER=\"tcp \" holds white space"),
        MISTAKE("empty", "", "FI_PROVIDER=\"\" is empty"),
        MISTAKE("bang", "!shm", "^ leaves providers out"),
        CASE(one_that_leaves_a_provider_gives_a_warning),
        {"auto_is_the_default", our_own_list_takes_what_people_mean, "Auto"},
        {"a_bang_leaves_out", our_own_list_takes_what_people_mean, "!shm"}};
    const struct rank_case on_the_fake[] = {CASE(hardware_is_not_held_to_it)};
    const struct suite suites[] = {
        {2, HOSTS, CASES(cases), .no_context = true, .fresh = true},
        {2, ONE_HOST, CASES(on_the_fake), .no_context = true, .fresh = true}};
    return run_suites(suites, COUNT_OF(suites));
}
