#include "negotiation/ranking.hpp"

#include "base/text.hpp"
#include "negotiation/provider_names.hpp"
#include "negotiation/tcp_settings.hpp"

#include <algorithm>
#include <sys/socket.h>
#include <tuple>

namespace ofishim {
namespace {

void reject(Offer &offer, std::string reason, bool unwanted)
{
    if (!offer.usable) return;
    offer.usable = false;
    offer.unwanted = unwanted;
    offer.reason = std::move(reason);
}

void apply_limits(Offer &offer, const NameList &providers, JobShape job)
{
    if (offer.quirks.tier == Tier::on_request && !is_requested(providers, offer.provider)) {
        reject(offer, "it is used only when OFISHIM_PROVIDER names it", true);
    }
    if (!offer.ruled_out_by.empty())
        reject(offer, "it is ruled out by " + offer.ruled_out_by, false);
    if (!offer.has_variant()) {
        reject(offer, "it offers no reliable-datagram endpoint in a mode that we handle", false);
    }
    const int peers = offer.quirks.host_peers;
    if (peers != 0 && !job.one_host) reject(offer, "it does not reach other hosts", false);
    if (peers != 0 && job.size > peers) {
        reject(offer, format("it serves at most %d ranks", peers), false);
    }
}

void apply_tcp_settings(Offer &offer, const Settings &settings, bool private_job)
{
    if (!provider_preference(settings.providers, offer.provider)) return;
    Objection objection =
        tcp_settings_objection(offer, settings.providers, settings.interfaces, private_job);
    if (!objection.reason.empty()) reject(offer, std::move(objection.reason), objection.unwanted);
}

// Other providers do not listen on IP ports, or are slow or broken on loopback.
bool listens_on_ip(const Offer &offer)
{
    return offer.quirks.tier != Tier::hardware && offer.interface.address.family != 0;
}

const char *why_unreachable(Reach reach)
{
    switch (reach) {
    case Reach::container_bridge: return "a container's bridge does not reach other hosts";
    case Reach::link_local: return "a link-local address may not reach other hosts";
    default: return "loopback does not reach other hosts";
    }
}

// An interface of doubtful reach stays only where its provider has nothing better.
void apply_reach(std::vector<Offer> &offers, bool private_job)
{
    const auto has = [&](const Offer &like, auto &&fits) {
        return std::ranges::any_of(offers, [&](const Offer &other) {
            return other.usable && other.provider == like.provider && fits(other.interface.reach);
        });
    };
    for (Offer &offer : offers) {
        const Reach reach = offer.interface.reach;
        if (private_job && listens_on_ip(offer) &&
            has(offer, [](Reach other) { return other == Reach::loopback; })) {
            if (reach != Reach::loopback) {
                reject(offer, "a job on one host listens only on loopback", true);
            }
        } else if (has(offer, [&](Reach other) {
                       return other < reach &&
                              (other == Reach::ordinary || reach == Reach::loopback);
                   })) {
            reject(offer, why_unreachable(reach), true);
        }
    }
}

bool ranks_before(const Offer &one, const Offer &other)
{
    const auto key = [](const Offer &offer) {
        return std::tuple(offer.provider_place, offer.quirks.tier, offer.quirks.rank,
                          std::string_view(offer.provider), !offer.usable, offer.interface_place,
                          offer.interface.reach, offer.interface.address.family == AF_INET6);
    };
    return key(one) < key(other);
}

} // namespace

Offer make_offer(const fi_info &info, uint32_t library_version,
                 const std::vector<HostAddress> &host)
{
    return {.provider = std::string(provider_of(info)),
            .quirks = quirks_of(info, library_version),
            .interface = Interface(info, host)};
}

void apply_name_lists(Offer &offer, const NameList &providers, const NameList &interfaces)
{
    const auto provider_place = provider_preference(providers, offer.provider);
    offer.provider_place = provider_place.value_or(providers.names.size());
    if (!provider_place) reject(offer, providers.origin + " leaves it out", true);
    if (offer.quirks.host_peers != 0) return; // It has no interface.
    const auto interface_place = offer.interface.preference(interfaces);
    offer.interface_place = interface_place.value_or(interfaces.names.size());
    if (!interface_place) reject(offer, interfaces.origin + " leaves it out", true);
}

std::string unmatched_interface(const NameList &interfaces, size_t place,
                                const std::vector<Offer> &offers)
{
    const std::string &name = interfaces.names[place];
    const auto matches = [&](const Offer &offer) { return offer.interface.is_named(name); };
    if (std::ranges::any_of(offers, matches)) return {};
    return format("%s names %.100s, which matches no interface that is up here",
                  interfaces.origin.c_str(), name.c_str());
}

void rank_offers(std::vector<Offer> &offers, const Settings &settings, JobShape job)
{
    const bool private_job = job.one_host && !settings.open_membership;
    for (Offer &offer : offers) {
        apply_tcp_settings(offer, settings, private_job);
        apply_name_lists(offer, settings.providers, settings.interfaces);
        apply_limits(offer, settings.providers, job);
    }
    if (!settings.interfaces.asks()) apply_reach(offers, private_job);
    // Among equals libfabric's order stands, which puts the faster link first.
    std::ranges::stable_sort(offers, ranks_before);
}

} // namespace ofishim
