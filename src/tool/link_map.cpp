#include "tool/link_map.hpp"

#include <algorithm>
#include <sys/stat.h>
#include <unistd.h>

namespace ofishim::tool {
namespace {

std::string expand_origin(std::string text, const Dependency &owner)
{
    // The loader follows links to the program, but not to a library.
    const std::string &path = owner.file->path();
    const std::string origin = folder_of(owner.user == nullptr ? real_path(path) : path);
    for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"})
        for (size_t at = 0; (at = text.find(token, at)) != std::string::npos; at += origin.size())
            text.replace(at, token.size(), origin);
    return text;
}

// Whether the search for `library` ends at `path`: it does at a damaged file, as the loader's does.
bool try_file(Dependency &library, const std::string &path)
{
    if (access(path.c_str(), R_OK) != 0) return false;
    try {
        ElfFile file(path);
        if (!file.is_native()) return false;
        library.file = std::move(file);
    } catch (const BadFile &error) {
        library.trouble = error.what();
    }
    return true;
}

bool try_folders(Dependency &library, const std::string &list, const Dependency &owner)
{
    const Words folders = split(list, ":;");
    return std::any_of(folders.begin(), folders.end(), [&](const std::string &folder) {
        return try_file(library,
                        (folder.empty() ? "." : expand_origin(folder, owner)) + "/" + library.name);
    });
}

} // namespace

LinkMap::LinkMap(const ElfFile &program, Search search) : search_(std::move(search))
{
    const Dependency &root = entries_.emplace_back(Dependency{program.path(), nullptr, program});
    for (const std::string &name : split(search_.preload, ": "))
        if (!name.empty()) add(name, root);
    // By index, since the list grows meanwhile.
    for (size_t index = 0; index < entries_.size(); ++index) {
        const Dependency &user = entries_[index];
        if (!user.file) continue;
        for (const std::string &name : user.file->linkage().needed) add(name, user);
    }
}

void LinkMap::add(const std::string &name, const Dependency &user)
{
    if (named(name) != nullptr) return;
    Dependency &library = entries_.emplace_back(Dependency{name, &user});
    locate(library);
    if (!library.file && library.trouble.empty())
        library.trouble = name + ", which " + base_name(user.name) + " needs, is not found";
}

void LinkMap::locate(Dependency &library) const
{
    const Dependency &user = *library.user;
    if (library.name.find('/') != std::string::npos) {
        library.pinned_by = &user;
        try_file(library, expand_origin(library.name, user));
        return;
    }
    if (!user.file->linkage().has_runpath) {
        for (const Dependency *owner = &user; owner != nullptr; owner = owner->user) {
            if (!try_folders(library, owner->file->linkage().rpath, *owner)) continue;
            library.pinned_by = owner;
            return;
        }
    }
    if (try_folders(library, search_.library_path, entries_.front())) return;
    if (try_folders(library, user.file->linkage().runpath, user)) return;
    for (const std::string &path : cache_.paths_of(library.name))
        if (try_file(library, path)) return;
    try_folders(library, "/lib64:/usr/lib64:/lib:/usr/lib", user);
}

const Dependency *LinkMap::find(const std::function<bool(const Dependency &)> &test) const
{
    const auto found = std::find_if(entries_.begin(), entries_.end(), test);
    return found == entries_.end() ? nullptr : &*found;
}

const Dependency *LinkMap::named(const std::string &name) const
{
    return find([&](const Dependency &entry) {
        return entry.name == name || (entry.file && entry.file->linkage().soname == name);
    });
}

const Dependency *LinkMap::defining(std::string_view symbol) const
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
    const std::string folders = environment("PATH");
    for (const std::string &folder : split(folders.empty() ? "/bin:/usr/bin" : folders, ":")) {
        std::string path = (folder.empty() ? "." : folder) + "/" + command;
        struct stat status {};
        if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
            access(path.c_str(), X_OK) == 0)
            return path;
    }
    // mpirun looks in the working folder too, so its users leave out the "./".
    if (!command.empty() && access(command.c_str(), F_OK) == 0) return "./" + command;
    throw BadFile("there is no " + shell_quote(command) + " on PATH or in this folder");
}

} // namespace ofishim::tool
