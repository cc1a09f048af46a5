#include "negotiation/provider_names.hpp"

#include "base/error.hpp"
#include "base/setting_value.hpp"
#include "base/text.hpp"
#include "negotiation/libfabric_variables.hpp"
#include "ofi/quirks.hpp"

#include <algorithm>

namespace ofishim {
namespace {

std::string without_prefixes(std::string_view name)
{
    std::string bare = lower_case(name);
    for (size_t at = 0; (at = bare.find("ofi_")) != std::string::npos;) bare.erase(at, 4);
    return bare;
}

constexpr const char *filter_variable = "FI_PROVIDER";

// As libfabric reads it: only case is ignored.
NameList libfabric_filter()
{
    const auto value = libfabric_variable(filter_variable);
    if (!value) return {};
    NameList list{.names = {}, .excludes = value->starts_with('^'), .origin = filter_variable};
    for (size_t at = list.excludes ? 1 : 0; at <= value->size();) {
        const size_t comma = std::min(value->find(',', at), value->size());
        list.names.push_back(lower_case(value->substr(at, comma - at)));
        at = comma + 1;
    }
    return list;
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

bool names_layer(std::string_view name, std::string_view provider)
{
    const std::string wanted = without_prefixes(name);
    const std::string whole = without_prefixes(provider);
    return wanted == whole || wanted == core_of(whole) || whole.ends_with(";" + wanted);
}

} // namespace

bool names_provider(std::string_view name, std::string_view provider)
{
    const std::string_view original = core_quirks(without_prefixes(provider)).fork_of;
    return names_layer(name, provider) || (!original.empty() && without_prefixes(name) == original);
}

std::optional<size_t> provider_preference(const NameList &list, std::string_view provider)
{
    const auto fits = list.includes_forks ? names_provider : names_layer;
    return list.preference([&](const std::string &name) { return fits(name, provider); });
}

bool is_requested(const NameList &list, std::string_view provider)
{
    const auto asks = [&](const NameList &names) {
        return names.asks() && provider_preference(names, provider);
    };
    return asks(list) || asks(libfabric_filter());
}

bool is_named(const NameList &list, std::string_view core)
{
    const auto names = [&](const NameList &each) {
        return each.asks() && std::ranges::any_of(each.names, [&](const std::string &name) {
                   return core_of(name) == core;
               });
    };
    return names(list) || names(libfabric_filter());
}

void check_provider_names(const NameList &list, const fi_info *existing)
{
    std::vector<std::string_view> valid = known_providers();
    for (const std::string_view provider : providers_in(existing)) {
        if (std::ranges::find(valid, provider) == valid.end()) valid.push_back(provider);
    }
    for (const std::string &name : list.names) {
        if (names_any(name, valid)) continue;
        fail(
            OFISHIM_ERR_SETTING,
            "%s names \"%.100s\", which is not a provider; did you mean %s? The valid names are %s",
            list.origin.c_str(), name.c_str(), std::string(nearest_name(name, valid)).c_str(),
            join(valid).c_str());
    }
}

std::string why_absent(const std::string &name, const fi_info *existing)
{
    const std::vector<std::string_view> present = providers_in(existing);
    if (names_any(name, present)) return {};
    const NameList filter = libfabric_filter();
    const bool listed = std::ranges::any_of(filter.names, [&](const std::string &each) {
        return each == name || each == core_of(name) ||
               (!filter.excludes && core_of(each) == core_of(name)) ||
               (filter.excludes && name.ends_with(";" + each));
    });
    if (!filter.names.empty() && listed == filter.excludes) {
        return show_variable(filter_variable) + " hides it; unset FI_PROVIDER, or add it there";
    }
    return format("this libfabric lacks it or finds no device for it (it has %s)",
                  present.empty() ? "none" : join(present).c_str());
}

std::vector<std::string> absent_providers(const NameList &list, size_t count,
                                          const fi_info *existing)
{
    std::vector<std::string> lines;
    for (size_t place = 0; list.asks() && place < count; ++place) {
        const std::string &name = list.names[place];
        const std::string reason = why_absent(name, existing);
        if (!reason.empty()) lines.push_back(format("%.100s: %s", name.c_str(), reason.c_str()));
    }
    return lines;
}

std::string libfabric_filter_mistake()
{
    std::string note = literal_value_note(filter_variable);
    if (note.empty() && libfabric_variable(filter_variable).value_or("").starts_with('!')) {
        note = " starts with !, which libfabric takes literally; ^ leaves providers out";
    }
    return note.empty() ? note : show_variable(filter_variable) + note;
}

std::string libfabric_filter_note(const std::string &explanation)
{
    const std::string filter = show_variable(filter_variable);
    if (explanation.find(filter) != std::string::npos) return {};
    return "\n  " + filter +
           (libfabric_filter().excludes ? " hides those that it names" : " hides all others");
}

bool is_helper_provider(std::string_view provider)
{
    return provider.empty() || provider.starts_with("ofi_") || provider.starts_with("off_");
}

} // namespace ofishim
