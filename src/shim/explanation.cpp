#include "shim/explanation.hpp"

#include "base/text.hpp"
#include "loader/loaded_files.hpp"
#include "negotiation/hint_replay.hpp"
#include "negotiation/provider_names.hpp"
#include "shim/process_settings.hpp"
#include "shim/translation.hpp"

#include <atomic>

namespace ofishim::shim {
namespace {

// Programs probe with queries that they expect to fail. Every MPI does, and reports a real failure
// itself; of another program's, the first few are taken to be real.
ofishim_log_level level_of_failure(bool hopeless)
{
    constexpr unsigned warnings = 3;
    static std::atomic<unsigned> count{0};
    static std::atomic<bool> hopeless_warned{false};
    if (hopeless) return hopeless_warned.exchange(true) ? OFISHIM_LOG_INFO : job_warning();
    return count++ < warnings && !has_loaded("libmpi") ? OFISHIM_LOG_WARN : OFISHIM_LOG_INFO;
}

template <class Explain>
void log_failure(const ofishim_fi_table &calls, bool hopeless, Explain &&explain)
{
    const ofishim_log_level level = level_of_failure(hopeless);
    if (!process_log().wants(level)) return; // Explaining takes many more queries.
    process_log()(level, "fi_getinfo found nothing in libfabric %u.%u at %s%s",
                  FI_MAJOR(calls.version()), FI_MINOR(calls.version()), calls.path,
                  explain().c_str());
}

// Of the providers that the caller or the settings name.
std::string missing_providers(const fi_info *hints, const fi_info *existing)
{
    NameList named = process_settings().providers;
    if (!named.asks()) named = {};
    const char *hinted =
        hints != nullptr && hints->fabric_attr != nullptr ? hints->fabric_attr->prov_name : nullptr;
    if (hinted != nullptr && *hinted != '^') named.names.emplace_back(hinted);
    std::string text;
    for (const std::string &line : absent_providers(named, named.names.size(), existing))
        text += "\n  " + line;
    if (const std::string mistake = libfabric_filter_mistake(); !mistake.empty())
        text += "\n  " + mistake;
    return text + libfabric_filter_note(text);
}

std::string explanation_of(const Query &query)
{
    const ShimSettings &settings = process_settings();
    const InfoList existing = query.all_providers();
    const HintEffects effects = replay_hints(query, existing.get());
    std::string text = "\n  asked for: " + join(effects.hints);
    for (const auto &[provider, hint] : effects.ruled_out_by) {
        const NameList &list = provider_preference(settings.providers, provider)
                                   ? settings.interfaces
                                   : settings.providers;
        text += format("\n  %s: ruled out by %s", provider.c_str(),
                       (hint.empty() ? list.origin : hint).c_str());
    }
    return text + missing_providers(query.hints, existing.get());
}

} // namespace

void explain_no_data(const Query &query, bool hopeless)
{
    log_failure(*query.calls, hopeless, [&] { return explanation_of(query); });
}

void explain_unknown_hint(const ofishim_fi_table &calls)
{
    log_failure(calls, false, [] { return format(": %s", unknown_hint_text); });
}

} // namespace ofishim::shim
