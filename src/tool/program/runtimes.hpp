// Recognising the MPI and the ARMCI that a program holds.
#pragma once

#include "tool/program/link_map.hpp"

namespace ofishim::tool {

struct Mpi {
    const Dependency *holder = nullptr; // Null: the program has none.
    const mpi_family *family = nullptr; // Null: no drop-in can fit.
};

struct Armci {
    const Dependency *holder = nullptr; // Null: the program has none.
    armci_abi abi = ABI_UNKNOWN;
    bool shared = false; // In a library of its own, rather than linked into another file.
    bool ours = false;
};

Mpi find_mpi(const LinkMap &program);
Armci find_armci(const LinkMap &program);
Armci armci_in(const Dependency &holder);
// The ABI of the drop-in that has this file name; unknown if none has.
armci_abi abi_of_drop_in(const std::string &name);
// Whether the preloaded library would open that file, to look for ARMCI.
bool may_hold_armci(const Dependency &entry);

// Null unless `file` is, or has linked into it, an MPI that we have a drop-in for.
const mpi_family *family_of(const ElfFile &file);
std::string describe(const Mpi &mpi);
std::string describe(const Armci &armci);

// Whether libofishim is linked into the file or is needed by it.
bool uses_ofishim(const ElfFile &file);

} // namespace ofishim::tool
