// What a context tells its caller about libfabric and the provider.
#pragma once

#include "negotiation/negotiation.hpp"

namespace ofishim {

struct ProviderReport {
    // The provider of a job that uses none.
    static constexpr const char *none = "none";

    ProviderReport() = default;
    ProviderReport(const Library &library, const Agreement &agreement);
    // For a job that uses no provider: loads libfabric and reports the one that would be chosen.
    // It is empty if there is none, which for such a job is no failure.
    static ProviderReport survey(const Settings &settings, Placement placement, const Log &log);

    std::string library_path;
    uint32_t library_version = 0;
    std::string provider = none;
    std::string fabric;
    std::string domain;
    Traits traits;
    int endpoint_count = 0;
    bool channels = false;
    std::vector<Candidate> candidates;
};

} // namespace ofishim
