#include "runtime/statistics.hpp"

#include "base/report.hpp"
#include "base/text.hpp"
#include "runtime/context.hpp"

#include <cerrno>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// Beyond this many, peers share a row of `traffic`, so that a job's files grow with its ranks and
// not with their square.
constexpr int most_traffic_rows = 64;

void add_tables(Report &report, Traffic traffic, uint64_t bytes_spared)
{
    std::vector<Report::Row> operations;
    traffic.for_each_tally([&](const Totals &totals, size_t call, size_t route) {
        if (totals.calls == 0) return;
        operations.push_back({{"operation", call_kinds[call].name},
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
    report.add_table("operations", std::move(operations));
    report.add_table("busiest_peers", std::move(peers));
    if (bytes_spared != 0) report.add_record("repeated_gets", {{"bytes_spared", bytes_spared}});
}

std::vector<Report::Row> sizes_of(const OperationCounters &counters)
{
    std::vector<Report::Row> rows;
    for (size_t call = 0; call < call_kinds.size(); ++call) {
        for (size_t power = 0; power < OperationCounters::size_classes; ++power) {
            const OperationCounters::Totals &totals = counters.of_size(call, power);
            if (totals.calls == 0) continue;
            rows.push_back({{"operation", call_kinds[call].name},
                            {"up_to", uint64_t{1} << power},
                            {"calls", totals.calls.load()},
                            {"bytes", totals.bytes.load()}});
        }
    }
    return rows;
}

std::vector<Report::Row> traffic_of(const OperationCounters &counters, const PeerTable &peers)
{
    const auto size = static_cast<int>(peers.member_count());
    const int width = (size + most_traffic_rows - 1) / most_traffic_rows;
    std::vector<Report::Row> rows;
    for (int first = 0; first < size; first += width) {
        const int last = std::min(first + width, size) - 1;
        uint64_t bytes = 0;
        for (int peer = first; peer <= last; ++peer)
            bytes += peer == peers.rank() ? 0 : counters.bytes_with(*peers.member(peer));
        if (bytes != 0)
            rows.push_back({{"first_peer", first}, {"last_peer", last}, {"bytes", bytes}});
    }
    return rows;
}

Report::Row job_of(const ofishim_job_info &info)
{
    return {{"ranks", info.size}, {"hosts", info.host_count}, {"provider", info.provider}};
}

double in_seconds(uint64_t nanoseconds)
{
    return static_cast<double>(nanoseconds) / 1e9;
}

} // namespace

Statistics::Statistics(Context &context) : context_(context)
{
    const std::string &path = context.settings().stats_path;
    if (path.empty()) return;
    file_.emplace(path, context.group(), context.layout().job, context.log(),
                  [this] { return json(false); });
}

Figures Statistics::measure() const
{
    const OperationCounters &counters = context_.engine().counters();
    Figures figures{context_.rank(), {}, {}};
    Times &times = figures.times;
    times.communicating = counters.nanoseconds_communicating();
    times.waiting = counters.nanoseconds_waiting();
    // A job that is killed may have spent most of its time in a call that never ended.
    const std::optional<CurrentWait> wait = context_.status().longest_wait();
    const Instant now = Clock::now();
    if (wait) {
        (synchronises(wait->call) ? times.waiting : times.communicating) +=
            static_cast<uint64_t>((now - wait->since) / 1ns);
    }
    // The calls of several threads can add up to more than the run.
    times.elapsed = static_cast<uint64_t>((now - started_) / 1ns);
    times.waiting = std::min(times.waiting, times.elapsed);
    times.communicating = std::min(times.communicating, times.working());

    figures.traffic.for_each_tally([&](Totals &totals, size_t call, size_t route) {
        const OperationCounters::Totals &counted = counters.totals(call, route);
        totals = {counted.calls, counted.bytes, counted.nanoseconds};
    });
    const ProgressGuard guard(context_.transport().mutex());
    figures.bytes_spared = context_.transport().counters().bytes_spared;
    const PeerTable &peers = context_.transport().peers();
    for (int peer = 0; peer < static_cast<int>(peers.size()); ++peer) {
        if (peer != context_.rank())
            figures.traffic.offer({counters.bytes_with(peers.at(peer)), context_.rank(), peer});
    }
    return figures;
}

std::string Statistics::json(bool finished) const
{
    const Figures figures = measure();
    const OperationCounters &counters = context_.engine().counters();
    const PeerTable &peers = context_.transport().peers();
    Report::Row job = job_of(context_.job_info());
    job.insert(job.end(), {{"rank", context_.rank()},
                           {"host", peers.self().host_name},
                           {"program", program_invocation_short_name},
                           {"process", getpid()},
                           {"id", context_.layout().job},
                           {"state", finished ? "finished" : "unfinished"}});
    Report report;
    report.add_record("job", std::move(job));
    report.add_record("time", {{"elapsed_microseconds", figures.times.elapsed / 1000},
                               {"communicating_microseconds", figures.times.communicating / 1000},
                               {"waiting_microseconds", figures.times.waiting / 1000}});
    add_tables(report, figures.traffic, figures.bytes_spared);
    report.add_table("sizes", sizes_of(counters));
    report.add_table("traffic", traffic_of(counters, peers));
    return report.json();
}

void Statistics::print(std::span<const Figures> ranks) const
{
    Traffic traffic{};
    double elapsed = 0;
    double communicating = 0;
    double waiting = 0;
    uint64_t bytes_spared = 0;
    for (const Figures &rank : ranks) {
        traffic.add(rank.traffic);
        bytes_spared += rank.bytes_spared;
        elapsed += in_seconds(rank.times.elapsed);
        communicating += in_seconds(rank.times.communicating);
        waiting += in_seconds(rank.times.waiting);
    }
    Report::Row job = job_of(context_.job_info());
    const bool whole_job = ranks.size() == static_cast<size_t>(context_.group().size());
    if (!whole_job) job.emplace_back("rank", context_.rank());
    Report report;
    report.add_record("job", std::move(job));
    add_tables(report, traffic, bytes_spared);

    const std::string who = whole_job ? "The ranks" : format("Rank %d", context_.rank());
    std::string text = format(
        "traffic summary\n%s ran for %.3f s: %.1f%% communicating through ofishim, and %.1f%% "
        "waiting for other "
        "ranks.\nThe program's own MPI calls are not counted, so their time shows as work.\n",
        who.c_str(), elapsed / static_cast<double>(ranks.size()), 100 * communicating / elapsed,
        100 * waiting / elapsed);
    const auto add_rank = [&](const char *title, const Figures &figures) {
        const Peer &peer = *context_.transport().peers().member(static_cast<int>(figures.rank));
        text += format("The %s rank is %d (%s): it worked for %.3f s and waited for %.3f s.\n",
                       title, peer.number, peer.host_name, in_seconds(figures.times.working()),
                       in_seconds(figures.times.waiting));
    };
    if (ranks.size() > 1) {
        const auto [fastest, slowest] = std::ranges::minmax_element(
            ranks, {}, [](const Figures &figures) { return figures.times.working(); });
        add_rank("slowest", *slowest);
        add_rank("fastest", *fastest);
    }
    text += report.text();
    text.pop_back();
    emit(OFISHIM_LOG_INFO, text.c_str());
}

void Statistics::save(bool finished)
{
    if (!context_.settings().stats || (file_ && file_->write(json(finished)))) return;
    const Figures mine = measure();
    print({&mine, 1});
}

void Statistics::finish(bool group_intact)
{
    const bool summarises = context_.layout().wants_summary && group_intact;
    if (file_) file_->stop_snapshots();
    if (file_ || !summarises) save(true);
    if (!summarises) return;
    const Figures mine = measure();
    const Group &group = context_.group();
    std::vector<Figures> all;
    group.together([&] { all = group.room<Figures>(); });
    group.gather(mine, all);
    if (group.rank() == 0) print(all);
}

} // namespace ofishim
