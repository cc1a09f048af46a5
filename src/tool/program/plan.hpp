// The environment in which `ofishim run` starts a command. What happens to an ARMCI that this does
// not replace is left to the preloaded library, which can refuse through the job's MPI.
#pragma once

#include "tool/program/link_map.hpp"

namespace ofishim::tool {

struct Plan {
    std::optional<ElfFile> file; // Absent for a script.
    Search search;
    Findings findings;             // With a fault among them, the program cannot be served.
    Words warnings;                // Those that `run` prints too. Each continues "The program".
    std::string obstacle_to_start; // With or without ofishim.
    bool reads_settings = false;   // The program will run on ofishim, which chooses its provider.
    bool replaces_library = false;

    void search_first(const std::string &folder);
};

// Reads the program and its libraries; runs none of them. The user's choices may be empty.
Plan plan_for(const std::string &path, const std::string &dropin, const std::string &provider);

Finding privilege_fault();

} // namespace ofishim::tool
