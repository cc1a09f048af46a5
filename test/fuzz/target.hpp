// What is fuzzed: each of our parsers, with valid inputs to start from.
#pragma once

#include "base/error.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace ofishim::fuzz {

struct Target {
    const char *name;
    std::vector<std::string> (*seeds)();
    bool (*run)(std::string_view input); // Whether the input was accepted.
};

extern const Target address_target, channel_target, collective_target, elf_target, key_target,
    requests_target, settings_target, tagged_target;
inline const std::array targets{&address_target,  &channel_target, &collective_target,
                                &elf_target,      &key_target,     &requests_target,
                                &settings_target, &tagged_target};

inline void require(bool holds, const char *promise)
{
    if (holds) return;
    (void)std::fprintf(stderr, "broken: %s\n", promise);
    std::abort();
}

// Whether `parse` returns. If not, it must have failed with `refusal` and a message.
template <class Parse> bool accepts(ofishim_status refusal, Parse &&parse)
{
    try {
        parse();
        return true;
    } catch (const Error &error) {
        require(error.status() == refusal && *error.what() != '\0', "a refusal says why");
        return false;
    }
}

template <class Value> std::string bytes_of(const Value &value)
{
    return {reinterpret_cast<const char *>(&value), sizeof value};
}

// The start of `input`, padded with zeros.
template <class Value> Value value_from(std::string_view input)
{
    Value value{};
    input.copy(reinterpret_cast<char *>(&value), sizeof value);
    return value;
}

} // namespace ofishim::fuzz
