// A program or library, as the preloaded library reads it.
#pragma once

#include "tool/preload.hpp"
#include "tool/words.hpp"

#include <memory>
#include <stdexcept>
#include <string>

namespace ofishim::tool {

class BadFile : public std::runtime_error {
public:
    explicit BadFile(const std::string &message,
                     const char *cure = "name the compiled program itself")
        : std::runtime_error(message), cure_(cure)
    {
    }
    [[nodiscard]] const char *cure() const noexcept { return cure_; }

private:
    const char *cure_;
};

// A script, or another file that runs although we cannot read what it would load.
class OpaqueProgram : public BadFile {
public:
    explicit OpaqueProgram(const std::string &message)
        : BadFile(message, "`ofishim run` serves whichever program it starts; ask `ofishim doctor` "
                           "about that one")
    {
    }
};

class ElfFile {
public:
    // Throws BadFile, saying what the file is instead or how it is damaged.
    explicit ElfFile(std::string path);

    [[nodiscard]] const std::string &path() const { return path_; }
    [[nodiscard]] const elf_image &image() const { return *image_; }
    [[nodiscard]] const Words &needed() const { return needed_; }
    [[nodiscard]] std::string soname() const;
    // That is searched before LD_LIBRARY_PATH, unlike a RUNPATH.
    [[nodiscard]] bool has_rpath() const;
    [[nodiscard]] bool defines(const char *symbol) const;
    // Finds what it defines. The addresses that this gives mean only yes.
    [[nodiscard]] symbol_source symbols() const;
    // Searches its constants, which stripping leaves alone.
    [[nodiscard]] bool mentions(const char *text) const;

private:
    std::string path_;
    std::shared_ptr<elf_image> image_;
    Words needed_;
};

} // namespace ofishim::tool
