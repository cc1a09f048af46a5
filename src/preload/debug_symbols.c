#include "preload/debug_symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define DEBUG_ROOT "/usr/lib/debug"

static const char build_id_section[] = ".note.gnu.build-id";

struct search {
    struct elf_image *image;
    struct bytes build_id; // The whole note.
    const char *link;      // The name in .gnu_debuglink, or NULL.
    uint32_t link_crc;
    const char *trouble;
};

static char *map_memory(size_t length)
{
    char *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start != MAP_FAILED ? start : NULL;
}

// .gnu_debugdata leaves out the symbols that the file exports, so the two tables are joined.
bool add_debug_symbols(struct elf_image *image, struct bytes debug_file)
{
    const struct symbol_table found = {elf_section(debug_file, ".symtab"),
                                       elf_section(debug_file, ".strtab")};
    const struct symbol_table *own = &image->dynamic;
    if (symbol_count(&found) == 0 || found.names.length == 0 ||
        found.names.start[found.names.length - 1] != '\0')
        return false;
    const size_t entries_length = (symbol_count(&found) + symbol_count(own)) * sizeof(Elf64_Sym);
    const size_t names_length = found.names.length + own->names.length;
    char *const start = map_memory(entries_length + names_length);
    if (start == NULL) return false;

    char *next = mempcpy(start, found.entries.start, symbol_count(&found) * sizeof(Elf64_Sym));
    for (size_t index = 0; index < symbol_count(own); ++index) {
        Elf64_Sym entry;
        memcpy(&entry, own->entries.start + index * sizeof entry, sizeof entry);
        entry.st_name += (Elf64_Word)found.names.length;
        next = mempcpy(next, &entry, sizeof entry);
    }
    next = mempcpy(next, found.names.start, found.names.length);
    if (own->names.length > 0) memcpy(next, own->names.start, own->names.length);
    image->added_symbols = (struct bytes){start, entries_length + names_length};
    image->symbols =
        (struct symbol_table){{start, entries_length}, {start + entries_length, names_length}};
    return true;
}

void free_debug_symbols(struct elf_image *image)
{
    if (image->added_symbols.start != NULL)
        munmap((void *)image->added_symbols.start, image->added_symbols.length);
}

static uint32_t crc32_of(struct bytes bytes)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; ++byte) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
        table[byte] = crc;
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes.length; ++i)
        crc = table[(crc ^ (unsigned char)bytes.start[i]) & 0xff] ^ (crc >> 8);
    return ~crc;
}

// The build ID comes first, because a checksum makes every rank read the whole file.
static bool is_of_same_build(const struct search *search, struct bytes debug_file)
{
    if (search->build_id.length == 0) return crc32_of(debug_file) == search->link_crc;
    const struct bytes id = elf_section(debug_file, build_id_section);
    return id.length == search->build_id.length &&
           memcmp(id.start, search->build_id.start, id.length) == 0;
}

static bool try_file(struct search *search, const char *path)
{
    struct elf_image debug;
    (void)elf_open(path, &debug); // It has no code, so it may well fail as a program.
    bool added = false;
    if (debug.file.start != NULL) {
        const bool fits = is_of_same_build(search, debug.file);
        added = fits && add_debug_symbols(search->image, debug.file);
        search->trouble =
            fits ? "its debug file has no symbols" : "its debug file is of another build";
    }
    elf_close(&debug);
    return added;
}

static bool try_build_id(struct search *search)
{
    const size_t header = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU;
    Elf64_Nhdr note;
    if (search->build_id.length < header) return false;
    memcpy(&note, search->build_id.start, sizeof note);
    if (note.n_descsz > search->build_id.length - header || note.n_descsz > NAME_MAX / 2)
        return false;
    char path[PATH_MAX];
    char *next = stpcpy(path, DEBUG_ROOT "/.build-id/");
    for (size_t i = 0; i < note.n_descsz; ++i)
        next += sprintf(next, i == 0 ? "%02x/" : "%02x",
                        (unsigned char)search->build_id.start[header + i]);
    stpcpy(next, ".debug");
    return try_file(search, path);
}

// The section has a file's name, padding and a checksum.
static void read_link(struct search *search)
{
    const struct bytes link = elf_section(search->image->file, ".gnu_debuglink");
    if (link.length <= sizeof search->link_crc) return;
    const size_t room = link.length - sizeof search->link_crc;
    if (strnlen(link.start, room) == room || strchr(link.start, '/') != NULL) return;
    search->link = link.start;
    memcpy(&search->link_crc, link.start + room, sizeof search->link_crc);
    search->trouble = "its debug file is not installed";
}

static bool try_link(struct search *search, const char *owner)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    char folder[PATH_MAX];
    if (search->link == NULL || realpath(owner, folder) == NULL) return false;
    *basename(folder) = '\0';
    for (size_t i = 0; i < sizeof places / sizeof *places; ++i) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%s%s%s", places[i].before, folder, places[i].after,
                     search->link) < (int)sizeof path &&
            try_file(search, path))
            return true;
    }
    return false;
}

// lzma_stream_buffer_decode, as <lzma.h> declares it.
typedef int xz_decoder(uint64_t *memory_limit, uint32_t flags, const void *allocator,
                       const char *input, size_t *input_used, size_t input_size, char *output,
                       size_t *output_used, size_t output_size);

static bool add_packed_symbols(struct elf_image *image, struct bytes packed, xz_decoder *decode)
{
    enum { xz_ok = 0, xz_output_full = 10, first_room = 1 << 20, most_room = 1 << 28 };
    int result = xz_output_full;
    bool added = false;
    for (size_t room = first_room; result == xz_output_full && room <= most_room; room *= 4) {
        char *output = map_memory(room);
        if (output == NULL) break;
        uint64_t memory_limit = most_room;
        size_t read = 0;
        size_t length = 0;
        result = decode(&memory_limit, 0, NULL, packed.start, &read, packed.length, output, &length,
                        room);
        added = result == xz_ok && add_debug_symbols(image, (struct bytes){output, length});
        munmap(output, room);
    }
    return added;
}

static bool try_debug_data(struct search *search)
{
    const struct bytes packed = elf_section(search->image->file, ".gnu_debugdata");
    if (packed.length == 0) return false;
    void *library = dlopen("liblzma.so.5", RTLD_NOW | RTLD_LOCAL);
    search->trouble = "liblzma.so.5, which unpacks its .gnu_debugdata, is not installed";
    if (library == NULL) return false;
    search->trouble = "its .gnu_debugdata is damaged";
    xz_decoder *decode = (xz_decoder *)dlsym(library, "lzma_stream_buffer_decode");
    const bool added = decode != NULL && add_packed_symbols(search->image, packed, decode);
    dlclose(library);
    return added;
}

struct held_armci identify_armci(const char *path, struct elf_image *image)
{
    struct held_armci armci = recognise_armci(image);
    if (!armci.present || armci.ours || !is_armci_stripped(image)) return armci;
    struct search search = {.image = image, .build_id = elf_section(image->file, build_id_section)};
    read_link(&search);
    if (try_build_id(&search) || try_link(&search, path) || try_debug_data(&search))
        return recognise_armci(image);
    armci.debug_trouble = search.trouble;
    return armci;
}
