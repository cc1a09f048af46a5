// What doctor learns about one host.
#pragma once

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

} // namespace ofishim::tool
