#include "tool/installation.hpp"

#include "tool/preload.hpp"

#include <ofishim/status.h>

#include <dlfcn.h>
#include <stdexcept>
#include <unistd.h>

namespace ofishim::tool {

std::string library_folder()
{
    // LD_LIBRARY_PATH may have given us another installation's library.
    const std::string own = folder_of(real_path("/proc/self/exe")) + "/" OFISHIM_BIN_TO_LIB;
    if (access((own + "/libofishim.so.1").c_str(), R_OK) == 0) return real_path(own);
    // A string inside the library: the address of one of its functions may be a stub in here.
    Dl_info place;
    if (dladdr(ofishim_version(), &place) == 0)
        throw std::runtime_error("cannot tell where libofishim was loaded from");
    return folder_of(real_path(place.dli_fname));
}

std::string dropin_folder(const std::string &name)
{
    return library_folder() + "/ofishim/" + name;
}

bool has_dropin(const std::string &name)
{
    return access(dropin_folder(name).c_str(), X_OK) == 0;
}

Words dropin_names()
{
    Words names;
    for (const mpi_family &family : mpi_families) names.emplace_back(family.folder);
    names.emplace_back("libfabric");
    return names;
}

Words installed_dropins()
{
    Words names = dropin_names();
    std::erase_if(names, [](const std::string &name) { return !has_dropin(name); });
    return names;
}

std::string any_armci_dropin()
{
    for (const std::string &name : installed_dropins())
        if (name != "libfabric") return name;
    return "";
}

} // namespace ofishim::tool
