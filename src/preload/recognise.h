// Recognises the ARMCI that a file holds.
#pragma once

#include "preload/elf_image.h"

enum armci_abi { ABI_UNKNOWN, ABI_COMEX, ABI_ARMCI_MPI };

struct held_armci {
    bool present;
    bool ours; // A drop-in, or a program that was relinked with one.
    enum armci_abi abi;
};

// Whether a program with these imported names is worth opening: ARMCI needs an MPI, and an MPI that
// is linked statically asks for the host's name.
bool may_hold_armci(struct bytes dynamic_names, bool is_program);

struct held_armci recognise_armci(const struct elf_image *image);

// Whether the file's ARMCI is ComEx's own port to libfabric.
bool opens_libfabric(const struct elf_image *image);

// The file in lib/ofishim/MPI that takes over an ARMCI of that ABI.
const char *takeover_module(enum armci_abi abi);
