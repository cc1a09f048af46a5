#include "dropin/libfabric/real.hpp"

#include "base/error.hpp"

#include <dlfcn.h>
#include <memory>

namespace ofishim::drop_in {
namespace {

// A constructor in the real library may call us while we are still loading it.
thread_local bool loading = false;

std::unique_ptr<RealLibrary> load()
{
    auto real = std::make_unique<RealLibrary>();
    real->settings = read_drop_in_settings();
    real->log.level = real->settings.log_level;
    const Source &source = open_source(real->settings.library);
    for (size_t at = 0; at < layouts.size(); ++at) {
        real->tables[at] = &table_for(source, layouts[at].since);
    }
    real->version = real->calls().version();
    real->layout = &newest_layout(source, real->version);
    Dl_info place{};
    if (dladdr(source.find("fi_version", nullptr), &place) != 0) real->base = place.dli_fbase;

    ProviderCalls &calls = real->provider_calls;
    look_up(calls.log_enabled, source, "fi_log_enabled", "FABRIC_1.0");
    look_up(calls.log_ready, source, "fi_log_ready", "FABRIC_1.6");
    look_up(calls.log, source, "fi_log", "FABRIC_1.0");
    look_up(calls.param_define, source, "fi_param_define", "FABRIC_1.0");
    look_up(calls.param_get, source, "fi_param_get", "FABRIC_1.0");

    for (const std::string &warning : real->settings.warnings) {
        real->log(OFISHIM_LOG_WARN, "%s", warning.c_str());
    }
    real->log(OFISHIM_LOG_INFO, "forwarding to libfabric %u.%u at %s", FI_MAJOR(real->version),
              FI_MINOR(real->version), source.path.c_str());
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

} // namespace

const RealLibrary *real() noexcept
{
    if (loading) return nullptr;
    static const RealLibrary *const loaded = load_or_log();
    return loaded;
}

} // namespace ofishim::drop_in
