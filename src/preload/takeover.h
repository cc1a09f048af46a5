// Puts the ARMCI of one loaded file on the drop-in.
#pragma once

#include "preload/elf_image.h"

struct loaded_file {
    const char *name; // The loader's: a library's path, or empty for the program.
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    struct bytes dynamic_names;
};

// Returns if the file holds no ARMCI, or once all of it is replaced. Otherwise it ends the job.
void take_over(const struct loaded_file *file);
