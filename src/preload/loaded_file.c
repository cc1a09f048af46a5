#include "preload/loaded_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const Elf64_Dyn *dynamic_section(const struct loaded_file *file)
{
    static const Elf64_Dyn empty = {DT_NULL, {0}};
    for (size_t i = 0; i < file->segment_count; ++i)
        if (file->segments[i].p_type == PT_DYNAMIC)
            return (const Elf64_Dyn *)(file->base + file->segments[i].p_vaddr);
    return &empty;
}

uint64_t dynamic_number(const struct loaded_file *file, int64_t tag)
{
    for (const Elf64_Dyn *entry = dynamic_section(file); entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

// The loader relocates the entry only where it may write to it.
const void *dynamic_table(const struct loaded_file *file, int64_t tag)
{
    const uintptr_t start = dynamic_number(file, tag);
    return (const void *)(start != 0 && start < file->base ? start + file->base : start);
}

const Elf64_Phdr *segment_at(const struct loaded_file *file, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < file->segment_count; ++i) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == type && address - file->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

// The loader has made the whole pages of PT_GNU_RELRO read-only.
void write_slot(const struct loaded_file *file, void **slot, void *value)
{
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t page = (uintptr_t)slot / page_size * page_size;
    const bool sealed = segment_at(file, PT_GNU_RELRO, page + page_size - 1) != NULL;
    if (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (sealed) mprotect((void *)page, page_size, PROT_READ);
}

struct relocations relocations_in(const struct loaded_file *file, int64_t table)
{
    struct relocations all = {dynamic_table(file, table), 0, dynamic_table(file, DT_SYMTAB)};
    const bool is_plt = table == DT_JMPREL;
    if (all.entries != NULL && all.symbols != NULL &&
        (!is_plt || dynamic_number(file, DT_PLTREL) == DT_RELA))
        all.count = dynamic_number(file, is_plt ? DT_PLTRELSZ : DT_RELASZ) / sizeof *all.entries;
    return all;
}

static void **slot_in(const struct loaded_file *file, int64_t table, const char *name)
{
    const struct relocations all = relocations_in(file, table);
    for (size_t i = 0; i < all.count; ++i) {
        const Elf64_Sym *symbol = &all.symbols[ELF64_R_SYM(all.entries[i].r_info)];
        if (strcmp(file->dynamic_names.start + symbol->st_name, name) == 0)
            return (void **)(file->base + all.entries[i].r_offset);
    }
    return NULL;
}

void **bound_slot(const struct loaded_file *file, const char *name)
{
    void **slot = slot_in(file, DT_JMPREL, name);
    if (slot == NULL) slot = slot_in(file, DT_RELA, name); // It was built with -fno-plt.
    return slot != NULL && segment_at(file, PT_LOAD, (uintptr_t)*slot) == NULL ? slot : NULL;
}

// For the file that holds `address`, or if that is 0 for the one with the number `wanted`.
struct search {
    uintptr_t address;
    size_t wanted;
    size_t index;
    struct loaded_file *file;
    struct loaded_file *earlier; // Null, or room for the files before it.
};

static int visit(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)size;
    struct search *search = user;
    struct loaded_file file = {search->index == 0 ? "" : info->dlpi_name,
                               info->dlpi_addr,
                               info->dlpi_phdr,
                               info->dlpi_phnum,
                               {NULL, 0}};
    const bool found = search->address != 0 ? segment_at(&file, PT_LOAD, search->address) != NULL
                                            : search->index == search->wanted;
    if (found || search->earlier != NULL)
        file.dynamic_names =
            (struct bytes){dynamic_table(&file, DT_STRTAB), dynamic_number(&file, DT_STRSZ)};
    if (!found) {
        if (search->earlier != NULL) search->earlier[search->index] = file;
        ++search->index;
        return 0;
    }
    *search->file = file;
    return 1;
}

bool find_loaded_file(size_t index, struct loaded_file *file)
{
    return dl_iterate_phdr(visit, &(struct search){.wanted = index, .file = file}) != 0;
}

bool find_holder(uintptr_t address, struct loaded_file *file, size_t *index)
{
    struct search search = {.address = address, .wanted = SIZE_MAX, .file = file};
    const bool found = dl_iterate_phdr(visit, &search) != 0;
    *index = search.index;
    return found;
}

static bool needs(const struct loaded_file *file, const struct loaded_file *library)
{
    for (const Elf64_Dyn *entry = dynamic_section(file); entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_NEEDED &&
            strcmp(basename(file->dynamic_names.start + entry->d_un.d_val),
                   basename(library->name)) == 0)
            return true;
    }
    return false;
}

// A file that an earlier one needs came with that one, unless another of its name met that need.
static size_t first_needing(const struct loaded_file *files, size_t index)
{
    size_t first = index;
    for (size_t other = index; other-- > 0;) {
        if (strcmp(basename(files[other].name), basename(files[index].name)) == 0) return index;
        if (needs(&files[other], &files[index])) first = other;
    }
    return first;
}

size_t opened_with(size_t index)
{
    struct loaded_file *files = calloc(index + 1, sizeof *files);
    if (files == NULL) return index;
    struct search search = {.wanted = index, .file = &files[index], .earlier = files};
    if (dl_iterate_phdr(visit, &search) != 0) {
        for (size_t user = 0; (user = first_needing(files, index)) != index;) index = user;
    }
    free(files);
    return index;
}
