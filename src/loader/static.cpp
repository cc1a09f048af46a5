// Static link mode: libfabric's symbols are bound by the link editor.
#include "loader/source.hpp"

#include "base/error.hpp"

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <string_view>

// Only a link with ofishim-fabric-static has these. Its --wrap gives the plain names to the shim.
extern "C" [[gnu::weak]] decltype(fi_getinfo) __real_fi_getinfo;
extern "C" [[gnu::weak]] decltype(fi_fabric) __real_fi_fabric;

namespace ofishim {

void *Source::find(const char *name, const char *node) const noexcept
{
    if (node != nullptr) return nullptr;
    void *found = nullptr;
    const auto offer = [&](std::string_view its_name, auto *function) {
        if (its_name == name) found = reinterpret_cast<void *>(function);
    };
    offer("fi_version", fi_version);
    offer("fi_getinfo", __real_fi_getinfo != nullptr ? __real_fi_getinfo : fi_getinfo);
    offer("fi_freeinfo", fi_freeinfo);
    offer("fi_dupinfo", fi_dupinfo);
    offer("fi_fabric", __real_fi_fabric != nullptr ? __real_fi_fabric : fi_fabric);
    offer("fi_strerror", fi_strerror);
    offer("fi_tostr", fi_tostr);
    offer("fi_tostr_r", fi_tostr_r);
    offer("fi_getparams", fi_getparams);
    offer("fi_freeparams", fi_freeparams);
    offer("fi_open", fi_open);
#if FI_MAJOR_VERSION >= 2
    offer("fi_fabric2", fi_fabric2);
#endif
    return found;
}

const Source &open_source(const std::string &location)
{
    if (!location.empty()) {
        fail(OFISHIM_ERR_LIBRARY,
             "cannot use the libfabric at %s: this program has its own linked in; unset "
             "%s, or link with libofishim instead of libofishim-static",
             location.c_str(), location_variables);
    }
    static const Source &linked = *new Source{.path = "(static)"};
    return linked;
}

} // namespace ofishim
