// Choosing, on all ranks alike, the best provider that opens on every one of them and carries
// messages between their hosts.
#pragma once

#include "base/group.hpp"
#include "base/log.hpp"
#include "base/settings.hpp"
#include "loader/library.hpp"
#include "negotiation/plain_caller.hpp"
#include "negotiation/provider_defaults.hpp"
#include "ofi/endpoint.hpp"

#include <memory>
#include <string>
#include <vector>

namespace ofishim {

struct Placement {
    bool one_host = true;       // All ranks of the group share a host.
    int host_rank = 0;          // This rank's place among those of its host.
    bool first_on_stack = true; // No lower rank shares its network stack, as containers may.
    int host = 0;               // The number of this rank's host.
    uint64_t lockable = unlimited_pins; // What this rank may still pin.
    JobScale scale{};
};

struct Candidate {
    std::string provider;
    std::string fabric;
    std::string domain;
    std::string reason; // Why it lost; empty for the one chosen.
};

struct Agreement {
    std::unique_ptr<Endpoint> endpoint;
    std::unique_ptr<Endpoint> atomics_endpoint; // Only when native atomics need one of their own.
    bool channels = false;                      // The provider has connected endpoints too.
    uint64_t pin_reserve = 0;          // What the provider will pin later, if that is limited.
    std::vector<Candidate> candidates; // Best first.
    // For a PlainCaller: what the endpoints were opened from, fit for its headers.
    InfoList info;
    InfoList atomics_info;
    uint64_t caps = 0; // Those that the first endpoint was asked for on every rank.
};

// Collective. Throws on every rank or on none.
Agreement negotiate(const Library &library, const Settings &settings, Placement placement,
                    const Group &group, const Log &log, const PlainCaller *plain = nullptr);

} // namespace ofishim
