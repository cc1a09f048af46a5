#include "negotiation/survey.hpp"

#include "negotiation/hint_replay.hpp"
#include "negotiation/provider_names.hpp"
#include "negotiation/survey_hints.hpp"
#include "ofi/connection.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ofishim {
namespace {

// Each step leaves more to be emulated.
constexpr std::array<uint64_t, 4> capability_sets{FI_TAGGED | FI_RMA, FI_MSG | FI_RMA, FI_TAGGED,
                                                  FI_MSG};

// efa's two fabrics differ in their capabilities, and so are surveyed apart.
std::string_view kind_of(const fi_info &info, uint32_t library_version)
{
    return quirks_of(info, library_version).direct ? info.fabric_attr->name : provider_of(info);
}

class Surveyor {
public:
    Surveyor(const Library &library, Survey &survey, bool device_access, const PlainCaller *plain)
        : library_(library), survey_(survey), device_access_(device_access), plain_(plain)
    {
    }

    // Each provider is taken at the first step that it meets.
    void collect(Role role)
    {
        const uint64_t atomics = role == Role::transfers ? 0 : FI_ATOMIC;
        std::set<std::string_view> met;
        for (const uint64_t step : capability_sets) {
            std::set<std::string_view> meeting;
            const InfoList hints = hints_for((role == Role::atomics ? 0 : step) | atomics);
            const uint64_t caps = hints->caps;
            for (const fi_info *info = query(*hints); info != nullptr; info = info->next) {
                const std::string_view provider = kind_of(*info, library_.version);
                if (met.contains(provider) || is_helper_provider(provider) ||
                    lost_remote_access(*hints, *info))
                    continue;
                meeting.insert(provider);
                Offer &offer = offer_of(*info);
                if (offer.as(role).info != nullptr) continue;
                if ((caps & FI_ATOMIC) != 0 && offer.quirks.broken_atomics) continue;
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

    // Those that the caller's own hints rule out get the hint as their reason.
    void blame_hints()
    {
        std::optional<HintEffects> effects;
        const InfoList least = hints_for(capability_sets.back());
        for (Offer &offer : survey_.offers) {
            if (offer.has_variant()) continue;
            if (!effects) {
                effects = replay_hints({.calls = library_.calls,
                                        .version = library_.api_version(),
                                        .hints = least.get()},
                                       survey_.existing.get());
            }
            const std::string &hint = effects->ruled_out_by[offer.provider];
            if (!hint.empty()) offer.ruled_out_by = hint;
        }
    }

private:
    [[nodiscard]] InfoList hints_for(uint64_t caps) const
    {
        return survey_hints(library_, caps, plain_ != nullptr ? plain_->hints : nullptr);
    }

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
        const bool remote_only = quirks.has_local_path && plain_ == nullptr;
        if (order == 0 && !remote_only && more_caps == 0) return nullptr;
        const auto [answer, is_new] =
            refined_.try_emplace({provider_of(info), hints.caps | more_caps});
        if (is_new) {
            const InfoList narrow = copy_info(library_, &hints);
            narrow->tx_attr->msg_order |= order;
            narrow->rx_attr->msg_order |= order;
            narrow->caps |= more_caps;
            if ((more_caps & FI_HMEM) != 0) narrow->domain_attr->mr_mode |= FI_MR_HMEM;
            if (remote_only) narrow->caps |= FI_REMOTE_COMM;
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
    const PlainCaller *plain_;
    std::vector<HostAddress> host_ = host_addresses();
    // By provider and capabilities, so that one query serves all of its interfaces.
    std::map<std::pair<std::string_view, uint64_t>, const fi_info *> refined_;
};

} // namespace

Survey survey_providers(const Library &library, const Settings &settings, JobShape job,
                        JobScale scale, const PlainCaller *plain)
{
    check_interface_names(settings.interfaces);
    Survey survey;
    survey.existing = plain != nullptr ? query_info(library, nullptr)
                                       : start_with_defaults(library, settings, scale);
    check_provider_names(settings.providers, survey.existing.get());

    Surveyor surveyor(plain != nullptr ? plain->library : library, survey, settings.device_access,
                      plain);
    surveyor.collect(Role::transfers);
    if (settings.native_atomics || plain != nullptr) surveyor.collect(Role::everything);
    if (settings.native_atomics) surveyor.collect(Role::atomics);
    surveyor.add_unsuitable();
    if (plain != nullptr && plain->hints != nullptr) surveyor.blame_hints();
    rank_offers(survey.offers, settings, job);
    return survey;
}

bool has_channels(const Library &library, const Offer &offer)
{
    const fi_info *info = offer.as(Role::transfers).info;
    return offer.quirks.channels && info != nullptr && offers_connections(library, *info);
}

} // namespace ofishim
