// All that one run of doctor has found.
#pragma once

#include "tool/doctor/link.hpp"
#include "tool/finding.hpp"

#include <map>

namespace ofishim::tool {

// Values by name, which should be the same on every host.
using Facts = std::map<std::string, std::string>;

struct Host {
    std::string name;
    Facts facts;    // Releases, the provider and limits. One that cannot be learnt is absent.
    Facts settings; // The variables of ofishim and libfabric that are set.
    Findings machine;
    Findings program;
};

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

// For scripts.
std::string to_json(const Checkup &checkup);
// For the way from each host to rank 0.
std::string encode_host(const Host &host);
Host decode_host(const std::string &text);

} // namespace ofishim::tool
