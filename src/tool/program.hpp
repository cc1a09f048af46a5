// Recognising the MPI and the ARMCI that a program holds.
#pragma once

#include "tool/link_map.hpp"

namespace ofishim::tool {

struct Mpi {
    const Dependency *holder = nullptr; // Null: the program has none.
    std::string family;                 // The name of its drop-in, or empty if none can fit.
};

struct Armci {
    const Dependency *holder = nullptr; // Null: the program has none.
    armci_abi abi = ABI_UNKNOWN;
    bool shared = false; // In a library of its own, rather than linked into another file.
    bool ours = false;
};

Mpi find_mpi(const LinkMap &program);
Armci find_armci(const LinkMap &program);

// Empty unless `file` is, or has linked into it, an MPI that we have a drop-in for.
std::string mpi_family(const ElfFile &file);
std::string describe(const Mpi &mpi);
std::string describe(const Armci &armci);

// Whether libofishim is linked into the file or is needed by it.
bool uses_ofishim(const ElfFile &file);

} // namespace ofishim::tool
