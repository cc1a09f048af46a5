// Which way serves a program, and the environment that makes it take effect.
#pragma once

#include "tool/finding.hpp"
#include "tool/link_map.hpp"

namespace ofishim::tool {

// To run, a plan leaves out all that the preloaded library decides inside the real process. That
// library can refuse through the job's MPI, which ends the job most cleanly.
enum class Purpose { run, explain };

struct Plan {
    Findings findings; // With a fault among them, the program cannot be served.
    Search search;
    std::string libfabric; // For OFISHIM_LIBRARY: the one that the program would have loaded.

    void search_first(const std::string &folder);
};

// Reads the program and its libraries; runs none of them.
Plan plan_for(const std::string &path, Purpose purpose);

// The plan with the user's choice of drop-in.
Plan plan_with(const std::string &path, const std::string &dropin);

} // namespace ofishim::tool
