#include "runtime/statistics.hpp"

#include "base/report.hpp"
#include "base/text.hpp"
#include "runtime/context.hpp"

#include <cstdio>
#include <sys/stat.h>

namespace ofishim {
namespace {

constexpr size_t busiest_count = 5;

struct Totals {
    uint64_t calls;
    uint64_t bytes;
    uint64_t nanoseconds;
};

struct Flow {
    uint64_t bytes;
    int from;
    int to;
};

struct Traffic {
    std::array<std::array<Totals, route_names.size()>, call_names.size()> tallies;
    std::array<Flow, busiest_count> busiest; // Largest first.

    void offer(Flow flow)
    {
        for (Flow &kept : busiest) {
            if (flow.bytes > kept.bytes) std::swap(flow, kept);
        }
    }
    template <class Visit> void for_each_tally(Visit &&visit)
    {
        for (size_t call = 0; call < call_names.size(); ++call) {
            for (size_t route = 0; route < route_names.size(); ++route)
                visit(tallies[call][route], call, route);
        }
    }
};

Traffic measure(Context &context)
{
    Traffic traffic{};
    traffic.for_each_tally([&](Totals &totals, size_t call, size_t route) {
        const OperationCounters::Totals &counted = context.engine().counters().totals(call, route);
        totals = {counted.calls, counted.bytes, counted.nanoseconds};
    });
    const ProgressGuard guard(context.transport().mutex());
    PeerTable &peers = context.transport().peers();
    for (int peer = 0; peer < static_cast<int>(peers.size()); ++peer) {
        traffic.offer(
            {context.engine().counters().bytes_with(peers.at(peer)), context.rank(), peer});
    }
    return traffic;
}

Traffic total_of_group(const Group &group, const Traffic &mine)
{
    std::vector<Traffic> all;
    group.together([&] { all = group.room<Traffic>(); });
    group.gather(mine, all);
    Traffic total{};
    for (const Traffic &one : all) {
        total.for_each_tally([&](Totals &sum, size_t call, size_t route) {
            const Totals &part = one.tallies[call][route];
            sum = {sum.calls + part.calls, sum.bytes + part.bytes,
                   sum.nanoseconds + part.nanoseconds};
        });
        for (const Flow &flow : one.busiest) total.offer(flow);
    }
    return total;
}

Report describe(Traffic traffic, const ofishim_job_info &info, bool whole_job)
{
    Report::Row job{{"ranks", info.size}, {"hosts", info.host_count}, {"provider", info.provider}};
    if (!whole_job) job.emplace_back("rank", info.rank);
    std::vector<Report::Row> operations;
    traffic.for_each_tally([&](const Totals &totals, size_t call, size_t route) {
        if (totals.calls == 0) return;
        operations.push_back({{"operation", call_names[call]},
                              {"route", route_names[route]},
                              {"calls", totals.calls},
                              {"bytes", totals.bytes},
                              {"microseconds", totals.nanoseconds / 1000}});
    });
    std::vector<Report::Row> peers;
    for (const Flow &flow : traffic.busiest) {
        if (flow.bytes != 0)
            peers.push_back({{"rank", flow.from}, {"peer", flow.to}, {"bytes", flow.bytes}});
    }
    Report report;
    report.add_record("job", std::move(job));
    report.add_table("operations", std::move(operations));
    report.add_table("busiest_peers", std::move(peers));
    return report;
}

// All ranks share such a path, and must not truncate the job's log behind it.
bool is_stream(const std::string &path)
{
    return path == "/dev/stderr" || path == "/dev/stdout" || path == "/dev/tty" ||
           path.starts_with("/dev/fd/");
}

// A folder gets "stats.RANK.json". In a job of several ranks, "run.json" becomes "run.RANK.json".
std::string file_for(std::string path, const Group &group)
{
    if (is_stream(path)) return path;
    struct stat status {};
    const bool folder =
        path.ends_with('/') || (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode));
    if (folder) path += "/stats.json";
    if (!folder && group.size() == 1) return path;
    constexpr std::string_view ending = ".json";
    return path.insert(path.size() - (path.ends_with(ending) ? ending.size() : 0),
                       format(".%d", group.rank()));
}

bool write_file(const std::string &path, const std::string &text)
{
    FILE *file = std::fopen(path.c_str(), is_stream(path) ? "ae" : "we");
    if (file == nullptr) return false;
    const bool written = std::fputs(text.c_str(), file) >= 0;
    return std::fclose(file) == 0 && written;
}

void print(const Report &report)
{
    std::string text = "traffic summary\n" + report.text();
    text.pop_back();
    emit(OFISHIM_LOG_INFO, text.c_str());
}

} // namespace

void require_statistics_writable(const Settings &settings, const Group &group)
{
    if (settings.stats_path.empty()) return;
    const std::string file = file_for(settings.stats_path, group);
    const std::string folder = file.substr(0, file.rfind('/') + 1) + ".";
    if (access(access(file.c_str(), F_OK) == 0 ? file.c_str() : folder.c_str(), W_OK) != 0) {
        fail(OFISHIM_ERR_SETTING,
             "OFISHIM_STATS: cannot write %s: %s; give `on`, `off` or a writable path",
             file.c_str(), errno_text(errno).c_str());
    }
}

void report_statistics(Context &context, bool group_intact)
{
    const Settings &settings = context.settings();
    if (!settings.stats && !context.layout().wants_summary) return;
    const Traffic mine = measure(context);
    if (context.layout().wants_summary && group_intact) {
        const Traffic total = total_of_group(context.group(), mine);
        if (context.rank() == 0) print(describe(total, context.job_info(), true));
    } else if (settings.stats && settings.stats_path.empty()) {
        print(describe(mine, context.job_info(), false));
    }
    if (settings.stats_path.empty()) return;

    const Report report = describe(mine, context.job_info(), false);
    const std::string file = file_for(settings.stats_path, context.group());
    if (write_file(file, report.json())) return;
    context.log()(OFISHIM_LOG_WARN, "OFISHIM_STATS: cannot write %s: %s", file.c_str(),
                  errno_text(errno).c_str());
    print(report);
}

} // namespace ofishim
