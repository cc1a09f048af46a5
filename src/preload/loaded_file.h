// The files that the loader has brought into this process.
#pragma once

#include "preload/elf_image.h"

#include <link.h>

struct loaded_file {
    const char *name; // The loader's: a library's path, or empty for the program.
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    struct bytes dynamic_names;
};

// The files are numbered in the order of their loading, from 0 for the program. False past the
// last.
bool find_loaded_file(size_t index, struct loaded_file *file);
// Gives its number too. False if no file holds that address.
bool find_holder(uintptr_t address, struct loaded_file *file, size_t *index);

// The first segment of that type, such as PT_LOAD, that holds the address, or null.
const Elf64_Phdr *segment_at(const struct loaded_file *file, uint32_t type, uintptr_t address);

// Of an entry of its dynamic section. Each is 0 if there is none.
uint64_t dynamic_number(const struct loaded_file *file, int64_t tag);
const void *dynamic_table(const struct loaded_file *file, int64_t tag);

// The relocations in the table DT_RELA, or in DT_JMPREL, whose slots may be bound lazily.
struct relocations {
    const Elf64_Rela *entries;
    size_t count;
    const Elf64_Sym *symbols;
};
struct relocations relocations_in(const struct loaded_file *file, int64_t table);

// Where the file keeps the address by which it calls another's function. Null if it has no such
// slot, or if that is bound lazily and has not been used.
void **bound_slot(const struct loaded_file *file, const char *name);
void write_slot(const struct loaded_file *file, void **slot, void *value);

// The number of the file at whose opening that one was loaded. The loader looks for its symbols in
// the global scope, and then in that file and all that it needs.
size_t opened_with(size_t index);
