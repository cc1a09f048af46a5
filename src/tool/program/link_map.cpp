#include "tool/program/link_map.hpp"

#include <algorithm>
#include <array>
#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

namespace ofishim::tool {
namespace {

// This process's own loader. The one that the program names could be any code at all.
std::string system_loader()
{
    Dl_info place;
    if (dladdr(reinterpret_cast<void *>(getauxval(AT_BASE)), &place) == 0)
        throw std::runtime_error("cannot tell where the dynamic loader is");
    return place.dli_fname;
}

// What ldd would print. The real path is the one from which a running program takes $ORIGIN.
std::string ask_loader(const std::string &program, const Search &search, Binding binding)
{
    const std::string command =
        "unset LD_DEBUG LD_VERBOSE LD_WARN LD_AUDIT; LD_TRACE_LOADED_OBJECTS=1 " +
        std::string(binding == Binding::checked ? "LD_WARN=1 LD_BIND_NOW=1 " : "") +
        "LD_LIBRARY_PATH=" + shell_quote(search.library_path) +
        " LD_PRELOAD=" + shell_quote(search.preload) + " exec " + shell_quote(system_loader()) +
        " " + shell_quote(real_path(program)) + " 2>&1";
    const std::unique_ptr<FILE, int (*)(FILE *)> pipe(popen(command.c_str(), "re"), pclose);
    if (!pipe) throw std::runtime_error("cannot start the dynamic loader");
    std::string answer;
    std::array<char, 4096> chunk{};
    while (const size_t length = std::fread(chunk.data(), 1, chunk.size(), pipe.get()))
        answer.append(chunk.data(), length);
    return answer;
}

} // namespace

LinkMap::LinkMap(const ElfFile &program, const Search &search, Binding binding)
{
    entries_.push_back({program.path(), nullptr, program});
    if (program.needed().empty()) return;
    // The lines are "NAME => PATH (ADDRESS)", "NAME => not found" and "PATH (ADDRESS)", after a
    // tab.
    constexpr std::string_view arrow = " => ";
    const std::string answer = ask_loader(program.path(), search, binding);
    for (const std::string &line : split(answer, "\n")) {
        if (!line.starts_with('\t')) {
            note_complaint(line);
            continue;
        }
        const std::string text = line.substr(1, line.rfind(" (0x") - 1);
        const size_t middle = text.find(arrow);
        if (middle != std::string::npos)
            add(text.substr(0, middle), text.substr(middle + arrow.size()));
        else if (text.find('/') != std::string::npos || access(text.c_str(), F_OK) == 0)
            add(text, text);
    }
    if (entries_.size() == 1)
        failure_ = "the dynamic loader cannot load it: " + answer.substr(0, answer.find('\n'));
}

// "PROGRAM: LIBRARY: version `V' not found (required by FILE)", or "undefined symbol: S\t(FILE)".
void LinkMap::note_complaint(const std::string &line)
{
    if (line.starts_with(undefined_symbol))
        complaints_.push_back(join(split(line, "\t"), " "));
    else if (line.find(": version `") != std::string::npos)
        complaints_.push_back(line.substr(line.find(": ") + 2));
}

void LinkMap::add(const std::string &name, const std::string &path)
{
    if (named(name) != nullptr) return;
    const Dependency *user = find([&name](const Dependency &entry) {
        return entry.file && std::ranges::count(entry.file->needed(), name) > 0;
    });
    Dependency &library =
        entries_.emplace_back(Dependency{name, user != nullptr ? user : &entries_.front()});
    if (path == "not found") {
        library.trouble =
            name + ", which " + base_name(library.user->name) + " needs, is not found";
        return;
    }
    try {
        library.file.emplace(path);
    } catch (const BadFile &error) {
        library.trouble = error.what();
    }
}

Words LinkMap::troubles() const
{
    Words all = failure_.empty() ? Words{} : Words{failure_};
    for (const Dependency &entry : entries_)
        if (!entry.file) all.push_back(entry.trouble);
    all.insert(all.end(), complaints_.begin(), complaints_.end());
    return all;
}

Words LinkMap::troubles_beyond(const LinkMap &other) const
{
    const Words known = other.troubles();
    Words added = troubles();
    std::erase_if(added,
                  [&](const std::string &text) { return std::ranges::count(known, text) > 0; });
    return added;
}

const Dependency *LinkMap::find(const std::function<bool(const Dependency &)> &test) const
{
    const auto found = std::find_if(entries_.begin(), entries_.end(), test);
    return found == entries_.end() ? nullptr : &*found;
}

const Dependency *LinkMap::named(const std::string &name) const
{
    return find([&](const Dependency &entry) {
        return entry.name == name || (entry.file && entry.file->soname() == name);
    });
}

const Dependency *LinkMap::defining(const char *symbol) const
{
    return find([&](const Dependency &entry) { return entry.file && entry.file->defines(symbol); });
}

std::string find_program(const std::string &command)
{
    if (command.find('/') != std::string::npos) {
        if (access(command.c_str(), F_OK) != 0 && errno == ENOENT)
            throw BadFile("there is no file " + shell_quote(command));
        return command;
    }
    if (std::array<char, PATH_MAX> path{}; find_on_path(command.c_str(), path.data()))
        return path.data();
    // mpirun looks in the working folder too, so its users leave out the "./".
    if (!command.empty() && access(command.c_str(), F_OK) == 0) return "./" + command;
    throw BadFile("there is no " + shell_quote(command) + " on PATH or in this folder");
}

} // namespace ofishim::tool
