#include "tool/doctor/checkup.hpp"

#include "tool/json.hpp"

#include <ofishim/status.h>

namespace ofishim::tool {

NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::fine, "ok"},
                                       {Verdict::warning, "warning"},
                                       {Verdict::fault, "fault"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, verdict, text, cure, hosts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Host, name, facts, settings, machine, program)

namespace {

template <class Value> nlohmann::json value_if(bool known, const Value &value)
{
    return known ? nlohmann::json(value) : nlohmann::json();
}

nlohmann::json describe(const Link &link, const std::vector<Host> &hosts)
{
    const bool works = link.failure.empty();
    return {{"from", hosts[link.from].name},
            {"to", hosts[link.to].name},
            {"round_trip_us", value_if(works, link.microseconds)},
            {"megabytes_per_second", value_if(works, link.megabytes_per_second)},
            {"failure", value_if(!works, link.failure)}};
}

} // namespace

std::string to_json(const Checkup &checkup)
{
    nlohmann::json report = {{"version", ofishim_version()},
                             {"verdict", checkup.verdict()},
                             {"provider", value_if(!checkup.provider.empty(), checkup.provider)},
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
    return json_text(report);
}

std::string encode_host(const Host &host)
{
    return json_text(nlohmann::json(host), -1);
}

Host decode_host(const std::string &text)
{
    return nlohmann::json::parse(text).get<Host>();
}

} // namespace ofishim::tool
