// What the dynamic loader would read from a program or library, and its symbols.
#pragma once

#include "tool/preload.hpp"
#include "tool/words.hpp"

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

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

struct Linkage {
    Words needed;
    std::string soname;
    bool has_rpath = false; // Searched before LD_LIBRARY_PATH, unlike a RUNPATH.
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
    [[nodiscard]] const Linkage &linkage() const { return linkage_; }
    // The same file, as the preloaded library reads it.
    [[nodiscard]] const elf_image &image() const { return image_; }
    // Whether it could share a process with this program.
    [[nodiscard]] bool is_native() const;
    [[nodiscard]] bool defines(const char *symbol) const;
    // Finds what it defines. The addresses that this gives mean only yes.
    [[nodiscard]] symbol_source symbols() const;
    // Searches the bytes that are loaded, which stripping leaves alone.
    [[nodiscard]] bool mentions(std::string_view text) const;

private:
    struct Segment {
        uint64_t address;
        std::string_view bytes;
    };

    void open();
    void read_segments();
    void read_linkage(uint64_t offset, uint64_t length);
    [[nodiscard]] std::string string_at(uint64_t address) const;
    [[noreturn]] void damaged(const std::string &how) const;

    std::string path_;
    std::shared_ptr<Elf> elf_;
    std::string_view bytes_;
    uint32_t architecture_ = 0;
    std::vector<Segment> segments_;
    Linkage linkage_;
    elf_image image_{};
};

} // namespace ofishim::tool
