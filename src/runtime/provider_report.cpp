#include "runtime/provider_report.hpp"

namespace ofishim {

ProviderReport::ProviderReport(const Library &library, const Agreement &agreement)
    : library_path(library.path), library_version(library.version),
      provider(provider_of(agreement.endpoint->info())),
      fabric(name_or_empty(agreement.endpoint->info().fabric_attr->name)),
      domain(name_or_empty(agreement.endpoint->info().domain_attr->name)),
      traits(agreement.endpoint->traits()), endpoint_count(agreement.atomics_endpoint ? 2 : 1),
      channels(agreement.channels), candidates(agreement.candidates)
{
}

ProviderReport ProviderReport::survey(const Settings &settings, Placement placement, const Log &log)
{
    ProviderReport report;
    try {
        const Library &library = load_library(settings.library);
        report.library_path = library.path;
        report.library_version = library.version;
        return {library, negotiate(library, settings, placement, Group(), log)};
    } catch (const Error &error) {
        log(OFISHIM_LOG_INFO, "this job needs no provider, and would find none: %s", error.what());
        return report;
    }
}

} // namespace ofishim
