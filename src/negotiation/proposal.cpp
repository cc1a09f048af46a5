#include "negotiation/proposal.hpp"

#include "base/hash.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

namespace ofishim {
namespace {

EndpointSpec spec_of(const Offer &offer, Role role)
{
    const Interface &interface = offer.interface;
    EndpointSpec spec{.provider = digest(offer.provider),
                      .network = digest(offer.quirks.fabric_is_nic ? "" : interface.fabric),
                      .address_format = offer.as(role).info->addr_format};
    if (core_quirks(offer.provider).fabric_spans_networks) {
        const auto subnet = std::as_bytes(std::span(interface.subnet.bytes));
        spec.network ^= static_cast<uint32_t>(stable_hash(subnet));
        spec.link_layer = digest(interface.link_layer);
    }
    if (offer.quirks.direct) spec.link_layer = digest(interface.fabric);
    return spec;
}

bool supports(const Offer &offer, Role role)
{
    return offer.usable && offer.as(role).info != nullptr;
}

// Null if the offer meets every need of the caller.
const char *unmet_need(const Offer &offer, Role role, const Settings &settings, bool plain)
{
    const uint64_t caps = offer.as(role).caps;
    if (settings.rma == OFISHIM_NEED_NATIVE) {
        if ((caps & FI_RMA) == 0) return "it has no native RMA";
        if (!plain && offer.quirks.delivery == Delivery::unconfirmed) {
            return "its native RMA cannot tell when a write has arrived";
        }
    }
    if (settings.tagged == OFISHIM_NEED_NATIVE && (caps & FI_TAGGED) == 0) {
        return "it has no native tagged messages";
    }
    if (settings.channels != OFISHIM_NEED_OPTIONAL && !offer.quirks.channels) {
        return "it has no connected endpoints for channels";
    }
    return nullptr;
}

// The best offer of each provider for a second endpoint, on `first`'s network if it can be.
std::vector<EndpointSpec> atomics_specs(const std::vector<Offer> &offers, const EndpointSpec &first)
{
    std::vector<EndpointSpec> specs;
    for (const Offer &offer : offers) {
        if (!supports(offer, Role::atomics)) continue;
        const EndpointSpec spec = spec_of(offer, Role::atomics);
        const auto known = std::ranges::find(specs, spec.provider, &EndpointSpec::provider);
        if (known == specs.end()) {
            specs.push_back(spec);
        } else if (spec.network == first.network && known->network != first.network) {
            *known = spec;
        }
    }
    return specs;
}

// Within a tier, less emulation beats a better provider; and a provider's every shared network
// comes before any route between networks.
using Order = std::tuple<size_t, Tier, int, size_t, bool>;

int emulation_cost(const Offer &offer, Role role, bool second_endpoint)
{
    const uint64_t caps = offer.as(role).caps;
    const bool emulates = (caps & FI_RMA) == 0 || (caps & FI_TAGGED) == 0;
    return (emulates ? 2 : 0) + (second_endpoint ? 1 : 0);
}

} // namespace

uint32_t digest(std::string_view bytes) noexcept
{
    return static_cast<uint32_t>(stable_hash(std::as_bytes(std::span(bytes)))) | 1U;
}

std::vector<Proposal> make_proposals(std::vector<Offer> &offers, const Settings &settings,
                                     bool plain)
{
    std::vector<std::pair<Order, Proposal>> ranked;
    size_t provider_start = 0;
    for (size_t at = 0; at < offers.size(); ++at) {
        Offer &offer = offers[at];
        if (offer.provider != offers[provider_start].provider) provider_start = at;
        const size_t before = ranked.size();
        const auto add = [&](Role role, const EndpointSpec &atomics) {
            for (const bool routed : {false, true}) {
                if (routed && offer.interface.reach == Reach::loopback) continue;
                const Order order{offer.provider_place, offer.quirks.tier,
                                  emulation_cost(offer, role, atomics.provider != 0),
                                  provider_start, routed};
                ranked.emplace_back(order, Proposal{spec_of(offer, role), atomics, role, routed});
            }
        };
        const char *lack =
            settings.native_atomics ? "it has no native atomics that work" : "it has no messages";
        for (const Role role : {Role::everything, Role::transfers}) {
            if (!supports(offer, role)) continue;
            if (const char *fault = unmet_need(offer, role, settings, plain)) {
                lack = fault;
                offer.as(role).failure = fault;
            } else if (role == Role::everything || !settings.native_atomics) {
                add(role, {});
            } else {
                for (const EndpointSpec &spec : atomics_specs(offers, spec_of(offer, role)))
                    add(role, spec);
            }
        }
        if (offer.usable && ranked.size() == before) offer.reason = lack;
    }
    std::ranges::stable_sort(ranked, {}, [](const auto &entry) { return entry.first; });

    std::vector<Proposal> proposals;
    for (const auto &[order, proposal] : ranked) {
        if (std::ranges::find(proposals, proposal) == proposals.end())
            proposals.push_back(proposal);
    }
    return proposals;
}

std::vector<Offer *> matching_offers(std::vector<Offer> &offers, const EndpointSpec &spec,
                                     Role role, bool routed)
{
    std::vector<Offer *> fitting;
    for (Offer &offer : offers) {
        if (!supports(offer, role) || !offer.as(role).failure.empty()) continue;
        EndpointSpec own = spec_of(offer, role);
        const bool loopback = offer.interface.reach == Reach::loopback;
        if (routed && (!loopback || role == Role::atomics)) own.network = spec.network;
        if (own == spec) fitting.push_back(&offer);
    }
    const auto shares = [&](const Offer *offer) { return spec_of(*offer, role) == spec; };
    if (std::ranges::any_of(fitting, shares)) std::erase_if(fitting, std::not_fn(shares));

    std::vector<Offer *> nics;
    for (Offer *offer : fitting) {
        const auto same_nic = [&](const Offer *other) {
            return offer->interface.domain == other->interface.domain;
        };
        if (std::ranges::none_of(nics, same_nic)) nics.push_back(offer);
    }
    return nics;
}

Offer *match_offer(std::vector<Offer> &offers, const EndpointSpec &spec, Role role, bool routed,
                   int turn)
{
    std::vector<Offer *> nics = matching_offers(offers, spec, role, routed);
    if (nics.empty()) return nullptr;
    const Offer &best = *nics.front();
    const bool hardware = best.quirks.tier == Tier::hardware;
    // Without a shared network, only RDMA NICs can be taken for equals.
    if (!hardware && spec_of(best, role) != spec) {
        const auto untried = std::ranges::find(nics, false, &Offer::failed_check);
        return untried != nics.end() ? *untried : nics.front();
    }
    std::erase_if(nics, [&](const Offer *offer) {
        return offer->interface.reach != best.interface.reach ||
               (!hardware && offer->interface_place != best.interface_place);
    });
    const unsigned nearest = std::ranges::min(nics, {}, &Offer::distance)->distance;
    std::erase_if(nics, [&](const Offer *offer) { return offer->distance != nearest; });
    return nics[static_cast<size_t>(turn) % nics.size()];
}

} // namespace ofishim
