#include "tool/finding.hpp"

#include "tool/words.hpp"

#include <algorithm>
#include <cctype>

namespace ofishim::tool {
namespace {

const char *mark(Verdict verdict)
{
    switch (verdict) {
    case Verdict::fine: return "  ok       ";
    case Verdict::warning: return "  warning  ";
    default: return "  FAULT    ";
    }
}

} // namespace

std::string to_text(const Finding &finding)
{
    std::string text = finding.text + (finding.cure.empty() ? "" : "\nCure: " + finding.cure);
    // Names come from files that may be damaged, and must not drive the terminal.
    std::replace_if(
        text.begin(), text.end(),
        [](unsigned char letter) { return letter != '\n' && std::iscntrl(letter) != 0; }, '?');
    return mark(finding.verdict) + join(split(text, "\n"), "\n           ") + "\n";
}

bool has_fault(const Findings &findings)
{
    return std::any_of(findings.begin(), findings.end(),
                       [](const Finding &finding) { return finding.verdict == Verdict::fault; });
}

} // namespace ofishim::tool
