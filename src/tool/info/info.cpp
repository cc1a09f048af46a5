// ofishim info: the survey as a table or as JSON.
#include "tool/commands.hpp"
#include "tool/json.hpp"
#include "tool/survey.hpp"

#include <cstdio>
#include <cstring>

namespace ofishim::tool {
namespace {

const char *progress_name(const ofishim_info &info)
{
    return info.progress == OFISHIM_PROGRESS_MANUAL ? "manual" : "thread";
}

void print_json(const Survey &survey)
{
    const ofishim_info &info = survey.info();
    Json report = {
        {"version", ofishim_version()},
        {"library", {{"path", info.library_path}, {"version", survey.library_version()}}},
        {"provider", info.provider},
        {"fabric", info.fabric},
        {"domain", info.domain},
        {"capabilities", Json::object()},
        {"endpoints", info.endpoint_count},
        {"progress", progress_name(info)},
        {"shared_memory", info.shared_memory == OFISHIM_SWITCH_ON},
        {"timeout_ms", info.timeout_ms == OFISHIM_FOREVER ? Json() : Json(info.timeout_ms)},
        {"limits",
         {{"max_transfer", info.max_transfer},
          {"batch_size", info.batch_size},
          {"queue_depth", info.queue_depth}}},
        {"candidates", Json::array()},
        {"devices", Json::array()},
    };
    for (const Device &device : survey.devices()) {
        report["devices"].push_back({{"name", device.name},
                                     {"memory", device.memory},
                                     {"within_host", device.within_host},
                                     {"between_hosts", device.between_hosts}});
    }
    for (const auto &[name, support] : survey.capabilities())
        report["capabilities"][name] = support;
    for (const ofishim_candidate &candidate : survey.candidates()) {
        const bool chosen = candidate.reason == nullptr;
        report["candidates"].push_back({{"provider", candidate.provider},
                                        {"fabric", candidate.fabric},
                                        {"domain", candidate.domain},
                                        {"chosen", chosen},
                                        {"reason", chosen ? Json() : Json(candidate.reason)}});
    }
    std::puts(json_text(report).c_str());
}

void print_candidates(const std::vector<ofishim_candidate> &candidates)
{
    std::vector<ofishim_candidate> rows = {{0, "CANDIDATE", "NETWORK", "INTERFACE", "OUTCOME"}};
    rows.insert(rows.end(), candidates.begin(), candidates.end());
    const auto width = [&rows](const char *ofishim_candidate::*column) {
        size_t widest = 0;
        for (const ofishim_candidate &row : rows) widest = std::max(widest, strlen(row.*column));
        return static_cast<int>(widest);
    };
    const int provider = width(&ofishim_candidate::provider);
    const int domain = width(&ofishim_candidate::domain);
    const int fabric = width(&ofishim_candidate::fabric);
    for (const ofishim_candidate &row : rows)
        std::printf("%-*s  %-*s  %-*s  %s\n", provider, row.provider, domain, row.domain, fabric,
                    row.fabric, row.reason != nullptr ? row.reason : "chosen");
}

void print_table(const Survey &survey)
{
    const ofishim_info &info = survey.info();
    const auto row = [](const char *name, const std::string &value) {
        std::printf("%-14s %s\n", name, value.c_str());
    };
    row("ofishim", ofishim_version());
    row("libfabric", survey.library_text());
    row("provider", std::string(info.provider) + " on " + info.domain + " (" + info.fabric + ")");
    for (const auto &[name, support] : survey.capabilities()) row(name, support);
    row("progress", progress_name(info));
    row("shared memory", info.shared_memory == OFISHIM_SWITCH_ON ? "on" : "off");
    row("limits", std::to_string(info.queue_depth) + " transfers in flight, of up to " +
                      std::to_string(info.max_transfer) + " bytes; batches of " +
                      std::to_string(info.batch_size) + " bytes");
    if (survey.devices().empty()) row("devices", "none: " + survey.device_obstacle());
    for (size_t number = 0; number < survey.devices().size(); ++number)
        row(("device " + std::to_string(number)).c_str(), survey.devices()[number].text());
    std::putchar('\n');
    print_candidates(survey.candidates());
}

} // namespace

int info(const InfoOptions &options)
{
    const Survey survey(options.provider);
    (options.json ? print_json : print_table)(survey);
    return 0;
}

} // namespace ofishim::tool
