// Compares hosts, and names the odd ones.
#pragma once

#include "tool/doctor/checkup.hpp"

namespace ofishim::tool {

// A finding for each fact, and for each setting that differs.
Findings compare_hosts(const std::vector<Host> &hosts);

// That part of every host's findings. One that several hosts share appears once, and names them.
Findings merge_findings(const std::vector<Host> &hosts, Findings Host::*part);

// "a", "a and b", or for a long list "a, b, c, d and 12 more".
std::string name_some(const Words &names);

} // namespace ofishim::tool
