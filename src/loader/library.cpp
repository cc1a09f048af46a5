#include "loader/library.hpp"

#include "base/mutex.hpp"
#include "loader/table.hpp"

#include <algorithm>
#include <cerrno>
#include <forward_list>

namespace ofishim {
namespace {

// The last release of FABRIC_1.3. We touch no later member, whichever headers we are built with.
constexpr uint32_t own_version = FI_VERSION(1, 18);

Mutex libraries_mutex;

} // namespace

const Library &load_library(const std::string &location)
{
    const Source &source = open_source(location);
    const ofishim_fi_table &calls = binding_for(source, own_version).calls;

    const Lock lock(libraries_mutex);
    static auto &libraries = *new std::forward_list<Library>; // Threads may outlive exit().
    const auto known = std::ranges::find(libraries, &calls, &Library::calls);
    if (known != libraries.end()) return *known;
    return libraries.emplace_front(Library{&calls, calls.path, calls.version(), &source});
}

bool Library::is_unstarted() const noexcept
{
    if (source->asked) return false;
    if (!source->borrowed) return true;
    // It defines its variables when it starts, and asking for one does not start it.
    int (*get_variable)(void *provider, const char *name, void *value) = nullptr;
    char *value = nullptr;
    return look_up(get_variable, *source, "fi_param_get", "FABRIC_1.0") &&
           get_variable(nullptr, "provider", static_cast<void *>(&value)) == -ENOENT;
}

uint32_t Library::api_version() const noexcept
{
    return std::min(version, callers_api != 0 ? callers_api : own_version);
}

} // namespace ofishim
