#include "loader/dynamic_search.hpp"

#include "base/search_path.hpp"
#include "loader/dynamic_cache.hpp"
#include "loader/loaded_files.hpp"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <string_view>
#include <unistd.h>

namespace ofishim {
namespace {

// The run paths, LD_LIBRARY_PATH and the system's folders, in the linker's order. The run paths are
// those of the file that asked for libfabric, which may be a plug-in of an MPI.
std::vector<std::string> search_folders()
{
    const std::unique_ptr<void, int (*)(void *)> user(
        dlopen(first_library_needing(libfabric_soname), RTLD_LAZY | RTLD_NOLOAD), dlclose);
    return search_path(user.get());
}

// The dynamic linker's search skips a file that it cannot read or that is for another architecture,
// and stops at any other. RTLD_NOLOAD makes it check the file without loading it.
bool is_skipped(const std::string &path)
{
    if (access(path.c_str(), R_OK) != 0) return true;
    if (dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return false;
    const char *error = dlerror(); // NOLINT(concurrency-mt-unsafe)
    return error != nullptr && (std::strstr(error, "wrong ELF class") != nullptr ||
                                std::strstr(error, "cannot open shared object") != nullptr);
}

bool is_on_library_path(const std::string &folder)
{
    const char *value = secure_getenv("LD_LIBRARY_PATH");
    const std::string list = std::string(":") + (value != nullptr ? value : "") + ":";
    return list.find(":" + folder + ":") != std::string::npos ||
           list.find(":" + folder + "/:") != std::string::npos;
}

// Where the system's own folders begin, which the linker's list does not mark.
size_t first_system_folder(const std::vector<std::string> &folders)
{
    const auto looks_like_one = [](std::string_view folder) {
        return folder.starts_with("/lib") || folder.starts_with("/usr/lib");
    };
    auto first = std::find_if_not(folders.rbegin(), folders.rend(), looks_like_one).base();
    while (first != folders.end() && is_on_library_path(*first) &&
           std::find(folders.begin(), first, *first) == first) {
        ++first;
    }
    return static_cast<size_t>(first - folders.begin());
}

} // namespace

std::vector<std::string> installed_libfabrics()
{
    std::vector<std::string> paths = search_folders();
    const auto system = paths.begin() + static_cast<ptrdiff_t>(first_system_folder(paths));
    for (std::string &path : paths) path.append("/").append(libfabric_soname);
    const std::vector<std::string> cached = cached_paths_of(libfabric_soname);
    paths.insert(system, cached.begin(), cached.end());
    std::erase_if(paths, is_skipped);
    return paths;
}

std::string libfabric_in(const std::string &folder)
{
    for (const char *below : {"/", "/lib/", "/lib64/"}) {
        for (const char *name : {libfabric_soname, "libfabric.so"}) {
            if (std::string path = folder + below + name; access(path.c_str(), F_OK) == 0)
                return path;
        }
    }
    return {};
}

} // namespace ofishim
