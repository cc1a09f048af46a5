#include "tool/doctor/checkup_json.hpp"

#include <nlohmann/json.hpp>
#include <ofishim/status.h>

namespace ofishim::tool {

NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::fine, "ok"},
                                       {Verdict::warning, "warning"},
                                       {Verdict::fault, "fault"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, verdict, text, cure, hosts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Host, name, facts, settings, machine, program)

namespace {

// Paths and settings need not be UTF-8.
std::string dump(const nlohmann::json &value, int indent)
{
    return value.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

nlohmann::json describe(const Link &link, const std::vector<Host> &hosts)
{
    const bool works = link.failure.empty();
    return {{"from", hosts[link.from].name},
            {"to", hosts[link.to].name},
            {"round_trip_us", works ? nlohmann::json(link.microseconds) : nlohmann::json()},
            {"megabytes_per_second",
             works ? nlohmann::json(link.megabytes_per_second) : nlohmann::json()},
            {"failure", works ? nlohmann::json() : nlohmann::json(link.failure)}};
}

} // namespace

std::string to_json(const Checkup &checkup)
{
    nlohmann::json report = {{"version", ofishim_version()},
                             {"verdict", checkup.verdict()},
                             {"provider", checkup.provider.empty()
                                              ? nlohmann::json()
                                              : nlohmann::json(checkup.provider)},
                             {"findings", nlohmann::json::array()},
                             {"hosts", nlohmann::json::array()},
                             {"links", nlohmann::json::array()}};
    for (const Section &section : checkup.sections)
        for (const Finding &finding : section.findings)
            report["findings"].emplace_back(finding)["subject"] = section.subject;
    for (const Host &host : checkup.hosts)
        report["hosts"].push_back(
            {{"name", host.name}, {"facts", host.facts}, {"settings", host.settings}});
    for (const Link &link : checkup.links) report["links"].push_back(describe(link, checkup.hosts));
    return dump(report, 2);
}

std::string encode_host(const Host &host)
{
    return dump(host, -1);
}

Host decode_host(const std::string &text)
{
    return nlohmann::json::parse(text).get<Host>();
}

} // namespace ofishim::tool
