#include "tool/elf_file.hpp"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace ofishim::tool {
namespace {

template <class Header> uint32_t architecture_of(const Header &header)
{
    return uint32_t{header.e_machine} << 16U | uint32_t{header.e_ident[EI_CLASS]} << 8U |
           header.e_ident[EI_DATA];
}

bool fits(uint64_t offset, uint64_t length, std::string_view bytes)
{
    return offset <= bytes.size() && length <= bytes.size() - offset;
}

bool is_executable(const std::string &path)
{
    return access(path.c_str(), X_OK) == 0;
}

} // namespace

ElfFile::ElfFile(std::string path) : path_(std::move(path))
{
    open();
    if (bytes_.empty()) throw BadFile(path_ + " is empty");
    if (bytes_.starts_with("#!") || (!bytes_.starts_with(ELFMAG) && is_executable(path_)))
        throw OpaqueProgram(path_ + " is a script, so what it runs cannot be seen");
    if (!bytes_.starts_with(ELFMAG)) throw BadFile(path_ + " is not an ELF program");

    GElf_Ehdr header;
    if (gelf_getehdr(elf_.get(), &header) == nullptr) damaged("its header cannot be read");
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        throw BadFile(path_ + " is an ELF file, but not a program or a shared library");
    if (!fits(header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize, bytes_) ||
        !fits(header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize, bytes_))
        damaged("it ends before its tables do");
    architecture_ = architecture_of(header);
    read_segments();
    const char *damage = elf_parse({bytes_.data(), bytes_.size()}, &image_);
    if (damage != nullptr && is_native()) damaged(damage);
}

void ElfFile::open()
{
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int fd = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == EACCES && is_executable(path_))
        throw OpaqueProgram(path_ + " may be run but not read");
    if (fd < 0)
        throw BadFile("cannot read " + path_ + ": " + std::generic_category().message(errno),
                      "check its path and its permissions");
    struct stat status {};
    const bool regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (regular) {
        elf_version(EV_CURRENT);
        elf_.reset(elf_begin(fd, ELF_C_READ_MMAP, nullptr), elf_end);
        size_t length = 0;
        const char *start = elf_rawfile(elf_.get(), &length);
        if (start != nullptr) bytes_ = {start, length};
        elf_cntl(elf_.get(), ELF_C_FDDONE);
    }
    close(fd);
    if (!regular) throw BadFile(path_ + " is not a regular file");
    if (bytes_.empty() && status.st_size > 0) damaged("its header cannot be read");
}

void ElfFile::read_segments()
{
    size_t count = 0;
    if (elf_getphdrnum(elf_.get(), &count) != 0) damaged(elf_errmsg(-1));
    GElf_Phdr dynamic{};
    for (size_t index = 0; index < count; ++index) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf_.get(), static_cast<int>(index), &segment) == nullptr)
            damaged(elf_errmsg(-1));
        if (segment.p_type != PT_LOAD && segment.p_type != PT_DYNAMIC) continue;
        if (!fits(segment.p_offset, segment.p_filesz, bytes_))
            damaged("it ends before its contents do");
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
        else
            segments_.push_back(
                {segment.p_vaddr, bytes_.substr(segment.p_offset, segment.p_filesz)});
    }
    if (segments_.empty()) damaged("it holds nothing to load");
    if (dynamic.p_filesz > 0) read_linkage(dynamic.p_offset, dynamic.p_filesz);
}

void ElfFile::read_linkage(uint64_t offset, uint64_t length)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf_.get(), static_cast<int64_t>(offset), length, ELF_T_DYN);
    if (data == nullptr) damaged(elf_errmsg(-1));
    std::vector<GElf_Dyn> entries;
    uint64_t strings = 0;
    GElf_Dyn next;
    for (int index = 0; gelf_getdyn(data, index, &next) != nullptr && next.d_tag != DT_NULL;
         ++index) {
        if (next.d_tag == DT_STRTAB) strings = next.d_un.d_ptr;
        entries.push_back(next);
    }
    for (const GElf_Dyn &entry : entries) {
        const auto text = [&] { return string_at(strings + entry.d_un.d_val); };
        if (entry.d_tag == DT_NEEDED) linkage_.needed.push_back(text());
        if (entry.d_tag == DT_SONAME) linkage_.soname = text();
        if (entry.d_tag == DT_RPATH) linkage_.has_rpath = true;
    }
}

std::string ElfFile::string_at(uint64_t address) const
{
    for (const Segment &segment : segments_) {
        const uint64_t start = address - segment.address;
        const size_t end = segment.bytes.find('\0', start);
        if (end != std::string_view::npos)
            return std::string(segment.bytes.substr(start, end - start));
    }
    damaged("a library's name lies outside it");
}

void ElfFile::damaged(const std::string &how) const
{
    throw BadFile(path_ + " is damaged: " + how, "copy or build it again");
}

bool ElfFile::is_native() const
{
    const auto *loader = reinterpret_cast<const ElfW(Ehdr) *>(getauxval(AT_BASE));
    return loader == nullptr || architecture_ == architecture_of(*loader);
}

bool ElfFile::defines(const char *symbol) const
{
    return symbol_named(&image_.symbols, symbol).defined;
}

symbol_source ElfFile::symbols() const
{
    const auto find = [](void *file, const char *name) {
        return static_cast<const ElfFile *>(file)->defines(name) ? file : nullptr;
    };
    return {find, const_cast<ElfFile *>(this)};
}

bool ElfFile::mentions(std::string_view text) const
{
    return std::any_of(segments_.begin(), segments_.end(), [text](const Segment &segment) {
        return memmem(segment.bytes.data(), segment.bytes.size(), text.data(), text.size());
    });
}

} // namespace ofishim::tool
