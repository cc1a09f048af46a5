#include "negotiation/survey.hpp"

#include "negotiation/provider_names.hpp"
#include "ofi/connection.hpp"

#include <rdma/fi_domain.h>

#include <algorithm>
#include <map>
#include <set>

namespace ofishim {
namespace {

// Each step leaves more to be emulated.
constexpr std::array<uint64_t, 4> capability_sets{FI_TAGGED | FI_RMA, FI_MSG | FI_RMA, FI_TAGGED,
                                                  FI_MSG};

// Offers every mode that we handle and asks for no sizes or order, which would rule providers out.
InfoList hints_for(const Library &library, uint64_t caps)
{
    InfoList hints = copy_info(library, nullptr);
    hints->caps = caps;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_RDM;
    fi_domain_attr &domain = *hints->domain_attr;
    domain.threading = FI_THREAD_DOMAIN;
    domain.data_progress = FI_PROGRESS_MANUAL; // Anything else starts threads that spin.
    domain.resource_mgmt = FI_RM_ENABLED;
    domain.mr_mode = FI_MR_LOCAL | FI_MR_RAW | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                     FI_MR_ENDPOINT;
    return hints;
}

// efa's two fabrics differ in their capabilities, and so are surveyed apart.
std::string_view kind_of(const fi_info &info, uint32_t library_version)
{
    return quirks_of(info, library_version).direct ? info.fabric_attr->name : provider_of(info);
}

class Surveyor {
public:
    Surveyor(const Library &library, Survey &survey, bool device_access)
        : library_(library), survey_(survey), device_access_(device_access)
    {
    }

    // Each provider is taken at the first step that it meets.
    void collect(Role role)
    {
        const uint64_t atomics = role == Role::transfers ? 0 : FI_ATOMIC;
        std::set<std::string_view> met;
        for (const uint64_t step : capability_sets) {
            const uint64_t caps = (role == Role::atomics ? 0 : step) | atomics;
            std::set<std::string_view> meeting;
            const InfoList hints = hints_for(library_, caps);
            for (const fi_info *info = query(*hints); info != nullptr; info = info->next) {
                const std::string_view provider = kind_of(*info, library_.version);
                if (met.contains(provider) || is_helper_provider(provider)) continue;
                meeting.insert(provider);
                Offer &offer = offer_of(*info);
                if (offer.as(role).info != nullptr) continue;
                if (atomics != 0 && offer.quirks.broken_atomics) continue;
                // Atomics on a device are never the provider's.
                const bool for_devices = device_access_ && atomics == 0 && (caps & FI_RMA) != 0;
                const fi_info *best =
                    for_devices ? refined(*info, offer.quirks, *hints, FI_HMEM) : nullptr;
                offer.as(role).caps = best != nullptr ? caps | FI_HMEM : caps;
                if (best == nullptr) best = refined(*info, offer.quirks, *hints, 0);
                offer.as(role).info = best != nullptr ? best : info;
            }
            met.merge(meeting);
            if (role == Role::atomics || all_cores_among(met)) return;
        }
    }

    // Lists the providers that met no step, so that the user can see why they lost.
    void add_unsuitable()
    {
        std::set<std::string> cores;
        for (const Offer &offer : survey_.offers) cores.emplace(core_of(offer.provider));
        for (const fi_info *info = survey_.existing.get(); info != nullptr; info = info->next) {
            const std::string_view provider = provider_of(*info);
            const bool listed = cores.contains(std::string(core_of(provider)));
            if (!listed && !is_helper_provider(provider)) offer_of(*info);
        }
    }

private:
    const fi_info *query(const fi_info &hints)
    {
        return survey_.lists.emplace_back(query_info(library_, &hints)).get();
    }

    // Asks again for what suits this provider alone, and would rule out others. Null if there
    // is no such thing, or it lacks it.
    const fi_info *refined(const fi_info &info, const Quirks &quirks, const fi_info &hints,
                           uint64_t more_caps)
    {
        const uint64_t order = (hints.caps & FI_RMA) != 0 ? quirks.order : 0;
        if (order == 0 && !quirks.has_local_path && more_caps == 0) return nullptr;
        const auto [answer, is_new] =
            refined_.try_emplace({provider_of(info), hints.caps | more_caps});
        if (is_new) {
            const InfoList narrow = copy_info(library_, &hints);
            narrow->tx_attr->msg_order = narrow->rx_attr->msg_order = order;
            narrow->caps |= more_caps;
            if ((more_caps & FI_HMEM) != 0) narrow->domain_attr->mr_mode |= FI_MR_HMEM;
            if (quirks.has_local_path) narrow->caps |= FI_REMOTE_COMM;
            set_name(narrow->fabric_attr->prov_name, info.fabric_attr->prov_name);
            answer->second = query(*narrow);
        }
        const Interface wanted(info, host_);
        for (const fi_info *each = answer->second; each != nullptr; each = each->next) {
            if (provider_of(*each) == provider_of(info) && each->addr_format == info.addr_format &&
                same(Interface(*each, host_), wanted)) {
                return each;
            }
        }
        return nullptr;
    }

    static bool same(const Interface &one, const Interface &other)
    {
        return one.fabric == other.fabric && one.domain == other.domain &&
               one.address == other.address;
    }

    Offer &offer_of(const fi_info &info)
    {
        Offer made = make_offer(info, library_.version, host_);
        for (Offer &offer : survey_.offers) {
            if (offer.provider == made.provider && same(offer.interface, made.interface))
                return offer;
        }
        return survey_.offers.emplace_back(std::move(made));
    }

    [[nodiscard]] bool all_cores_among(const std::set<std::string_view> &providers) const
    {
        for (const fi_info *info = survey_.existing.get(); info != nullptr; info = info->next) {
            const std::string_view core = core_of(kind_of(*info, library_.version));
            const auto shares_core = [&](std::string_view each) { return core_of(each) == core; };
            if (!is_helper_provider(core) && std::ranges::none_of(providers, shares_core)) {
                return false;
            }
        }
        return true;
    }

    const Library &library_;
    Survey &survey_;
    bool device_access_;
    std::vector<HostAddress> host_ = host_addresses();
    // By provider and capabilities, so that one query serves all of its interfaces.
    std::map<std::pair<std::string_view, uint64_t>, const fi_info *> refined_;
};

} // namespace

Survey survey_providers(const Library &library, const Settings &settings, JobShape job,
                        JobScale scale)
{
    check_interface_names(settings.interfaces);
    Survey survey{
        .existing = start_with_defaults(library, settings, scale), .lists = {}, .offers = {}};
    check_provider_names(settings.providers, survey.existing.get());

    Surveyor surveyor(library, survey, settings.device_access);
    surveyor.collect(Role::transfers);
    if (settings.native_atomics) {
        surveyor.collect(Role::everything);
        surveyor.collect(Role::atomics);
    }
    surveyor.add_unsuitable();
    rank_offers(survey.offers, settings, job);
    return survey;
}

bool has_channels(const Library &library, const Offer &offer)
{
    const fi_info *info = offer.as(Role::transfers).info;
    return offer.quirks.channels && info != nullptr && offers_connections(library, *info);
}

} // namespace ofishim
