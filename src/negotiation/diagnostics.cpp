#include "negotiation/diagnostics.hpp"

#include "base/text.hpp"
#include "negotiation/provider_names.hpp"
#include "negotiation/tcp_settings.hpp"

#include <algorithm>

namespace ofishim {
namespace {

constexpr const char *never_proposed = "rank 0 cannot use it";

// "provider (domains): reason" for each provider that `counts`, with its best offer's reason.
template <class Counts> std::vector<std::string> rejections(const Survey &survey, Counts &&counts)
{
    std::vector<std::string> lines;
    const auto end = survey.offers.end();
    for (auto best = survey.offers.begin(); best != end;) {
        const auto next = std::find_if(
            best, end, [&](const Offer &each) { return each.provider != best->provider; });
        const auto tried = std::find_if(
            best, next, [](const Offer &each) { return !each.unwanted && !each.reason.empty(); });
        const Offer &shown = tried != next ? *tried : *best;
        if (counts(shown)) {
            std::vector<std::string_view> domains;
            for (auto each = best; each != next && domains.size() < 8; ++each) {
                const std::string_view domain = each->interface.domain;
                if (each->reason == shown.reason && std::ranges::count(domains, domain) == 0) {
                    domains.push_back(domain);
                }
            }
            lines.push_back(format("%s (%s): %s", shown.provider.c_str(), join(domains).c_str(),
                                   shown.reason.empty() ? never_proposed : shown.reason.c_str()));
        }
        best = next;
    }
    return lines;
}

// Why `chosen` is not on one of the interfaces that the user's list prefers. One that merely has a
// slower provider is not missed.
std::vector<std::string> skipped_interfaces(const Survey &survey, const NameList &interfaces,
                                            const Offer &chosen)
{
    std::vector<std::string> lines;
    for (size_t place = 0; interfaces.asks() && place < chosen.interface_place; ++place) {
        const auto same_provider = std::ranges::find_if(survey.offers, [&](const Offer &offer) {
            return offer.provider == chosen.provider &&
                   offer.interface.is_named(interfaces.names[place]);
        });
        if (same_provider != survey.offers.end()) {
            const std::string &reason = same_provider->reason;
            lines.push_back(format("%s (%s): %s", chosen.provider.c_str(),
                                   same_provider->interface.domain.c_str(),
                                   reason.empty() ? never_proposed : reason.c_str()));
        } else if (auto line = unmatched_interface(interfaces, place, survey.offers);
                   !line.empty()) {
            lines.push_back(std::move(line));
        }
    }
    return lines;
}

// Adds each line that `text` lacks.
void append_new(std::string &text, const std::vector<std::string> &lines, const char *before_each)
{
    for (const std::string &line : lines) {
        if (text.find(line) == std::string::npos) text.append(before_each).append(line);
    }
}

} // namespace

std::vector<Candidate> list_candidates(const Survey &survey, const Offer &chosen,
                                       const Offer *atomics)
{
    const auto reason_of = [&](const Offer &offer) -> std::string {
        if (&offer == &chosen) return {};
        if (&offer == atomics) return "it serves only the atomics";
        if (!offer.reason.empty()) return offer.reason;
        if (offer.provider == chosen.provider) {
            return format("%s on %s suits the job better", chosen.interface.domain.c_str(),
                          chosen.interface.fabric.c_str());
        }
        if (&offer > &chosen) return "it ranks below " + chosen.provider;
        const bool short_of_atomics = chosen.as(Role::everything).info != nullptr &&
                                      offer.as(Role::everything).info == nullptr;
        if (short_of_atomics) return "it has no native atomics";
        const bool poorer =
            ((offer.as(Role::transfers).caps ^ chosen.as(Role::transfers).caps) & ~FI_HMEM) != 0;
        return poorer ? "more would have to be emulated on it" : never_proposed;
    };
    std::vector<Candidate> candidates;
    candidates.reserve(survey.offers.size());
    for (const Offer &offer : survey.offers) {
        // A device is offered once for each of its addresses.
        const auto is_listed = [&](const Offer &other) {
            return other.provider == offer.provider &&
                   other.interface.fabric == offer.interface.fabric &&
                   other.interface.domain == offer.interface.domain;
        };
        const auto earlier = std::span(survey.offers.data(), &offer);
        if (&offer != &chosen && (is_listed(chosen) || std::ranges::any_of(earlier, is_listed)))
            continue;
        candidates.push_back(
            {offer.provider, offer.interface.fabric, offer.interface.domain, reason_of(offer)});
    }
    return candidates;
}

std::string fallback_warning(const Survey &survey, const Settings &settings, JobShape job,
                             const Offer &chosen)
{
    const auto missed = [&](const Offer &offer) {
        if (offer.provider_place < chosen.provider_place) return true;
        const Tier tier = offer.quirks.tier;
        const bool much_better = tier < chosen.quirks.tier &&
                                 (tier == Tier::hardware ||
                                  (tier == Tier::tcp && chosen.quirks.tier == Tier::last_resort));
        return much_better && !offer.unwanted && offer.provider_place == chosen.provider_place;
    };
    std::string reasons;
    append_new(reasons,
               absent_providers(settings.providers, chosen.provider_place, survey.existing.get()),
               "; ");
    append_new(reasons, rejections(survey, missed), "; ");
    append_new(reasons, survey.failed_checks, "; ");
    append_new(reasons, skipped_interfaces(survey, settings.interfaces, chosen), "; ");
    if (!job.one_host && chosen.interface.reach == Reach::loopback && !settings.interfaces.asks()) {
        reasons += "; the job spans hosts, but there is only loopback";
    }
    std::string mistake = libfabric_filter_mistake();
    if (reasons.empty()) return mistake;
    append_new(reasons, {survey.release_note, mistake}, "; ");
    return format("falling back to %s on %s%s", chosen.provider.c_str(),
                  chosen.interface.domain.c_str(), reasons.c_str());
}

void fail_without_provider(const Library &library, const Survey &survey, const Settings &settings)
{
    const NameList &providers = settings.providers;
    const auto asked_for = [&](const Offer &offer) {
        return !providers.asks() || offer.provider_place < providers.names.size();
    };
    std::string lines;
    append_new(lines, absent_providers(providers, providers.names.size(), survey.existing.get()),
               "\n  ");
    append_new(lines, rejections(survey, asked_for), "\n  ");
    append_new(lines, survey.failed_checks, "\n  ");
    if (lines.empty()) lines = "\n  it lists no provider";
    append_new(lines, {survey.release_note}, "\n  ");
    // The likeliest cause goes in the first line, which may be all that a log keeps.
    const std::string mistake = libfabric_filter_mistake();
    lines += libfabric_filter_note(mistake + lines);
    std::string request = providers.asks()
                              ? format(" among those that %s names (%.200s)",
                                       providers.origin.c_str(), join(providers.names).c_str())
                              : "";
    if (const auto limits = tcp_limits(); !limits.empty()) request += " with " + join(limits);
    if (!mistake.empty()) request += ", and " + mistake;
    fail(OFISHIM_ERR_NO_PROVIDER, "libfabric %u.%u at %s has no usable provider%s:%s",
         FI_MAJOR(library.version), FI_MINOR(library.version), library.path.c_str(),
         request.c_str(), lines.c_str());
}

} // namespace ofishim
