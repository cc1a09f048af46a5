// Finds the symbols that were stripped from a file, where a debugger would look for them.
#pragma once

#include "preload/recognise.h"

// As recognise_armci, for the file at `path`. If its ARMCI's symbols were stripped, `image` gains
// those of its debug file or of its section .gnu_debugdata. This may load a library.
struct held_armci identify_armci(const char *path, struct elf_image *image);

// Gives `image` the symbols of `debug_file`, and returns false if that has none.
bool add_debug_symbols(struct elf_image *image, struct bytes debug_file);

// Frees what either has added. The image is of no more use.
void free_debug_symbols(struct elf_image *image);
