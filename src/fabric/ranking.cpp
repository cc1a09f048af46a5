#include "fabric/ranking.hpp"

#include "base/text.hpp"
#include "fabric/provider_names.hpp"

#include <algorithm>
#include <sys/socket.h>
#include <tuple>

namespace ofishim {
namespace {

void refuse(Offer &offer, std::string reason, bool unwanted)
{
    if (!offer.usable) return;
    offer.usable = false;
    offer.unwanted = unwanted;
    offer.reason = std::move(reason);
}

void apply_settings(Offer &offer, const Settings &settings)
{
    const auto provider_place = provider_preference(settings.providers, offer.provider);
    offer.provider_place = provider_place.value_or(settings.providers.names.size());
    if (!provider_place) refuse(offer, settings.providers.origin + " leaves it out", true);
    if (offer.quirks.tier == Tier::on_request &&
        !is_requested(settings.providers, offer.provider)) {
        refuse(offer, "it is used only when OFISHIM_PROVIDER names it", true);
    }
    if (offer.quirks.host_peers != 0) return; // It has no interface.
    const auto interface_place = offer.interface.preference(settings.interfaces);
    offer.interface_place = interface_place.value_or(settings.interfaces.names.size());
    if (!interface_place) refuse(offer, settings.interfaces.origin + " leaves it out", true);
}

void apply_limits(Offer &offer, JobShape job)
{
    if (std::ranges::none_of(offer.variants, [](const Variant &each) { return each.info; })) {
        refuse(offer, "it offers no reliable-datagram endpoint in a mode that we handle", false);
    }
    const int peers = offer.quirks.host_peers;
    if (peers != 0 && !job.one_host) refuse(offer, "it does not reach other hosts", false);
    if (peers != 0 && job.size > peers) {
        refuse(offer, format("it serves at most %d ranks", peers), false);
    }
}

// Other providers do not listen on IP ports, or are slow or broken on loopback.
bool listens_on_ip(const Offer &offer)
{
    return offer.quirks.tier != Tier::hardware && offer.interface.address.family != 0;
}

const char *objection_to(Reach reach)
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
                refuse(offer, "a job on one host listens only on loopback", true);
            }
        } else if (has(offer, [&](Reach other) {
                       return other < reach &&
                              (other == Reach::ordinary || reach == Reach::loopback);
                   })) {
            refuse(offer, objection_to(reach), true);
        }
    }
}

} // namespace

void rank_offers(std::vector<Offer> &offers, const Settings &settings, JobShape job)
{
    for (Offer &offer : offers) {
        apply_settings(offer, settings);
        apply_limits(offer, job);
    }
    if (!settings.interfaces.asks()) apply_reach(offers, job.one_host && !settings.open_membership);

    // Among equals libfabric's order stands, which puts the faster link first.
    std::ranges::stable_sort(offers, {}, [](const Offer &offer) {
        return std::tuple(offer.provider_place, offer.quirks.tier, offer.quirks.rank,
                          std::string_view(offer.provider), !offer.usable, offer.interface_place,
                          offer.interface.reach, offer.interface.address.family == AF_INET6);
    });
}

} // namespace ofishim
