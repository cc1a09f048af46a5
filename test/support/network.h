// Test hosts: network namespaces on a bridge that has no route out. They end with their last user.
#pragma once

#include "job.h"

OFISHIM_BEGIN_DECLS

struct network {
    int hub; // Descriptors of namespaces.
    int hosts[JOB_MAX_RANKS];
    int host_count;
};

// TEST_RDMA_DEVICE=1: the ranks stay in the namespace that has the device, which with-rdma keeps
// from any other network, and hosts differ only in name.
bool has_rdma_device(void);

// Host N, from 0, is "hostN+1" at 10.77.0.N+1 on eth0; a lone host has only loopback. Returns null,
// or why the hosts cannot be made.
const char *network_create(struct network *network, int host_count);
void network_close(struct network *network);
// Moves the calling process to `host`.
void network_enter(const struct network *network, int host);

// In a rank: gives ip(8) these lines, of under 500 bytes, on its host. Returns false if they fail,
// or if the rank is on the machine's own network.
bool network_change(const char *commands);
// Collective: the same on every host, with the host's number, from 1, for each %1$d. If it fails on
// one, skips the test and returns false.
bool network_change_hosts(struct rank *self, const char *commands);

// In a rank on one of several hosts: drops this share of the packets that reach or leave its host,
// until called with 0. Returns false if nftables is missing.
bool network_drop_packets(int percent);
// Likewise limits what its host sends. Returns false if the kernel cannot.
bool network_limit_rate(int kilobits_per_second);

OFISHIM_END_DECLS
