#include "dropin/libfabric/selection.hpp"

#include "dropin/libfabric/query.hpp"
#include "negotiation/provider_names.hpp"
#include "negotiation/ranking.hpp"
#include "negotiation/tcp_settings.hpp"

#include <algorithm>
#include <utility>

namespace ofishim::drop_in {

InfoList all_providers(const RealLibrary &real, uint32_t api_version)
{
    const auto at = [&](uint32_t version) {
        int ignored = 0;
        return forward(real, {layouts.size() - 1, version, nullptr, nullptr, 0, nullptr}, ignored);
    };
    InfoList list = at(api_version);
    if (!list) return at(real.version);
    fi_info *last = list.get();
    while (last->next != nullptr) last = last->next;
    last->next = at(real.version).release();
    return list;
}

InfoList select(const RealLibrary &real, uint32_t api_version, InfoList list)
{
    const DropInSettings &settings = real.settings;
    check_interface_names(settings.interfaces);
    if (!settings.providers.names.empty()) {
        check_provider_names(settings.providers, all_providers(real, api_version).get());
    }

    struct Entry {
        Offer offer;
        InfoList info;
    };
    const FreeInfo free = list.get_deleter();
    const std::vector<HostAddress> host = host_addresses();
    std::vector<Entry> kept;
    while (list) {
        InfoList info = std::move(list);
        list = InfoList(std::exchange(info->next, nullptr), free);
        Offer offer = make_offer(*info, real.version, host);
        apply_name_lists(offer, settings.providers, settings.interfaces);
        // Our order must not lift a provider that ignores the site's FI_TCP_ variables above tcp.
        if (offer.quirks.tier == Tier::tcp &&
            !tcp_settings_objection(offer, settings.providers, settings.interfaces, false)
                 .reason.empty()) {
            offer.quirks.tier = Tier::other;
        }
        if (offer.usable) kept.push_back({std::move(offer), std::move(info)});
    }
    std::ranges::stable_sort(kept, ranks_before, &Entry::offer);

    for (auto entry = kept.rbegin(); entry != kept.rend(); ++entry) {
        entry->info->next = list.release();
        list = std::move(entry->info);
    }
    return list;
}

} // namespace ofishim::drop_in
