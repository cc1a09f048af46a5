#include "preload/elf_image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool bytes_mention(struct bytes bytes, const char *text)
{
    return bytes.length > 0 && memmem(bytes.start, bytes.length, text, strlen(text)) != NULL;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool slice(struct bytes whole, uint64_t offset, uint64_t length, struct bytes *part)
{
    if (offset > whole.length || length > whole.length - offset) return false;
    *part = (struct bytes){whole.start + offset, length};
    return true;
}

// Records are copied out, since a damaged file may misalign them.
static bool read_record(struct bytes table, uint64_t index, void *record, size_t size)
{
    if (index >= table.length / size) return false;
    memcpy(record, table.start + index * size, size);
    return true;
}

static bool read_names(struct bytes file, struct bytes sections, uint64_t index,
                       struct bytes *names)
{
    Elf64_Shdr section;
    return read_record(sections, index, &section, sizeof section) &&
           slice(file, section.sh_offset, section.sh_size, names) && names->length > 0 &&
           names->start[names->length - 1] == '\0';
}

static const char *name_at(struct bytes names, uint64_t offset)
{
    return offset < names.length ? names.start + offset : "";
}

// The file's bytes from `address` to the end of its segment, which must have those flags.
static struct bytes loaded_at(const struct elf_image *image, uint64_t address, uint32_t flags)
{
    Elf64_Phdr segment;
    struct bytes rest = {0};
    for (size_t i = 0; read_record(image->program_headers, i, &segment, sizeof segment); ++i) {
        const uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
            offset < segment.p_filesz &&
            slice(image->file, segment.p_offset + offset, segment.p_filesz - offset, &rest))
            break;
    }
    return rest;
}

static bool read_linkage(const struct elf_image *image, size_t index, Elf64_Dyn *entry)
{
    return read_record(image->linkage, index, entry, sizeof *entry) && entry->d_tag != DT_NULL;
}

static bool find_linkage(const struct elf_image *image, int64_t tag, size_t skip, Elf64_Dyn *entry)
{
    for (size_t i = 0; read_linkage(image, i, entry); ++i)
        if (entry->d_tag == tag && skip-- == 0) return true;
    return false;
}

static const char *linked_name(const struct elf_image *image, Elf64_Dyn entry)
{
    Elf64_Dyn names;
    if (!find_linkage(image, DT_STRTAB, 0, &names)) return NULL;
    const struct bytes rest = loaded_at(image, names.d_un.d_ptr + entry.d_un.d_val, 0);
    return rest.length > 0 && memchr(rest.start, '\0', rest.length) != NULL ? rest.start : NULL;
}

const char *elf_linked_name(const struct elf_image *image, int64_t tag, size_t index)
{
    Elf64_Dyn entry;
    return find_linkage(image, tag, index, &entry) ? linked_name(image, entry) : NULL;
}

static const char *read_segments(const Elf64_Ehdr *header, struct elf_image *image)
{
    if (header->e_phentsize != sizeof(Elf64_Phdr) ||
        !slice(image->file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr),
               &image->program_headers))
        return "it ends before its tables do";
    Elf64_Phdr segment;
    for (size_t i = 0; read_record(image->program_headers, i, &segment, sizeof segment); ++i) {
        struct bytes contents = {0};
        const bool fits = slice(image->file, segment.p_offset, segment.p_filesz, &contents);
        if (segment.p_type == PT_DYNAMIC) image->linkage = contents;
        if (segment.p_type == PT_INTERP) image->interpreter = contents;
        if (segment.p_type == PT_LOAD && (!fits || segment.p_vaddr > INT64_MAX - segment.p_filesz))
            return "it ends before its contents do";
    }
    Elf64_Dyn entry;
    for (size_t i = 0; read_linkage(image, i, &entry); ++i)
        if (entry.d_tag == DT_NEEDED && linked_name(image, entry) == NULL)
            return "a library's name lies outside it";
    return NULL;
}

