// What rank 0 proposes to try, in order, and which of its own offers each rank opens for it.
#pragma once

#include "negotiation/survey.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace ofishim {

// One endpoint of a proposal. Names are sent as hashes, since every rank gathers one from each.
struct EndpointSpec {
    uint32_t provider = 0; // 0: no such endpoint.
    uint32_t network = 0;
    uint32_t address_format = 0;
    uint32_t link_layer = 0; // No route joins InfiniBand to Ethernet.

    bool operator==(const EndpointSpec &) const = default;
};

struct Proposal {
    EndpointSpec first;          // With no provider: rank 0 has nothing left.
    EndpointSpec atomics;        // A second endpoint.
    Role role = Role::transfers; // Of the first.
    bool routed = false;         // Any network of the same address format will do.
    std::array<uint8_t, 2> unused{};

    bool operator==(const Proposal &) const = default;
};

// Never 0.
uint32_t digest(std::string_view bytes) noexcept;

// Best first. Gives a reason to each usable offer that cannot meet the caller's needs.
// `plain` says that it is a PlainCaller.
std::vector<Proposal> make_proposals(std::vector<Offer> &offers, const Settings &settings,
                                     bool plain = false);

// This rank's offers that fit, one for each NIC, best first. If some are on the network of `spec`,
// only those.
std::vector<Offer *> matching_offers(std::vector<Offer> &offers, const EndpointSpec &spec,
                                     Role role, bool routed);

// The one of them to try first, or null. The nearest NICs are assigned to ranks by their `turn`.
Offer *match_offer(std::vector<Offer> &offers, const EndpointSpec &spec, Role role, bool routed,
                   int turn);

} // namespace ofishim
