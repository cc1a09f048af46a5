#include "tool/program/elf_file.hpp"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ofishim::tool {
namespace {

void require_readable(const std::string &path)
{
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) {
        const std::string reason = errno_text(errno);
        if (is_executable(path.c_str())) throw OpaqueProgram(path + " may be run but not read");
        throw BadFile("cannot read " + path + ": " + reason, "check its path and its permissions");
    }
    if (!S_ISREG(status.st_mode)) throw BadFile(path + " is not a regular file");
    if (status.st_size == 0 && !is_executable(path.c_str())) throw BadFile(path + " is empty");
}

// Whether it could share a process with this program.
bool is_native(const Elf64_Ehdr &header)
{
    const auto *loader = reinterpret_cast<const Elf64_Ehdr *>(getauxval(AT_BASE));
    return loader == nullptr ||
           (header.e_machine == loader->e_machine && header.e_ident[EI_CLASS] == ELFCLASS64);
}

void close_image(elf_image *image)
{
    elf_close(image);
    delete image;
}

} // namespace

ElfFile::ElfFile(std::string path) : path_(std::move(path)), image_(new elf_image{}, close_image)
{
    require_readable(path_);
    const char *damage = elf_open(path_.c_str(), image_.get());
    const std::string_view bytes(image_->file.start, image_->file.length);
    if (bytes.starts_with("#!") || (!bytes.starts_with(ELFMAG) && is_executable(path_.c_str())))
        throw OpaqueProgram(path_ + " is a script, so what it runs cannot be seen");
    if (!bytes.starts_with(ELFMAG)) throw BadFile(path_ + " is not an ELF program");

    const Elf64_Ehdr &header = image_->header;
    if (bytes.size() >= sizeof header && !is_native(header))
        throw BadFile(path_ + " is built for another kind of processor",
                      "build it for this machine");
    if (bytes.size() >= sizeof header && header.e_type != ET_EXEC && header.e_type != ET_DYN)
        throw BadFile(path_ + " is an ELF file, but not a program or a shared library");
    if (damage != nullptr)
        throw BadFile(path_ + " is damaged: " + damage, "copy or build it again");
    while (const char *name = elf_linked_name(image_.get(), DT_NEEDED, needed_.size()))
        needed_.emplace_back(name);
}

std::string ElfFile::soname() const
{
    const char *name = elf_linked_name(image_.get(), DT_SONAME, 0);
    return name != nullptr ? name : "";
}

bool ElfFile::has_rpath() const
{
    return elf_linked_name(image_.get(), DT_RPATH, 0) != nullptr;
}

bool ElfFile::defines(const char *symbol) const
{
    return elf_defines(image_.get(), symbol);
}

symbol_source ElfFile::symbols() const
{
    const auto find = [](void *image, const char *name) {
        return symbol_named(&static_cast<elf_image *>(image)->dynamic, name).defined ? image
                                                                                     : nullptr;
    };
    return {find, image_.get()};
}

bool ElfFile::mentions(const char *text) const
{
    return bytes_mention(image_->constants, text);
}

} // namespace ofishim::tool
