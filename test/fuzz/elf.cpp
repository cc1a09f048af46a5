// ELF files, as the preloaded library reads them: no patch may lie outside the file's code, or on
// top of another.
#include "fuzz/target.hpp"

extern "C" {
#include "preload/debug_symbols.h"
#include "preload/entry_points.h"
#include "preload/jump.h"
}

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace ofishim::fuzz {
namespace {

constexpr char symbol_names[] =
    "\0PARMCI_Init\0PARMCI_Wait\0comex_malloc\0.rodata\0.symtab\0.strtab"
    "\0.gnu_debuglink\0.note.gnu.build-id\0.gnu_debugdata";

struct SmallFile {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[7];
    Elf64_Sym symbols[4];
    char code[96];
    char link[12];
    Elf64_Word build_id[6];
    char names[sizeof symbol_names];
};

Elf64_Shdr section(uint32_t type, size_t offset, size_t size)
{
    Elf64_Shdr header{};
    header.sh_type = type;
    header.sh_offset = offset;
    header.sh_size = size;
    header.sh_link = 1;
    return header;
}

Elf64_Sym function(uint32_t name, size_t offset, size_t size)
{
    return {name, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0,
            1,    offsetof(SmallFile, code) + offset,  size};
}

// It is its own debug file: the symbols are still there, but only under their sections' names.
SmallFile stripped(SmallFile file)
{
    const auto name = [](std::string_view title) {
        return static_cast<uint32_t>(
            std::string_view(symbol_names, sizeof symbol_names).find(title));
    };
    file.header.e_shnum = 7;
    file.sections[1].sh_name = name(".strtab");
    file.sections[2].sh_name = name(".symtab");
    file.sections[2].sh_type = SHT_PROGBITS;
    file.sections[4] = section(SHT_PROGBITS, offsetof(SmallFile, link), sizeof file.link);
    file.sections[4].sh_name = name(".gnu_debuglink");
    file.sections[5] = section(SHT_NOTE, offsetof(SmallFile, build_id), sizeof file.build_id);
    file.sections[5].sh_name = name(".note.gnu.build-id");
    file.sections[6] = file.sections[3];
    file.sections[6].sh_name = name(".gnu_debugdata");
    std::strcpy(file.code, "MPI_Comm_rank: an Error in Communication");
    std::strcpy(file.link, "a.debug");
    file.build_id[0] = sizeof ELF_NOTE_GNU;
    file.build_id[1] = 8;
    return file;
}

std::vector<std::string> seeds()
{
    SmallFile file{};
    std::memcpy(file.header.e_ident, ELFMAG, SELFMAG);
    file.header.e_ident[EI_CLASS] = ELFCLASS64;
    file.header.e_ident[EI_DATA] = ELFDATA2LSB;
    file.header.e_phoff = offsetof(SmallFile, segment);
    file.header.e_phentsize = sizeof(Elf64_Phdr);
    file.header.e_phnum = 1;
    file.header.e_shoff = offsetof(SmallFile, sections);
    file.header.e_shentsize = sizeof(Elf64_Shdr);
    file.header.e_shnum = 4;
    file.header.e_shstrndx = 1;
    file.segment = {PT_LOAD, PF_R | PF_X, 0, 0, 0, sizeof file, sizeof file, 1};
    file.sections[1] = section(SHT_STRTAB, offsetof(SmallFile, names), sizeof file.names);
    file.sections[2] = section(SHT_SYMTAB, offsetof(SmallFile, symbols), sizeof file.symbols);
    file.sections[3] = section(SHT_PROGBITS, offsetof(SmallFile, code), sizeof file.code);
    file.sections[3].sh_name = 38;
    file.symbols[1] = function(1, 0, 32);
    file.symbols[2] = function(13, 32, 4);
    file.symbols[3] = function(25, 36, 40);
    std::memcpy(file.names, symbol_names, sizeof symbol_names);
    return {bytes_of(file), bytes_of(stripped(file))};
}

void check_patches(const elf_image &image, const entry_points &entries)
{
    std::vector<std::pair<uint64_t, uint64_t>> patches;
    for (const entry_point *entry = entries.list; entry < entries.list + entries.count; ++entry) {
        const size_t pad = landing_pad_size(elf_code_at(&image, entry->address));
        patches.emplace_back(entry->address,
                             pad + (entry->hop_to != 0 ? jump_sizes.hop : jump_sizes.jump));
        if (entry->hop_to != 0) patches.emplace_back(entry->hop_to, jump_sizes.jump);
    }
    std::sort(patches.begin(), patches.end());
    uint64_t free_from = 0;
    for (const auto &[address, length] : patches) {
        require(elf_code_at(&image, address).length > 0 &&
                    elf_code_at(&image, address + length - 1).length > 0,
                "a patch lies in code");
        require(address >= free_from, "patches do not overlap");
        free_from = address + length;
    }
}

bool run(std::string_view input)
{
    // A copy of the exact size, so that a sanitizer sees any byte that is read past it.
    const std::vector<char> file(input.begin(), input.end());
    elf_image image;
    if (elf_parse({file.data(), file.size()}, &image) != nullptr) return false;
    held_armci armci = identify_armci("", &image);
    if (!armci.present) return false;
    if (image.added_symbols.start == nullptr && is_armci_stripped(&image) &&
        add_debug_symbols(&image, image.file))
        armci = recognise_armci(&image);
    const auto find = [](void *library, const char *name) {
        return name[0] != 'A' ? library : nullptr;
    };
    obstacle obstacle{};
    entry_points entries{};
    const bool accepted = is_replaceable(&image, armci, &obstacle) &&
                          find_entry_points(&image, {find, &image}, &entries, &obstacle);
    if (accepted)
        check_patches(image, entries);
    else
        require(obstacle.cause[0] != '\0' && obstacle.cure != nullptr, "a refusal says why");
    std::free(entries.list);
    free_debug_symbols(&image);
    return accepted;
}

} // namespace

const Target elf_target{"elf", seeds, run};

} // namespace ofishim::fuzz
