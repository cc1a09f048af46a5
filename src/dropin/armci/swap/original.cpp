// Finds the library that the dynamic linker would have loaded in place of the drop-in.
#include "dropin/armci/core/original.hpp"

#include "base/search_path.hpp"

#include <dlfcn.h>
#include <link.h>
#include <optional>
#include <string>
#include <sys/stat.h>
#include <vector>

namespace ofishim::armci {
namespace {

// The latest comes first, so that libga comes before the program, whose name is empty.
std::vector<std::string> loaded_files()
{
    // It runs under the loader's lock, which an exception would leave held.
    const auto add = [](dl_phdr_info *file, size_t /*size*/, void *files) noexcept {
        static_cast<std::vector<std::string> *>(files)->emplace_back(file->dlpi_name);
        return 0;
    };
    std::vector<std::string> files;
    dl_iterate_phdr(add, &files);
    return {files.rbegin(), files.rend()};
}

// Where `file` looks for ARMCI; nowhere unless it uses the drop-in.
std::vector<std::string> folders_of(const std::string &file)
{
    const size_t slash = file.rfind('/');
    const std::string name = file.substr(slash + 1);
    if (name.starts_with("libarmci.") || name.starts_with("libcomex.")) return {};
    void *handle = dlopen(file.empty() ? nullptr : file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return {};
    std::vector<std::string> folders;
    if (dlsym(handle, "ofishim_armci_state") != nullptr) {
        folders = search_path(handle);
        // In place of the cache: Global Arrays installs its libraries side by side.
        if (slash != std::string::npos) folders.push_back(file.substr(0, slash));
    }
    dlclose(handle);
    return folders;
}

// Empty if the search goes on, as it does past the folder that made the swap.
std::optional<comex_runtime> runtime_at(const std::string &path)
{
    struct stat entry {};
    if (lstat(path.c_str(), &entry) != 0) return std::nullopt;
    elf_image image{};
    const bool is_sound = elf_open(path.c_str(), &image) == nullptr;
    const comex_runtime runtime = is_sound ? recognise_comex_runtime(&image) : RUNTIME_UNKNOWN;
    elf_close(&image);
    // Ours is a link only in the folder for relinking, and a relinked program has no other ARMCI.
    if (runtime != RUNTIME_UNKNOWN || (is_sound && S_ISLNK(entry.st_mode))) return runtime;
    return std::nullopt;
}

} // namespace

comex_runtime original_runtime()
{
    for (const std::string &file : loaded_files()) {
        for (const std::string &folder : folders_of(file)) {
            for (const char *name : {"/libcomex.so.0", "/libarmci.so.0"}) {
                if (const auto runtime = runtime_at(folder + name)) return *runtime;
            }
        }
    }
    return RUNTIME_UNKNOWN;
}

} // namespace ofishim::armci
