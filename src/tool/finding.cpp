#include "tool/finding.hpp"

#include <algorithm>

namespace ofishim::tool {

std::string to_text(const Finding &finding)
{
    const char *mark = finding.verdict == Verdict::fine      ? "  ok       "
                       : finding.verdict == Verdict::warning ? "  warning  "
                                                             : "  FAULT    ";
    Words lines =
        split(finding.text + (finding.cure.empty() ? "" : "\nCure: " + finding.cure), "\n");
    // Names come from files that may be damaged, and must not drive the terminal.
    std::ranges::transform(lines, lines.begin(), printable);
    return mark + join(lines, "\n           ") + "\n";
}

bool has_fault(const Findings &findings)
{
    return std::ranges::count(findings, Verdict::fault, &Finding::verdict) > 0;
}

} // namespace ofishim::tool
