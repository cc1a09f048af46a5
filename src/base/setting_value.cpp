#include "base/setting_value.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

namespace ofishim {
namespace {

constexpr std::string_view spaces = " \t\r\n";

std::string_view trimmed(std::string_view text)
{
    for (;;) {
        const size_t first = text.find_first_not_of(spaces);
        if (first == std::string_view::npos) return {};
        text = text.substr(first, text.find_last_not_of(spaces) - first + 1);
        const char quote = text.front();
        if (text.size() < 2 || (quote != '"' && quote != '\'') ||
            text.find(quote, 1) != text.size() - 1) {
            return text;
        }
        text = text.substr(1, text.size() - 2);
    }
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::ranges::find(words, word) != words.end();
}

std::optional<double> seconds_in(std::string_view unit)
{
    if (is_one_of(unit, {"", "s", "sec", "secs", "second", "seconds"})) return 1;
    if (is_one_of(unit, {"ms", "msec", "millisecond", "milliseconds"})) return 1e-3;
    if (is_one_of(unit, {"m", "min", "mins", "minute", "minutes"})) return 60;
    if (is_one_of(unit, {"h", "hr", "hour", "hours"})) return 3600;
    return std::nullopt;
}

size_t edit_distance(std::string_view from, std::string_view to)
{
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), size_t{0});
    for (const char letter : from) {
        size_t diagonal = row[0]++;
        for (size_t at = 1; at < row.size(); ++at) {
            const size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
            diagonal = row[at];
            row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
        }
    }
    return row.back();
}

} // namespace

std::optional<SettingValue> SettingValue::of(const char *origin, const char *text)
{
    const std::string_view bare = trimmed(text == nullptr ? "" : text);
    if (bare.empty()) return std::nullopt;
    return SettingValue(origin, bare);
}

void SettingValue::refuse(const std::string &valid) const
{
    fail(OFISHIM_ERR_SETTING, "%s is \"%.200s\", but must be %s", origin_, text_.c_str(),
         valid.c_str());
}

bool SettingValue::is_word(std::initializer_list<std::string_view> words) const
{
    return is_one_of(lower_case(text_), words);
}

std::optional<bool> SettingValue::maybe_switch() const
{
    if (is_word({"1", "on", "yes", "y", "true", "t", ".true.", "enable", "enabled"})) return true;
    if (is_word({"0", "off", "no", "n", "false", "f", ".false.", "disable", "disabled", "none",
                 "never"}))
        return false;
    return std::nullopt;
}

bool SettingValue::as_switch() const
{
    if (const auto on = maybe_switch()) return *on;
    refuse("on or off (or 1, yes, true; 0, no, false)");
}

size_t SettingValue::as_choice(std::initializer_list<std::string_view> choices) const
{
    const auto *found = std::ranges::find(choices, lower_case(text_));
    if (found == choices.end()) refuse("one of " + join(choices));
    return static_cast<size_t>(found - choices.begin());
}

Duration SettingValue::as_duration() const
{
    const std::string word = lower_case(text_);
    if (maybe_switch() == false || is_word({"forever", "unlimited", "infinite"})) return {};
    double number = 0;
    const char *end = word.data() + word.size();
    const auto [rest, error] = std::from_chars(word.data(), end, number);
    const auto unit = seconds_in(trimmed({rest, end}));
    const double total = number * unit.value_or(0);
    if (error != std::errc{} || !unit || !(total >= 0 && total <= seconds(longest_timeout))) {
        refuse("seconds, or a number with ms, s, min or h, up to ten years; 0 is no limit");
    }
    return std::chrono::ceil<Duration>(std::chrono::duration<double>(total));
}

const std::string &SettingValue::as_output_path() const
{
    // Such text is the rest of a line in a file of variables, and would silently name a new file.
    if (text_.find_first_of("\r\n") != std::string::npos || text_.find(" #") != std::string::npos) {
        refuse("on, off, or a path without a line break or a comment after it");
    }
    return text_;
}

NameList SettingValue::as_names() const
{
    if (is_one_of(lower_case(text_), {"auto", "default"})) return {};
    const auto negated = [](std::string_view text) { return text.find_first_of("^!") == 0; };
    NameList list{.names = {}, .excludes = negated(text_), .origin = origin_};
    const char *valid = "names with commas between them, or one ^ before names to leave out";
    for (std::string_view rest = text_; !rest.empty();) {
        const size_t comma = std::min(rest.find(','), rest.size());
        std::string_view name = trimmed(rest.substr(0, comma));
        rest.remove_prefix(std::min(comma + 1, rest.size()));
        if (list.excludes && negated(name)) name = trimmed(name.substr(1));
        if (negated(name) || name.find_first_of("^\"' \t\r\n") != std::string_view::npos)
            refuse(valid);
        if (!name.empty()) list.names.push_back(lower_case(name));
    }
    if (list.names.empty()) refuse(valid);
    return list;
}

std::string lower_case(std::string_view text)
{
    // Not tolower, which follows the application's locale.
    std::string lowered(text);
    for (char &letter : lowered) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lowered;
}

std::string_view nearest_name(std::string_view word, std::span<const std::string_view> known)
{
    const std::string typed = lower_case(word.substr(0, 100));
    return std::ranges::min(known, {}, [&](std::string_view name) {
        // Two letters swapped are two edits, so among equals the same letters win.
        const std::string lowered = lower_case(name);
        return std::pair(edit_distance(typed, lowered),
                         !std::ranges::is_permutation(typed, lowered));
    });
}

} // namespace ofishim
