// All that one run of doctor has found.
#pragma once

#include "tool/doctor/host.hpp"
#include "tool/doctor/link.hpp"

namespace ofishim::tool {

struct Section {
    const char *subject; // For scripts: "machine", "program", "links" or "launch".
    std::string title;   // For people.
    Findings findings;
};

struct Checkup {
    std::vector<Section> sections;
    std::vector<Host> hosts;
    std::string provider; // On which the links were measured.
    Links links;

    [[nodiscard]] Verdict verdict() const
    {
        Verdict worst = Verdict::fine;
        for (const Section &section : sections)
            for (const Finding &finding : section.findings)
                worst = std::max(worst, finding.verdict);
        return worst;
    }
};

} // namespace ofishim::tool
