#include "negotiation/provider_names.hpp"

#include "base/error.hpp"
#include "base/setting_value.hpp"
#include "base/text.hpp"
#include "ofi/quirks.hpp"

#include <algorithm>
#include <cstdlib>

namespace ofishim {
namespace {

std::string without_prefixes(std::string_view name)
{
    std::string bare = lower_case(name);
    for (size_t at = 0; (at = bare.find("ofi_")) != std::string::npos;) bare.erase(at, 4);
    return bare;
}

std::optional<SettingValue> filter_variable()
{
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    return SettingValue::of("FI_PROVIDER", std::getenv("FI_PROVIDER"));
}

std::string libfabric_filter_text()
{
    const auto value = filter_variable();
    return value ? format("FI_PROVIDER=\"%.200s\"", value->text().c_str()) : "";
}

NameList libfabric_filter()
{
    try {
        const auto value = filter_variable();
        return value ? value->as_names() : NameList{};
    } catch (const Error &) {
        return {}; // Only libfabric decides whether its variable is valid.
    }
}

std::vector<std::string_view> providers_in(const fi_info *list)
{
    std::vector<std::string_view> names;
    for (; list != nullptr; list = list->next) {
        const std::string_view name = provider_of(*list);
        if (!is_helper_provider(name) && std::ranges::find(names, name) == names.end()) {
            names.push_back(name);
        }
    }
    return names;
}

bool names_any(std::string_view name, const std::vector<std::string_view> &providers)
{
    return std::ranges::any_of(providers, [&](auto each) { return names_provider(name, each); });
}

} // namespace

bool names_provider(std::string_view name, std::string_view provider)
{
    const std::string wanted = without_prefixes(name);
    const std::string whole = without_prefixes(provider);
    const std::string_view core = core_of(whole);
    return wanted == whole || wanted == core || whole.ends_with(";" + wanted) ||
           (wanted == "tcp" && core == "net");
}

std::optional<size_t> provider_preference(const NameList &list, std::string_view provider)
{
    return list.preference([&](const std::string &name) { return names_provider(name, provider); });
}

bool is_requested(const NameList &list, std::string_view provider)
{
    const auto asks = [&](const NameList &names) {
        return names.asks() && provider_preference(names, provider);
    };
    return asks(list) || asks(libfabric_filter());
}

void check_provider_names(const NameList &list, const fi_info *existing)
{
    std::vector<std::string_view> valid = known_providers();
    // We do not rank these, but a setting that names one must also work on hosts that lack it.
    valid.insert(valid.end(), {"bgq", "lpp", "psm", "usnic"});
    for (const std::string_view provider : providers_in(existing)) {
        if (std::ranges::find(valid, provider) == valid.end()) valid.push_back(provider);
    }
    for (const std::string &name : list.names) {
        if (names_any(name, valid)) continue;
        fail(
            OFISHIM_ERR_SETTING,
            "%s names \"%.100s\", which is not a provider; did you mean %s? The valid names are %s",
            list.origin.c_str(), name.c_str(), std::string(nearest_name(name, valid)).c_str(),
            comma_list(valid).c_str());
    }
}

std::string why_absent(const std::string &name, const fi_info *existing)
{
    const std::vector<std::string_view> present = providers_in(existing);
    if (names_any(name, present)) return {};
    const NameList filter = libfabric_filter();
    const bool listed = std::ranges::any_of(filter.names, [&](const std::string &each) {
        return each == name || each == core_of(name) ||
               (filter.excludes && name.ends_with(";" + each));
    });
    if (!filter.names.empty() && listed == filter.excludes) {
        return libfabric_filter_text() + " hides it; unset FI_PROVIDER, or add it there";
    }
    return format("this libfabric lacks it or finds no device for it (it has %s)",
                  present.empty() ? "none" : comma_list(present).c_str());
}

std::string libfabric_filter_note(const std::string &explanation)
{
    const std::string filter = libfabric_filter_text();
    if (explanation.find(filter) != std::string::npos) return {};
    return "\n  " + filter +
           (libfabric_filter().excludes ? " hides those that it names" : " hides all others");
}

bool is_helper_provider(std::string_view provider)
{
    return provider.empty() || provider.starts_with("ofi_") || provider.starts_with("off_");
}

} // namespace ofishim
