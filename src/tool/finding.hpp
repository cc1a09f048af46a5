// What a check found, and what to do about it.
#pragma once

#include "tool/text.hpp"

#include <stdexcept>

namespace ofishim::tool {

enum class Verdict { fine, warning, fault };

struct Finding {
    Verdict verdict;
    std::string text;
    std::string cure{};
    Words hosts{}; // Those that it concerns, among several.
};

using Findings = std::vector<Finding>;

// A failure that the user can cure.
struct Fault : std::runtime_error {
    Fault(const std::string &message, const char *advice)
        : std::runtime_error(message), cure(advice)
    {
    }
    [[nodiscard]] Finding finding(Verdict verdict = Verdict::fault) const
    {
        return {verdict, what(), cure};
    }

    const char *cure;
};

// One marked and indented line, with further lines and the cure below it.
std::string to_text(const Finding &finding);
bool has_fault(const Findings &findings);

} // namespace ofishim::tool
