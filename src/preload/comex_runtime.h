// Recognises which of Global Arrays' runtimes a file holds. The ARMCI drop-ins use this too.
#pragma once

#include "preload/elf_image.h"

enum comex_runtime {
    RUNTIME_UNKNOWN,
    RUNTIME_ONE_SIDED,
    RUNTIME_TWO_SIDED,     // MPI-TS, which applies operations only while their target is inside it.
    RUNTIME_PROGRESS_RANKS // MPI-PR, which is one-sided because some ranks do nothing but serve.
};

// Unknown if the file holds neither ComEx nor the older ARMCI, or holds ofishim's.
enum comex_runtime recognise_comex_runtime(const struct elf_image *image);

// Whether the file holds the ARMCI that came before ComEx, which Global Arrays builds when it is
// configured --with-sockets or --with-openib.
bool is_older_armci(const struct elf_image *image);
