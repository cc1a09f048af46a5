#include "loader/dynamic_search.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <dlfcn.h>
#include <functional>
#include <link.h>
#include <memory>
#include <span>
#include <string_view>
#include <unistd.h>

namespace ofishim {
namespace {

bool exists(const std::string &path)
{
    return access(path.c_str(), F_OK) == 0;
}

// LD_LIBRARY_PATH, the program's run paths and the system's folders, in that order.
std::vector<std::string> search_folders()
{
    void *program = dlopen(nullptr, RTLD_LAZY);
    Dl_serinfo size{};
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
    std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
    if (dlinfo(program, RTLD_DI_SERINFO, room.data()) != 0) return {};
    std::vector<std::string> folders;
    for (const Dl_serpath &entry : std::span(&room[0].dls_serpath[0], size.dls_cnt)) {
        folders.emplace_back(entry.dls_name);
    }
    return folders;
}

// Every format of the linker's cache keeps its paths as plain strings.
std::vector<std::string> cached_libfabrics()
{
    const auto close = [](FILE *file) { (void)std::fclose(file); };
    const std::unique_ptr<FILE, decltype(close)> cache(std::fopen("/etc/ld.so.cache", "re"), close);
    const std::string ending = std::string("/") + libfabric_soname;
    std::vector<std::string> paths;
    std::string word;
    for (int byte = 0; cache && (byte = getc_unlocked(cache.get())) != EOF;) {
        if (byte != 0) {
            word.push_back(static_cast<char>(byte));
            continue;
        }
        if (word.starts_with('/') && word.ends_with(ending)) paths.push_back(word);
        word.clear();
    }
    return paths;
}

bool is_system_folder(std::string_view folder)
{
    return folder.starts_with("/lib") || folder.starts_with("/usr/lib");
}

} // namespace

std::vector<std::string> loaded_libfabrics()
{
    // Nothing may throw while the dynamic linker holds its lock.
    struct Found {
        std::array<const char *, 16> paths;
        size_t count;
    } found{};
    dl_iterate_phdr(
        [](dl_phdr_info *object, size_t, void *user) {
            auto &[paths, count] = *static_cast<Found *>(user);
            const std::string_view path = object->dlpi_name;
            if (path.substr(path.rfind('/') + 1).starts_with("libfabric.so")) {
                paths[count++] = object->dlpi_name;
            }
            return count == paths.size() ? 1 : 0;
        },
        &found);
    return {found.paths.begin(), found.paths.begin() + found.count};
}

std::vector<std::string> installed_libfabrics()
{
    std::vector<std::string> paths;
    for (const std::string &folder : search_folders()) {
        paths.push_back(folder + "/" + libfabric_soname);
    }
    // The cache comes before the system's folders, which end the list. It also names them.
    const auto system = std::find_if_not(paths.rbegin(), paths.rend(), is_system_folder).base();
    std::vector<std::string> cached = cached_libfabrics();
    std::stable_partition(cached.begin(), cached.end(), std::not_fn(is_system_folder));
    paths.insert(system, cached.begin(), cached.end());
    std::erase_if(paths, std::not_fn(exists));
    return paths;
}

std::string libfabric_in(const std::string &folder)
{
    for (const char *below : {"/", "/lib/", "/lib64/"}) {
        for (const char *name : {libfabric_soname, "libfabric.so"}) {
            if (std::string path = folder + below + name; exists(path)) return path;
        }
    }
    return {};
}

} // namespace ofishim
