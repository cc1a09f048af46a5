#include "negotiation/libfabric_variables.hpp"

#include "base/setting_value.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <unistd.h>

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

std::mutex
    environment_mutex; // Held by each ScopedVariables, and so around the two functions below.

// An equal of `value` that is never freed, since there is no telling when a reader is done with it.
template <class T> T &immortal(T value)
{
    static auto &kept = *new std::list<T>;
    const auto found = std::ranges::find(kept, value);
    return found != kept.end() ? *found : kept.emplace_back(std::move(value));
}

// setenv frees the list that another thread's getenv may be reading, and unsetenv shifts its
// entries past that reader. So this changes no list, and points `environ` at a new one, as POSIX
// allows.
void replace_environment(std::vector<char *> added, const std::vector<char *> &removed)
{
    for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (std::ranges::count(removed, *entry) == 0) added.push_back(*entry);
    }
    added.push_back(nullptr);
    __atomic_store_n(&environ, immortal(std::move(added)).data(), __ATOMIC_RELEASE);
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

ScopedVariables::ScopedVariables(const std::function<Variables()> &choose_defaults)
    : lock_(environment_mutex)
{
    for (const auto &[name, value] : choose_defaults()) {
        if (!libfabric_variable(name))
            entries_.push_back(immortal(format("%s=%s", name.c_str(), value.c_str())).data());
    }
    if (!entries_.empty()) replace_environment(entries_, {});
}

// The earlier list cannot simply be put back: a provider may have called setenv meanwhile.
ScopedVariables::~ScopedVariables()
try {
    if (!entries_.empty()) replace_environment({}, entries_);
} catch (const std::bad_alloc &) {
    return; // The defaults stay set.
}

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
