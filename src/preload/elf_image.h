// Reads an ELF file's linkage, symbols and code. Any bytes are safe to pass, and nothing is
// allocated, so this also works between vfork and exec.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct bytes {
    const char *start;
    size_t length;
};

struct symbol_table {
    struct bytes entries;
    struct bytes names; // Empty, or ends with a null character.
};

struct symbol {
    const char *name;
    uint64_t address, size;
    int type, binding, visibility;
    bool defined;
};

struct elf_image {
    struct bytes file;
    Elf64_Ehdr header;
    struct bytes program_headers;
    struct bytes linkage;        // The dynamic section.
    struct bytes interpreter;    // The path of the loader that it asks for.
    struct bytes constants;      // .rodata; the whole file if that cannot be found.
    struct symbol_table dynamic; // What the file imports and exports.
    struct symbol_table symbols; // All of them; the dynamic ones if it was stripped.
    struct bytes added_symbols;  // A mapping that holds `symbols`, if they came from elsewhere.
};

// Returns NULL, or what is wrong with the file.
const char *elf_parse(struct bytes file, struct elf_image *image);

// Maps the file and parses it. Returns as elf_parse does. Call elf_close in either case.
const char *elf_open(const char *path, struct elf_image *image);
void elf_close(struct elf_image *image);

// The contents of a section of any ELF file, even one without code. Empty if there is none.
struct bytes elf_section(struct bytes file, const char *name);

size_t symbol_count(const struct symbol_table *table);
struct symbol symbol_at(const struct symbol_table *table, size_t index);
// The symbol of that name, defined or imported. Its name is NULL if there is none.
struct symbol symbol_named(const struct symbol_table *table, const char *name);
// Whether any of the file's symbols, exported or not, defines that name.
static inline bool elf_defines(const struct elf_image *image, const char *name)
{
    return symbol_named(&image->symbols, name).defined;
}

// The name in the dynamic section's entry number `index` of those with that tag, such as DT_NEEDED.
// NULL if there are fewer.
const char *elf_linked_name(const struct elf_image *image, int64_t tag, size_t index);

// The file's bytes from `address` to the end of its executable segment. Empty if it is in none.
struct bytes elf_code_at(const struct elf_image *image, uint64_t address);

bool bytes_mention(struct bytes bytes, const char *text);
bool starts_with(const char *text, const char *prefix);
