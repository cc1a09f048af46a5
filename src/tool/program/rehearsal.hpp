// Stands for the process that a program would become, so that the preloaded library's decisions can
// be asked for without starting it.
#pragma once

#include "tool/finding.hpp"
#include "tool/program/program.hpp"

namespace ofishim::tool {

class Rehearsal {
public:
    // `libraries` are those that the program would load with `search`.
    Rehearsal(const LinkMap &libraries, Search search);
    Rehearsal(const Rehearsal &) = delete; // The process points at it.
    Rehearsal &operator=(const Rehearsal &) = delete;

    // Adds what would happen to the ARMCI that the file may hold. Files are asked about in load
    // order.
    way decide_on(const Dependency &entry, Findings &findings);
    // Whether the MPI drop-in would serve the program's windows.
    [[nodiscard]] Finding examine_windows() const;
    // The path of that drop-in for the program's MPI, or why there is none.
    [[nodiscard]] std::optional<Finding> find(const std::string &file, std::string &path) const;

    // With the flags to relink in place of the preloaded library's advice to ask for them.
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
