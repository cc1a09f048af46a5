// Parses one setting's text, as people type it.
#pragma once

#include "base/settings.hpp"

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ofishim {

// The text of an option or variable. A conversion that fails throws OFISHIM_ERR_SETTING, naming the
// origin and the valid values.
class SettingValue {
public:
    // Nothing if `text` is null, or empty but for spaces and quotes.
    static std::optional<SettingValue> of(const char *origin, const char *text);

    [[nodiscard]] const std::string &text() const noexcept { return text_; }
    [[nodiscard]] bool is_word(std::initializer_list<std::string_view> words) const;
    [[nodiscard]] std::optional<bool> maybe_switch() const;
    [[nodiscard]] bool as_switch() const;
    [[nodiscard]] size_t as_choice(std::initializer_list<std::string_view> choices) const;
    [[nodiscard]] Duration as_duration() const; // Zero: none.
    [[nodiscard]] const std::string &as_output_path() const;
    [[nodiscard]] NameList as_names() const;

private:
    SettingValue(const char *origin, std::string_view text) : origin_(origin), text_(text) {}
    [[noreturn]] void refuse(const std::string &valid) const;

    const char *origin_;
    std::string text_;
};

// Longer timeouts would overflow a deadline.
constexpr Duration longest_timeout = std::chrono::hours(24 * 365 * 10);

std::string lower_case(std::string_view text);

// The one of `known` that takes the fewest edits to reach from `word`, whatever the case.
std::string_view nearest_name(std::string_view word, std::span<const std::string_view> known);

} // namespace ofishim
