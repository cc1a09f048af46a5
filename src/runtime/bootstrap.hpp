// What the ranks of a job tell each other while a context opens.
#pragma once

#include "base/group.hpp"
#include "base/settings.hpp"
#include "memory/local_ranks.hpp"
#include "negotiation/negotiation.hpp"
#include "ofi/address.hpp"
#include "transport/rail_map.hpp"

namespace ofishim {

// What the ranks exchange before negotiation.
struct Hello {
    uint64_t token;
    uint64_t host;     // host_identity().
    uint64_t lockable; // Unlimited unless it may use RDMA.
    uint64_t job;      // The time in milliseconds, and then random bits. Rank 0's names the job.
    uint8_t wire_version;
    bool native_atomics;
    bool open_membership;
    bool wants_summary;
    uint32_t stack; // network_stack_identity().
    bool asks_for_provider;
    bool progress_thread;
    Use rails;
    bool shared_memory;
    std::array<char, 68> host_name;
};

// The step before the ranks gather their Hellos, for use inside Group::together(). It makes room in
// `hellos`, gives the settings' warnings on rank 0, and returns this rank's Hello.
Hello start_bootstrap(const Group &group, const Settings &settings, std::vector<Hello> &hellos);

// The job, as its Hellos show it.
struct JobLayout {
    // Fails if the ranks disagree on what they must share.
    JobLayout(const std::vector<Hello> &hellos, int rank);

    // Whether the job uses rails on a provider like this.
    [[nodiscard]] bool wants_rails(bool connects, bool rdma) const noexcept;

    std::string job; // Unique, and in the order of the jobs' starts: "20260131T235959Z-0a1b2c3d".
    std::vector<int> hosts; // Each rank's, numbered in order of appearance.
    int host_count = 0;
    std::vector<std::string> host_names;
    int neighbour_count = 0; // Other ranks on this host.
    int founder = -1;        // The first rank of this host that shares memory.
    Placement placement;
    bool wants_summary = false;
    bool all_have_threads = true;
    bool needs_provider = false; // Even if the ranks turn out to reach each other's memory.
    Use rails = Use::off;
    std::optional<RailMap> rail_map; // Unless no provider would get rails.
};

// Collective: every rank's address on the provider that was chosen.
std::vector<Address> exchange_addresses(const Group &group, const Agreement &agreement,
                                        const std::vector<Hello> &hellos);

// The addresses of a job without a provider, at which nobody listens: loopback, port 0.
std::vector<Address> unreachable_addresses(const std::vector<Hello> &hellos);

} // namespace ofishim
