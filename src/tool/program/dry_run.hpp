// Stands for the process that a program would become, so that the preloaded library's decisions can
// be asked for without starting it.
#pragma once

#include "tool/program/runtimes.hpp"

namespace ofishim::tool {

class DryRun {
public:
    // `libraries` are those that the program would load with `search`.
    DryRun(const LinkMap &libraries, Search search);
    DryRun(const DryRun &) = delete; // The process points at it.
    DryRun &operator=(const DryRun &) = delete;

    // Adds what would happen to the ARMCI that the file may hold. Files are asked about in load
    // order.
    way decide_on(const Dependency &entry, Findings &findings);
    // Whether the MPI drop-in would serve the program's windows.
    [[nodiscard]] Finding examine_windows() const;
    // The path of that drop-in for the program's MPI, or why there is none.
    [[nodiscard]] std::optional<Finding> find(const std::string &file, std::string &path) const;

    // Where the obstacle's cure is to ask `ofishim doctor` for the linker's flags, this gives them.
    [[nodiscard]] Finding to_fault(const obstacle &obstacle, armci_abi abi) const;

private:
    [[nodiscard]] std::string relink_advice(armci_abi abi) const;
    const char *load(const std::string &path, symbol_source &symbols);

    const LinkMap &libraries_;
    const Search search_;
    const Mpi mpi_;
    const std::string folder_;
    process process_;
    std::deque<ElfFile> drop_ins_;
    std::string failure_;
};

} // namespace ofishim::tool
