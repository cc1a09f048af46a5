// Recognises the ARMCI that a file holds.
#pragma once

#include "preload/elf_image.h"

// Global Arrays' older ARMCI has ComEx's ABI if it was built with MPI.
enum armci_abi { ABI_UNKNOWN, ABI_COMEX, ABI_ARMCI_MPI };

struct held_armci {
    bool present;
    bool ours; // A drop-in, or a program that was relinked with one.
    enum armci_abi abi;
    const char *debug_trouble; // Why the symbols that it keeps for debuggers cannot be used.
};

// Whether a program with these imported names is worth opening: ARMCI needs an MPI, and an MPI that
// is linked statically asks for the host's name.
bool may_hold_armci(struct bytes dynamic_names, bool is_program);

struct held_armci recognise_armci(const struct elf_image *image);

// Whether the symbols of the ARMCI that the file holds are gone.
bool is_armci_stripped(const struct elf_image *image);
bool names_armci_malloc(const struct elf_image *image);

// Whether the file's ARMCI is ComEx's own port to libfabric.
bool opens_libfabric(const struct elf_image *image);
// Whether the file reaches remote memory through MPI's windows.
bool uses_mpi_windows(const struct elf_image *image);

// The file in lib/ofishim/MPI that takes over an ARMCI of that ABI.
const char *takeover_module(enum armci_abi abi);
