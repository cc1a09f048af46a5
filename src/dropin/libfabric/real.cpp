#include "dropin/libfabric/real.hpp"

#include "dropin/libfabric/absent.h"
#include "loader/loaded_files.hpp"
#include "loader/source.hpp"
#include "shim/process_settings.hpp"
#include "shim/shim.hpp"

#include <dlfcn.h>
#include <memory>

namespace ofishim::drop_in {
namespace {

struct RealLibrary {
    const void *base = nullptr; // Where it is mapped.
    // For each layout of caller: the library's own calls, and those that the program gets.
    std::array<const ofishim_fi_table *, layouts.size()> own{};
    std::array<const ofishim_fi_table *, layouts.size()> served{};
    ProviderCalls provider_calls{};
};

// A constructor in the real library may call us while we are still loading it.
thread_local bool loading = false;

// There the settings are meant for ARMCI, and the MPI beside it keeps its own choice of provider.
bool runs_our_armci()
{
    return has_loaded("libofishim.so") &&
           (has_loaded("takeover-") || has_loaded("libarmci.so") || has_loaded("libcomex.so"));
}

// A libfabric under another name, as in a Python wheel, reaches even its own exports through ours
// once we are preloaded. Gives its path, or nothing.
std::string renamed_libfabric()
{
    for (const std::string &path : loaded_files("")) {
        if (path.empty() || path.find("/libfabric.so") != std::string::npos) continue;
        void *handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (handle == nullptr) continue;
        // dlsym also looks in the libraries that this one needs.
        Dl_info place{};
        const bool is_one = dladdr(dlsym(handle, "fi_param_define"), &place) != 0 &&
                            path == place.dli_fname && dlsym(handle, drop_in_marker) == nullptr;
        dlclose(handle);
        if (is_one) return path;
    }
    return {};
}

std::unique_ptr<RealLibrary> load()
{
    auto real = std::make_unique<RealLibrary>();
    const std::string &named = shim::process_settings().library;
    const Source &source = open_source(named.empty() ? renamed_libfabric() : named);
    const bool only_forwards = runs_our_armci();
    for (size_t at = 0; at < layouts.size(); ++at) {
        const Binding &binding = binding_for(source, layouts[at].since);
        real->own[at] = &binding.calls;
        real->served[at] = only_forwards ? &binding.calls : &shim::table_for(binding);
    }
    Dl_info place{};
    if (dladdr(source.find("fi_version", nullptr), &place) != 0) real->base = place.dli_fbase;

    ProviderCalls &calls = real->provider_calls;
    look_up(calls.log_enabled, source, "fi_log_enabled", "FABRIC_1.0");
    look_up(calls.log_ready, source, "fi_log_ready", "FABRIC_1.6");
    look_up(calls.log, source, "fi_log", "FABRIC_1.0");
    look_up(calls.param_define, source, "fi_param_define", "FABRIC_1.0");
    look_up(calls.param_get, source, "fi_param_get", "FABRIC_1.0");

    const uint32_t version = real->own.back()->version();
    shim::process_log()(OFISHIM_LOG_INFO, "forwarding to libfabric %u.%u at %s%s",
                        FI_MAJOR(version), FI_MINOR(version), source.path.c_str(),
                        only_forwards ? ", unchanged: the settings apply to ARMCI" : "");
    return real;
}

const RealLibrary *load_or_log() noexcept
{
    const RealLibrary *loaded = nullptr;
    loading = true;
    try {
        loaded = load().release(); // The real library still calls us as the process exits.
    } catch (...) {
        Log{}(OFISHIM_LOG_ERROR, "the libfabric drop-in cannot start: %s", caught().message);
    }
    loading = false;
    return loaded;
}

const RealLibrary *real() noexcept
{
    if (loading) return nullptr;
    static const RealLibrary *const loaded = load_or_log();
    return loaded;
}

// The real library and its plug-ins reach their own exports through ours.
bool is_libfabric_itself(const RealLibrary &library, const void *caller) noexcept
{
    Dl_info place{};
    return caller != nullptr && dladdr(caller, &place) != 0 &&
           (place.dli_fbase == library.base ||
            std::string_view(place.dli_fname).ends_with("-fi.so"));
}

} // namespace

const ofishim_fi_table &calls_for(size_t layout, const void *caller) noexcept
{
    const RealLibrary *library = real();
    if (library == nullptr) return ofishim_absent_libfabric;
    return *(is_libfabric_itself(*library, caller) ? library->own : library->served)[layout];
}

const ProviderCalls &provider_calls() noexcept
{
    static constexpr ProviderCalls none{};
    const RealLibrary *library = real();
    return library != nullptr ? library->provider_calls : none;
}

} // namespace ofishim::drop_in
