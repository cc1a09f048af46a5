// Where the dynamic linker looks for the libraries that a loaded file needs.
#pragma once

#include <dlfcn.h>
#include <span>
#include <string>
#include <vector>

namespace ofishim {

// The run paths, LD_LIBRARY_PATH and the system's folders, in the linker's order, but not its
// cache.
inline std::vector<std::string> search_path(void *handle)
{
    Dl_serinfo size{};
    if (handle == nullptr || dlinfo(handle, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
    std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
    if (dlinfo(handle, RTLD_DI_SERINFO, room.data()) != 0) return {};
    std::vector<std::string> folders;
    for (const Dl_serpath &entry : std::span(&room[0].dls_serpath[0], size.dls_cnt)) {
        folders.emplace_back(entry.dls_name);
    }
    return folders;
}

} // namespace ofishim
