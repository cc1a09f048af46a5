// Finding and opening libfabric at run time.
#include "loader/source.hpp"

#include "base/error.hpp"
#include "base/mutex.hpp"
#include "base/text.hpp"
#include "loader/dynamic_search.hpp"
#include "loader/loaded_files.hpp"
#include "loader/signal_guard.hpp"

#include <algorithm>
#include <cerrno>
#include <dlfcn.h>
#include <forward_list>
#include <gnu/lib-names.h>
#include <link.h>
#include <string_view>
#include <sys/stat.h>

namespace ofishim {
namespace {

Mutex sources_mutex;
const Source *default_source GUARDED_BY(sources_mutex) = nullptr;

std::vector<std::string> loaded_libfabrics()
{
    return loaded_files("libfabric.so");
}

// There libfabric would come with a second C library, whose heap is not the program's.
void refuse_static_program()
{
    if (dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return;
    fail(OFISHIM_ERR_LIBRARY,
         "a program that is linked with -static cannot load libfabric; link it with "
         "ofishim-static in place of ofishim, or ofishim-fabric-static in place of ofishim-fabric");
}

bool is_drop_in(void *handle)
{
    return dlsym(handle, drop_in_marker) != nullptr;
}

// A program that is not position-independent shows a stub for each function whose address it takes.
bool is_stub(void *function)
{
    Dl_info object{};
    void *symbol = nullptr;
    return dladdr1(function, &object, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
           static_cast<const ElfW(Sym) *>(symbol)->st_shndx == SHN_UNDEF;
}

bool has_plain_malloc()
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    for (const char *name : {"free", "malloc", "realloc", "malloc_usable_size"}) {
        void *visible = dlsym(RTLD_DEFAULT, name);
        if (libc != nullptr && !is_stub(visible)) return visible == dlsym(libc, name);
    }
    return false;
}

// libfabric calls its own exports through the global scope, so a second copy would call into a
// first one that is there. Deep binding stops that, but also bypasses a replaced malloc; and our
// own drop-in expects such calls.
int binding_flag()
{
    Dl_info visible{};
    Dl_info ours{};
    if (dladdr(dlsym(RTLD_DEFAULT, "fi_getinfo"), &visible) == 0) return 0;
    if (dladdr(&sources_mutex, &ours) != 0 && ours.dli_fbase == visible.dli_fbase) return 0;
    return has_plain_malloc() ? RTLD_DEEPBIND : 0;
}

// `reason` is the dynamic linker's, which starts with the file that it could not use.
[[noreturn]] void fail_to_open(const std::string &name, const std::string &reason)
{
    const auto says = [&](std::string_view words) {
        return reason.find(words) != std::string::npos;
    };
    const std::string file = reason.substr(0, reason.find(": "));
    const bool itself = file == name || file.ends_with("/" + name);
    if (says("undefined symbol") || says("version `") || !itself) {
        fail(OFISHIM_ERR_LIBRARY,
             "a dependency of %s is missing or does not fit it (%s); install it, or put the folder "
             "of the right one on LD_LIBRARY_PATH",
             name.c_str(), reason.c_str());
    }
    if (file.find('/') == std::string::npos) {
        fail(OFISHIM_ERR_LIBRARY,
             "libfabric was not found (%s); install it, or set OFISHIM_LIBRARY to its file or "
             "folder",
             reason.c_str());
    }
    fail(OFISHIM_ERR_LIBRARY, "%s is not a shared library that this program can load (%s)",
         file.c_str(), reason.c_str());
}

// Without deep binding, the library at `handle` would work on another one's state.
void refuse_to_mix(void *handle, const std::string &name)
{
    Dl_info visible{};
    void *first = dlsym(RTLD_DEFAULT, "fi_dupinfo");
    void *second = dlsym(handle, "fi_dupinfo");
    if (second == nullptr || first == second || dladdr(first, &visible) == 0 ||
        is_drop_in(RTLD_DEFAULT)) {
        return;
    }
    fail(OFISHIM_ERR_LIBRARY,
         "%s cannot be kept apart from %s, which is already loaded, because the program replaces "
         "malloc; unset %s, or make the program load that libfabric with LD_LIBRARY_PATH",
         name.c_str(), visible.dli_fname, location_variables);
}

// Null for our own drop-in.
void *open_real(const std::string &name)
{
    const SignalGuard guard;
    const int binding = binding_flag();
    void *handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | binding);
    if (handle == nullptr) fail_to_open(name, dlerror()); // NOLINT(concurrency-mt-unsafe)
    if (is_drop_in(handle)) return nullptr;
    if (binding != RTLD_DEEPBIND) refuse_to_mix(handle, name);
    return handle;
}

void *already_loaded()
{
    std::vector<std::string> names = loaded_libfabrics();
    names.insert(names.begin(), libfabric_soname);
    for (const std::string &name : names) {
        void *handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (handle != nullptr && !is_drop_in(handle)) return handle;
    }
    return nullptr;
}

void *open_default()
{
    if (void *handle = already_loaded()) return handle;
    if (void *handle = open_real(libfabric_soname)) return handle;
    for (const std::string &path : installed_libfabrics()) {
        if (void *handle = open_real(path)) return handle;
    }
    fail(OFISHIM_ERR_LIBRARY, "libfabric was not found, only ofishim's drop-in for it; install it, "
                              "or set OFISHIM_LIBRARY to its file or folder");
}

void *open_named(const std::string &location)
{
    std::string name = location;
    const bool bare = location.find('/') == std::string::npos;
    struct stat status {};
    if (stat(location.c_str(), &status) != 0) {
        const int number = errno;
        if (!bare) {
            fail(OFISHIM_ERR_LIBRARY, "libfabric was not found at %s: %s; check %s",
                 location.c_str(), errno_text(number).c_str(), location_variables);
        }
    } else if (S_ISDIR(status.st_mode)) {
        name = libfabric_in(location);
        if (name.empty()) {
            fail(OFISHIM_ERR_LIBRARY,
                 "libfabric was not found: the folder %s holds no %s; check %s", location.c_str(),
                 libfabric_soname, location_variables);
        }
    } else if (!S_ISREG(status.st_mode)) {
        fail(OFISHIM_ERR_LIBRARY, "%s is not a shared library, nor a folder", location.c_str());
    } else if (bare) {
        name = "./" + location;
    }
    if (void *handle = open_real(name)) return handle;
    fail(OFISHIM_ERR_LIBRARY,
         "%s is ofishim's own drop-in; set %s to the real libfabric, or unset it", name.c_str(),
         location_variables);
}

const Source &source_of(void *handle, const std::vector<std::string> &loaded_before)
    REQUIRES(sources_mutex)
{
    static auto &sources = *new std::forward_list<Source>; // Threads may outlive exit().
    for (const Source &source : sources) {
        if (source.handle == handle) return source;
    }
    const link_map *object = nullptr;
    std::string path = dlinfo(handle, RTLD_DI_LINKMAP, &object) == 0 ? object->l_name : "libfabric";
    if (dlsym(handle, "fi_getinfo") == nullptr && dlsym(handle, "fi_version") == nullptr) {
        fail(OFISHIM_ERR_LIBRARY, "%s is not a libfabric: it has no fi_getinfo", path.c_str());
    }
    Source &source = sources.emplace_front();
    source.borrowed = std::ranges::count(loaded_before, path) != 0;
    source.path = std::move(path);
    source.handle = handle;
    return source;
}

} // namespace

void *Source::find(const char *name, const char *node) const noexcept
{
    return node == nullptr ? dlsym(handle, name) : dlvsym(handle, name, node);
}

const Source &open_source(const std::string &location)
{
    refuse_static_program();
    const Lock lock(sources_mutex);
    const std::vector<std::string> loaded = loaded_libfabrics();
    if (!location.empty()) return source_of(open_named(location), loaded);
    if (default_source == nullptr) default_source = &source_of(open_default(), loaded);
    return *default_source;
}

} // namespace ofishim
