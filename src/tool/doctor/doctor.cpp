// ofishim doctor: the findings on the machines and on the program, each with its cure.
#include "tool/doctor/checks.hpp"
#include "tool/doctor/cluster.hpp"

#include <cstdio>

namespace ofishim::tool {
namespace {

constexpr int warning_status = 3;

Host check_host(const DoctorOptions &options, const Findings &transfers)
{
    Host host;
    host.name = host_name();
    if (!options.skip_machine) check_machine(transfers, host);
    if (!options.program.empty()) host.program = check_program(options.program);
    return host;
}

void add_one_host(const DoctorOptions &options, const Findings &transfers, Checkup &checkup)
{
    const Host &host = checkup.hosts.emplace_back(check_host(options, transfers));
    if (!options.skip_machine)
        checkup.sections.push_back({"machine", "This machine", host.machine});
    if (!options.program.empty())
        checkup.sections.push_back({"program", shell_quote(options.program), host.program});
}

void add_job_fault(const JobFault &fault, Checkup &checkup)
{
    checkup.sections.push_back({"launch", "The launch", {fault.finding()}});
}

// Returns the exit status.
int report(const DoctorOptions &options, const Checkup &checkup)
{
    if (options.json) {
        std::puts(to_json(checkup).c_str());
    } else {
        for (const Section &section : checkup.sections) {
            std::puts(section.title.c_str());
            for (const Finding &finding : section.findings)
                std::fputs(to_text(finding).c_str(), stdout);
        }
    }
    (void)std::fflush(stdout);
    if (checkup.verdict() == Verdict::fault) return 1;
    return checkup.verdict() == Verdict::warning && options.strict ? warning_status : 0;
}

// Only rank 0 prints, and has a status other than 0.
int check_cluster(const DoctorOptions &options, const Launch &launch)
{
    const bool stands_for_host = launch.rank_on_host == 0;
    const Findings transfers =
        stands_for_host && !options.skip_machine ? check_transfers() : Findings{};
    Checkup checkup;
    std::optional<Job> job;
    try {
        job.emplace(launch, options.program, std::chrono::seconds(options.timeout_seconds));
    } catch (const JobFault &fault) {
        if (launch.rank != 0) return 0;
        add_one_host(options, transfers, checkup);
        add_job_fault(fault, checkup);
        return report(options, checkup);
    }

    // MPI has started first, as in a job, where its libraries may keep libfabric from loading.
    std::optional<Host> own;
    if (stands_for_host || job->rank() == 0) own = check_host(options, transfers);
    int status = 0;
    if (job->rank() != 0) {
        follow_cluster_check(*job, options, own);
    } else {
        try {
            lead_cluster_check(*job, options, *own, checkup);
        } catch (const JobFault &fault) {
            add_job_fault(fault, checkup);
            job->abort(report(options, checkup));
        }
        status = report(options, checkup);
    }
    job->finish();
    return status;
}

} // namespace

int doctor(const DoctorOptions &options)
{
    const std::optional<Launch> launch = Launch::find();
    if (launch && launch->size > 1) return check_cluster(options, *launch);
    Checkup checkup;
    add_one_host(options, options.skip_machine ? Findings{} : check_transfers(), checkup);
    return report(options, checkup);
}

} // namespace ofishim::tool
