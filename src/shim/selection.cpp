#include "shim/selection.hpp"

#include "base/text.hpp"
#include "negotiation/provider_names.hpp"
#include "negotiation/ranking.hpp"
#include "shim/process_settings.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace ofishim::shim {
namespace {

struct Entry {
    Offer offer;
    InfoList info;
};

std::atomic<bool> fallback_warned{false};

bool has_lists()
{
    const ShimSettings &settings = process_settings();
    return !settings.providers.names.empty() || !settings.interfaces.names.empty();
}

// One for each entry of `list`, with its places in the settings.
std::vector<Offer> offers_in(const fi_info *list, uint32_t library_version)
{
    const ShimSettings &settings = process_settings();
    const std::vector<HostAddress> host = host_addresses();
    std::vector<Offer> offers;
    for (; list != nullptr; list = list->next) {
        offers.push_back(make_offer(*list, library_version, host));
        apply_name_lists(offers.back(), settings.providers, settings.interfaces);
    }
    return offers;
}

// The list of interfaces orders each provider's entries, and never lifts one provider over another.
void sort_entries(std::vector<Entry> &entries)
{
    std::ranges::stable_sort(entries, {},
                             [](const Entry &each) { return each.offer.provider_place; });
    for (auto first = entries.begin(); first != entries.end();) {
        const auto end = std::find_if(first, entries.end(), [&](const Entry &each) {
            return each.offer.provider != first->offer.provider;
        });
        std::ranges::stable_sort(first, end, {},
                                 [](const Entry &each) { return each.offer.interface_place; });
        first = end;
    }
}

void warn_of_fallback(const std::string &choice, const std::string &reasons)
{
    if (reasons.empty() || fallback_warned.exchange(true)) return;
    process_log()(job_warning(), "falling back to %s%s", choice.c_str(), reasons.c_str());
}

// Of the names before `best`'s. One that merely fails this query's hints is no fallback yet, since
// the query may be a probe.
std::string absent_before(const Offer &best, const fi_info *existing, uint32_t library_version)
{
    const ShimSettings &settings = process_settings();
    std::string reasons;
    for (const std::string &line :
         absent_providers(settings.providers, best.provider_place, existing))
        reasons += "; " + line;
    if (best.interface_place == 0) return reasons;
    const std::vector<Offer> offers = offers_in(existing, library_version);
    for (size_t place = 0; place < best.interface_place; ++place) {
        const std::string line = unmatched_interface(settings.interfaces, place, offers);
        if (!line.empty()) reasons += "; " + line;
    }
    return reasons;
}

} // namespace

const fi_info *Selection::existing(const Query &query)
{
    const Lock lock(mutex_);
    if (!existing_) existing_ = query.all_providers();
    return existing_->get();
}

InfoList Selection::apply(const Query &query, InfoList list)
{
    if (!has_lists()) return list;
    check_interface_names(process_settings().interfaces);
    check_provider_names(process_settings().providers, existing(query));

    const uint32_t library_version = query.calls->version();
    std::vector<Entry> kept;
    for (Offer &offer : offers_in(list.get(), library_version)) {
        InfoList info = std::move(list);
        list = InfoList(std::exchange(info->next, nullptr), info.get_deleter());
        if (offer.usable) kept.push_back({std::move(offer), std::move(info)});
    }
    sort_entries(kept);
    if (!kept.empty() && !fallback_warned) {
        const Offer &best = kept.front().offer;
        warn_of_fallback(best.provider + " on " + best.interface.domain,
                         absent_before(best, existing(query), library_version));
    }
    for (auto entry = kept.rbegin(); entry != kept.rend(); ++entry) {
        entry->info->next = list.release();
        list = std::move(entry->info);
    }
    return list;
}

bool Selection::leaves_nothing(const Query &query)
{
    const auto serves = [](const Offer &offer) {
        return offer.usable && !is_helper_provider(offer.provider);
    };
    return has_lists() &&
           std::ranges::none_of(offers_in(existing(query), query.calls->version()), serves);
}

void note_provider_in_use(const fi_fabric_attr &fabric) noexcept
try {
    const NameList &providers = process_settings().providers;
    const std::string provider(name_or_empty(fabric.prov_name));
    if (provider_preference(providers, provider).value_or(0) == 0) return;
    warn_of_fallback(provider, format("; %s names %.100s first, but the program did not take it",
                                      providers.origin.c_str(), providers.names.front().c_str()));
} catch (const std::bad_alloc &) {
    // The fabric is open, and only the warning is lost.
}

void leave_fallback_to_negotiation() noexcept
{
    fallback_warned = true;
}

} // namespace ofishim::shim
