// The libraries that a program would load, as the system's dynamic loader lists them. The loader
// only maps them, and runs neither the program nor its constructors.
#pragma once

#include "tool/program/elf_file.hpp"

#include <deque>
#include <functional>
#include <optional>

namespace ofishim::tool {

struct Dependency {
    std::string name;              // As it is asked for.
    const Dependency *user{};      // Who asked first; null for the program.
    std::optional<ElfFile> file{}; // Absent when it is not found or is damaged.
    std::string trouble{};         // Why it is absent.
};

// The loader's variables.
struct Search {
    std::string library_path = environment("LD_LIBRARY_PATH");
    std::string preload = environment("LD_PRELOAD");
};

// Whether the loader also looks up every symbol, which takes as long as starting the program.
enum class Binding { unchecked, checked };
// How the loader begins a line about one that it does not find.
constexpr std::string_view undefined_symbol = "undefined symbol: ";

class LinkMap {
public:
    LinkMap(const ElfFile &program, const Search &search, Binding binding = Binding::unchecked);
    LinkMap(const LinkMap &) = delete; // Entries point at each other.
    LinkMap &operator=(const LinkMap &) = delete;

    // In load order, the program first.
    [[nodiscard]] const std::deque<Dependency> &entries() const { return entries_; }
    // The loader's words if it gave up, as it does at a damaged library. Then it lists nothing.
    [[nodiscard]] const std::string &failure() const { return failure_; }
    // The failure, and each library, version and symbol that is missing.
    [[nodiscard]] Words troubles() const;
    // The troubles that `other` does not have.
    [[nodiscard]] Words troubles_beyond(const LinkMap &other) const;

    [[nodiscard]] const Dependency *find(const std::function<bool(const Dependency &)> &test) const;
    [[nodiscard]] const Dependency *named(const std::string &name) const;
    [[nodiscard]] const Dependency *defining(const char *symbol) const;

private:
    void note_complaint(const std::string &line);
    void add(const std::string &name, const std::string &path);

    std::deque<Dependency> entries_;
    std::string failure_;
    Words complaints_;
};

// The file that a shell would run for `command`. Throws BadFile if there is none.
std::string find_program(const std::string &command);

} // namespace ofishim::tool
