// Which drop-in fits a program, and the environment that makes it take effect.
#pragma once

#include "tool/finding.hpp"
#include "tool/link_map.hpp"

#include <optional>

namespace ofishim::tool {

struct Plan {
    Findings findings;                // With a fault among them, no drop-in can take effect.
    std::optional<Finding> shortfall; // A drop-in takes effect, but not the one that matters most.
    Search search;
    std::string libfabric; // For OFISHIM_LIBRARY: the one that the program would have loaded.

    void search_first(const std::string &folder);
};

// Reads the program and its libraries; runs none of them.
Plan plan_for(const std::string &path);

// The plan for a program that cannot be read, with the user's choice of drop-in.
Plan plan_with(const std::string &dropin);

} // namespace ofishim::tool
