#include "negotiation/libfabric_variables.hpp"

#include "base/setting_value.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace ofishim {
namespace {

bool is_printable(char letter)
{
    return letter >= ' ' && letter <= '~';
}

std::string escaped(char letter)
{
    switch (letter) {
    case '\r': return "\\r";
    case '\n': return "\\n";
    case '\t': return "\\t";
    case '"': return "\\\"";
    case '\\': return "\\\\";
    default:
        return is_printable(letter) ? std::string(1, letter)
                                    : format("\\x%02x", static_cast<unsigned char>(letter));
    }
}

const char *stray_characters(const std::string &value)
{
    const auto has = [&](const char *any) { return value.find_first_of(any) != std::string::npos; };
    if (has("\r")) return "a carriage return (from a script with Windows line ends?)";
    if (has("\"'")) return "quotes";
    if (has(" \t\n")) return "white space";
    return std::ranges::all_of(value, is_printable) ? nullptr : "an unprintable character";
}

} // namespace

std::optional<std::string> libfabric_variable(const std::string &name)
{
    const char *value = std::getenv(name.c_str()); // NOLINT(concurrency-mt-unsafe)
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

bool is_libfabric_switch_on(const std::string &name, bool otherwise)
{
    const std::string word = lower_case(libfabric_variable(name).value_or(""));
    if (word == "0" || word == "false" || word == "no" || word == "off") return false;
    return otherwise || word == "1" || word == "true" || word == "yes" || word == "on";
}

// NOLINTBEGIN(concurrency-mt-unsafe): libfabric takes these settings in no other way.
ScopedVariables::ScopedVariables(const Variables &defaults)
{
    for (const auto &[name, value] : defaults) {
        if (!libfabric_variable(name)) names_.push_back(name);
    }
    for (const std::string &name : names_) setenv(name.c_str(), defaults.at(name).c_str(), 0);
}

ScopedVariables::~ScopedVariables()
{
    for (const std::string &name : names_) unsetenv(name.c_str());
}
// NOLINTEND(concurrency-mt-unsafe)

std::string show_variable(const std::string &name)
{
    const auto value = libfabric_variable(name);
    if (!value) return {};
    std::string text = name + "=\"";
    for (const char letter : value->substr(0, 200)) text += escaped(letter);
    return text + '"';
}

std::string literal_value_note(const std::string &name)
{
    const auto value = libfabric_variable(name);
    if (!value) return {};
    if (value->empty()) return " is empty, which libfabric takes literally and not as unset";
    const char *stray = stray_characters(*value);
    return stray != nullptr ? format(" holds %s, which libfabric takes literally", stray) : "";
}

} // namespace ofishim