static const char *find_sections(struct bytes file, const Elf64_Ehdr *header,
                                 struct bytes *sections, struct bytes *titles)
{
    if (header->e_shentsize != sizeof(Elf64_Shdr) ||
        !slice(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), sections))
        return "it ends before its tables do";
    if (!read_names(file, *sections, header->e_shstrndx, titles))
        return "its sections have no names";
    return NULL;
}

struct bytes elf_section(struct bytes file, const char *name)
{
    Elf64_Ehdr header;
    struct bytes sections;
    struct bytes titles;
    struct bytes contents = {0};
    if (!read_record(file, 0, &header, sizeof header) ||
        find_sections(file, &header, &sections, &titles) != NULL)
        return contents;
    Elf64_Shdr section;
    for (size_t i = 0; read_record(sections, i, &section, sizeof section); ++i) {
        if (section.sh_type != SHT_NOBITS && strcmp(name_at(titles, section.sh_name), name) == 0 &&
            slice(file, section.sh_offset, section.sh_size, &contents))
            break;
    }
    return contents;
}

static const char *read_sections(const Elf64_Ehdr *header, struct elf_image *image)
{
    if (header->e_shnum == 0) return NULL;
    struct bytes sections;
    struct bytes titles;
    const char *damage = find_sections(image->file, header, &sections, &titles);
    if (damage != NULL) return damage;
    Elf64_Shdr section;
    for (size_t i = 0; read_record(sections, i, &section, sizeof section); ++i) {
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) {
            struct symbol_table table;
            if (!slice(image->file, section.sh_offset, section.sh_size, &table.entries) ||
                !read_names(image->file, sections, section.sh_link, &table.names))
                return "its symbols cannot be read";
            *(section.sh_type == SHT_SYMTAB ? &image->symbols : &image->dynamic) = table;
        } else if (strcmp(name_at(titles, section.sh_name), ".rodata") == 0 &&
                   !slice(image->file, section.sh_offset, section.sh_size, &image->constants)) {
            return "it ends before its contents do";
        }
    }
    if (image->symbols.entries.length == 0) image->symbols = image->dynamic;
    return NULL;
}

const char *elf_parse(struct bytes file, struct elf_image *image)
{
    const int byte_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    *image = (struct elf_image){.file = file, .constants = file};
    Elf64_Ehdr *header = &image->header;
    if (!read_record(file, 0, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "it has no ELF header";
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != byte_order)
        return "it is built for another kind of processor";
    const char *damage = read_segments(header, image);
    return damage != NULL ? damage : read_sections(header, image);
}

const char *elf_open(const char *path, struct elf_image *image)
{
    *image = (struct elf_image){0};
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return "it cannot be opened for reading";
    struct stat status;
    void *start = MAP_FAILED;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (start == MAP_FAILED) return "it cannot be mapped";
    return elf_parse((struct bytes){start, (size_t)status.st_size}, image);
}

void elf_close(struct elf_image *image)
{
    if (image->file.start != NULL) munmap((void *)image->file.start, image->file.length);
}

size_t symbol_count(const struct symbol_table *table)
{
    return table->entries.length / sizeof(Elf64_Sym);
}

struct symbol symbol_at(const struct symbol_table *table, size_t index)
{
    Elf64_Sym entry = {0};
    read_record(table->entries, index, &entry, sizeof entry);
    return (struct symbol){.name = name_at(table->names, entry.st_name),
                           .address = entry.st_value,
                           .size = entry.st_size,
                           .type = ELF64_ST_TYPE(entry.st_info),
                           .binding = ELF64_ST_BIND(entry.st_info),
                           .visibility = ELF64_ST_VISIBILITY(entry.st_other),
                           .defined = entry.st_shndx != SHN_UNDEF};
}

struct symbol symbol_named(const struct symbol_table *table, const char *name)
{
    // Searching the names as text rules most files out, and quickly.
    const size_t count = bytes_mention(table->names, name) ? symbol_count(table) : 0;
    for (size_t index = 0; index < count; ++index) {
        const struct symbol symbol = symbol_at(table, index);
        if (strcmp(symbol.name, name) == 0) return symbol;
    }
    return (struct symbol){0};
}

struct bytes elf_code_at(const struct elf_image *image, uint64_t address)
{
    return loaded_at(image, address, PF_X);
}
