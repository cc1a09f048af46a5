// Writes the jumps into code in which a debugger may have set breakpoints.
#pragma once

#include "preload/code_pages.h"

// As write_jumps. `image` is the file that was loaded at `base`.
enum patching write_jumps_past_breakpoints(const struct elf_image *image, uintptr_t base,
                                           const struct entry_points *entries,
                                           const struct route *routes, struct obstacle *obstacle);
