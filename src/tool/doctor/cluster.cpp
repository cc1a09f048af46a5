#include "tool/doctor/cluster.hpp"

#include "tool/doctor/checks.hpp"
#include "tool/doctor/comparison.hpp"
#include "tool/doctor/link_diagnosis.hpp"
#include "tool/doctor/link_survey.hpp"

#include <charconv>

namespace ofishim::tool {
namespace {

// Tells the rank that stands for a host its place in the survey of links.
struct Place {
    size_t host;
    size_t host_count;
};

bool surveys_links(const DoctorOptions &options, size_t host_count)
{
    return !options.skip_machine && host_count > 1;
}

// The library knows the hosts as ranks or peers 0, 1, ..., which are not the launcher's ranks.
std::string with_host_names(std::string text, const Words &names)
{
    for (const std::string_view word : {"rank ", "peer "}) {
        for (size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) {
            size_t host = 0;
            const char *start = text.data() + at;
            const auto [end, error] =
                std::from_chars(start + word.size(), text.data() + text.size(), host);
            if (error != std::errc() || host >= names.size()) continue;
            text.replace(at, static_cast<size_t>(end - start), names[host]);
        }
    }
    return text;
}

Findings survey_links(const Job &job, const DoctorOptions &options, const std::vector<int> &ranks,
                      Checkup &checkup)
{
    Words names;
    for (const Host &host : checkup.hosts) names.push_back(host.name);
    silence_library();
    try {
        LinkSurvey survey(job, ranks, 0, options.timeout_seconds);
        checkup.provider = survey.provider();
        checkup.links = survey.lead(options.partners);
    } catch (const Error &error) {
        return {{Verdict::fault,
                 "a job on these hosts cannot start: " + with_host_names(error.what(), names),
                 "cure the faults and the differences above"}};
    }
    for (Link &link : checkup.links) link.failure = with_host_names(link.failure, names);
    Findings findings = diagnose_links(checkup.links, names);
    findings.insert(findings.begin(),
                    {Verdict::fine, "a job on these hosts gets the provider " + checkup.provider});
    return findings;
}

Findings check_hosts(const std::vector<Host> &hosts)
{
    Findings findings = compare_hosts(hosts);
    for (Finding &finding : merge_findings(hosts, &Host::machine))
        if (finding.verdict != Verdict::fine) findings.push_back(std::move(finding));
    return findings;
}

} // namespace

void lead_cluster_check(const Job &job, const DoctorOptions &options, const Host &own,
                        Checkup &checkup)
{
    std::vector<Host> &hosts = checkup.hosts = {own};
    std::vector<int> ranks{0};
    Words names{own.name};
    for (int rank = 1; rank < job.size(); ++rank) {
        const std::string report = job.receive(rank);
        if (report.empty()) continue;
        ranks.push_back(rank);
        names.push_back(hosts.emplace_back(decode_host(report)).name);
    }
    if (!options.skip_machine)
        checkup.sections.push_back({"machine",
                                    std::to_string(job.size()) + " ranks on " + name_some(names),
                                    hosts.size() == 1 ? own.machine : check_hosts(hosts)});
    if (!options.program.empty())
        checkup.sections.push_back(
            {"program", shell_quote(options.program), merge_findings(hosts, &Host::program)});

    for (size_t host = 1; host < ranks.size(); ++host)
        job.send_value(ranks[host], Place{host, ranks.size()});
    if (surveys_links(options, ranks.size())) {
        Findings findings = survey_links(job, options, ranks, checkup);
        checkup.sections.push_back({"links", "Between the hosts", std::move(findings)});
    }
    for (int rank = 1; rank < job.size(); ++rank) job.send(rank, "");
}

void follow_cluster_check(const Job &job, const DoctorOptions &options,
                          const std::optional<Host> &own)
{
    job.send(0, own ? encode_host(*own) : "");
    const Place place = own ? job.receive_value<Place>(0) : Place{};
    if (surveys_links(options, place.host_count)) {
        silence_library();
        try {
            LinkSurvey(job, std::vector<int>(place.host_count), place.host, options.timeout_seconds)
                .follow();
        } catch (const Error &) {
            // Rank 0 has the same error, and reports it.
        }
    }
    // MPI_Finalize may spin while it waits, which would disturb the measurements.
    (void)job.receive(0);
}

} // namespace ofishim::tool
