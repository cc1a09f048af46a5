// What a check found, and what to do about it.
#pragma once

#include "tool/words.hpp"

#include <string>
#include <vector>

namespace ofishim::tool {

enum class Verdict { fine, warning, fault };

struct Finding {
    Verdict verdict;
    std::string text;
    std::string cure{};
    Words hosts{}; // Those that it concerns, among several.
};

using Findings = std::vector<Finding>;

// One marked and indented line, with further lines and the cure below it.
std::string to_text(const Finding &finding);
bool has_fault(const Findings &findings);

} // namespace ofishim::tool
