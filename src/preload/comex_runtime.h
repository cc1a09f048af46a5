// Recognises which of ComEx's runtimes a file holds. The ARMCI drop-ins use this too.
#pragma once

#include "preload/elf_image.h"

// A two-sided runtime, which is MPI-TS, applies operations only while their target is inside it.
enum comex_runtime { RUNTIME_UNKNOWN, RUNTIME_ONE_SIDED, RUNTIME_TWO_SIDED };

// Unknown if the file holds no ComEx, or holds ofishim's.
enum comex_runtime recognise_comex_runtime(const struct elf_image *image);
