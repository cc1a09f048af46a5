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
    bool reads_settings = false;  // The program will run on ofishim, which chooses its provider.
    bool holds_libfabric = false; // It is linked into the program, where no drop-in can reach it.

    void search_first(const std::string &folder);
    void preload_first(const std::string &library);
    // Puts the libfabric drop-in before any other libfabric, for every process that is started.
    void force_libfabric_drop_in();
};

// Reads the program and its libraries; runs none of them.
Plan plan_for(const std::string &path, Purpose purpose);

// The plan with the user's choice of drop-in.
Plan plan_with(const std::string &path, const std::string &dropin);

} // namespace ofishim::tool
