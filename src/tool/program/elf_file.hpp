// A program or library, as the preloaded library reads it.
#pragma once

#include "tool/finding.hpp"
#include "tool/preload.hpp"

#include <memory>

namespace ofishim::tool {

struct BadFile : Fault {
    explicit BadFile(const std::string &message,
                     const char *advice = "name the compiled program itself")
        : Fault(message, advice)
    {
    }
};

// A script, or another file that runs although we cannot read what it would load.
struct OpaqueProgram : BadFile {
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
    // An RPATH is searched before LD_LIBRARY_PATH, unlike a RUNPATH.
    [[nodiscard]] bool has_rpath() const;
    [[nodiscard]] bool defines(const char *symbol) const;
    // Looks up what it exports. A result only tells whether there is one, and is no address.
    [[nodiscard]] symbol_source symbols() const;
    // Searches its constants, which stripping leaves alone.
    [[nodiscard]] bool mentions(const char *text) const;

private:
    std::string path_;
    std::shared_ptr<elf_image> image_;
    Words needed_;
};

} // namespace ofishim::tool
