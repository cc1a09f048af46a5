// The libraries that a program would load. This follows the dynamic loader's rules instead of
// asking ldd, which can run a program's code.
#pragma once

#include "base/linker_cache.hpp"
#include "tool/elf_file.hpp"

#include <deque>
#include <functional>
#include <optional>

namespace ofishim::tool {

struct Dependency {
    std::string name;              // As it is asked for.
    const Dependency *user{};      // Who asked first; null for the program.
    std::optional<ElfFile> file{}; // Absent when it is not found or is damaged.
    std::string trouble{};         // Why it is absent.
    const Dependency *pinned_by{}; // Whose RPATH or full path puts it beyond LD_LIBRARY_PATH.
};

// The loader's variables.
struct Search {
    std::string library_path = environment("LD_LIBRARY_PATH");
    std::string preload = environment("LD_PRELOAD");
};

class LinkMap {
public:
    LinkMap(const ElfFile &program, Search search);
    LinkMap(const LinkMap &) = delete; // Entries point at each other.
    LinkMap &operator=(const LinkMap &) = delete;

    // In load order, the program first.
    [[nodiscard]] const std::deque<Dependency> &entries() const { return entries_; }
    [[nodiscard]] const Dependency *find(const std::function<bool(const Dependency &)> &test) const;
    [[nodiscard]] const Dependency *named(const std::string &name) const;
    [[nodiscard]] const Dependency *defining(std::string_view symbol) const;

private:
    void add(const std::string &name, const Dependency &user);
    void locate(Dependency &library) const;

    Search search_;
    LinkerCache cache_;
    std::deque<Dependency> entries_;
};

// The file that a shell would run for `command`. Throws BadFile if there is none.
std::string find_program(const std::string &command);

} // namespace ofishim::tool
