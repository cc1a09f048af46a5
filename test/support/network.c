#include "network.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static bool in_test_network;
static bool on_test_host;

static int open_namespace(void)
{
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

static int new_namespace(void)
{
    return unshare(CLONE_NEWNET) == 0 ? open_namespace() : -1;
}

// Feeds a script to `tool`, which is a constant, in the calling thread's namespace.
__attribute__((format(printf, 2, 3))) static bool feed(const char *tool, const char *format, ...)
{
    char script[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(script, sizeof script, format, arguments);
    va_end(arguments);
    char command[1024];
    (void)snprintf(command, sizeof command, "PATH=$PATH:/usr/sbin:/sbin %s <<'END'\n%s\nEND\n",
                   tool, script);
    return system(command) == 0; // NOLINT(cert-env33-c): no text from outside the test.
}

bool has_rdma_device(void)
{
    return getenv("TEST_RDMA_DEVICE") != NULL;
}

// The kernel marks a link as running some time later, and until then libfabric does not list it.
static bool link_comes_up(void)
{
    const int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq link = {.ifr_name = "eth0"};
    for (int tries = 0; tries < 10000 && ioctl(probe, SIOCGIFFLAGS, &link) == 0 &&
                        (link.ifr_flags & IFF_RUNNING) == 0;
         tries++)
        usleep(1000);
    close(probe);
    return (link.ifr_flags & IFF_RUNNING) != 0;
}

static const char *build(struct network *network, int host_count)
{
    static const char refused[] = "network namespaces are not allowed here";
    static const char no_links[] = "ip(8) cannot set up links here";
    if (host_count > 1) {
        network->hub = new_namespace();
        if (network->hub < 0) return refused;
        if (!feed("ip -batch -", "link add hub up type bridge")) return no_links;
    }
    for (int host = 0; host < host_count; host++) {
        network->hosts[host] = new_namespace();
        if (network->hosts[host] < 0) return refused;
        network->host_count++;
        if (host_count == 1) return feed("ip -batch -", "link set lo up") ? NULL : no_links;
        if (!feed(
                "ip -batch -",
                "link set lo up\nlink add eth0 type veth peer name port%d netns /proc/%d/fd/%d\n"
                "link set eth0 addrgenmode none\naddr add 10.77.0.%d/24 dev eth0\nlink set eth0 up",
                host, getpid(), network->hub, host + 1) ||
            setns(network->hub, CLONE_NEWNET) != 0 ||
            !feed("ip -batch -", "link set port%d master hub up", host) ||
            setns(network->hosts[host], CLONE_NEWNET) != 0 || !link_comes_up()) {
            return no_links;
        }
    }
    return NULL;
}

const char *network_create(struct network *network, int host_count)
{
    *network = (struct network){.hub = -1};
    if (has_rdma_device()) {
        while (network->host_count < host_count)
            network->hosts[network->host_count++] = open_namespace();
        return NULL;
    }
    const int home = open_namespace();
    const char *obstacle = build(network, host_count);
    if (network->hub >= 0 || network->host_count > 0) {
        assert_int_equal(setns(home, CLONE_NEWNET), 0);
    }
    close(home);
    if (obstacle != NULL) network_close(network);
    return obstacle;
}

void network_close(struct network *network)
{
    if (network->hub >= 0) close(network->hub);
    for (int host = 0; host < network->host_count; host++) close(network->hosts[host]);
    *network = (struct network){.hub = -1};
}

void network_enter(const struct network *network, int host)
{
    assert_int_equal(setns(network->hosts[host], CLONE_NEWNET), 0);
    in_test_network = !has_rdma_device();
    if (network->host_count == 1) return;
    char name[16];
    (void)snprintf(name, sizeof name, "host%d", host + 1);
    assert_int_equal(unshare(CLONE_NEWUTS), 0);
    assert_int_equal(sethostname(name, strlen(name)), 0);
    on_test_host = in_test_network;
}

bool network_change(const char *commands)
{
    return in_test_network && feed("ip -batch -", "%s", commands);
}

bool network_change_hosts(struct rank *self, const char *commands)
{
    const int ranks_per_host = self->placement == ONE_HOST ? self->size
                               : self->placement == MIXED  ? 2
                                                           : 1;
    bool *failed = self->shared;
    if (self->rank % ranks_per_host == 0) {
        char text[480];
        (void)snprintf(text, sizeof text, commands, self->rank / ranks_per_host + 1);
        if (!network_change(text)) *failed = true;
    }
    rank_meet(self, NULL);
    if (*failed) rank_skip("this kind of network cannot be made here");
    return !*failed;
}

bool network_drop_packets(int percent)
{
    assert_true(on_test_host); // Never touch the machine's own firewall.
    if (percent == 0) return feed("nft -f -", "delete table inet lossy");
    char rule[64] = "drop";
    if (percent < 100)
        (void)snprintf(rule, sizeof rule, "numgen random mod 100 < %d drop", percent);
    return feed("nft -f -",
                "table inet lossy {\n"
                "chain arriving { type filter hook input priority 0; iifname eth0 %s; }\n"
                "chain leaving { type filter hook output priority 0; oifname eth0 %s; }\n}",
                rule, rule);
}

bool network_limit_rate(int kilobits_per_second)
{
    assert_true(on_test_host);
    return feed("tc -batch -", "qdisc replace dev eth0 root tbf rate %dkbit burst 4kb latency 10s",
                kilobits_per_second);
}
