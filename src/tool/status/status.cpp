// ofishim status: what each of the user's ranks on this host is doing, and who holds up whom.
#include "tool/commands.hpp"
#include "tool/status/live_ranks.hpp"
#include "tool/text.hpp"

#include <cstdio>
#include <map>
#include <tuple>

namespace ofishim::tool {
namespace {

using namespace std::chrono_literals;

// Healthy jobs are full of shorter waits.
constexpr Duration notable_wait = 1s;

class JobView {
public:
    JobView(std::vector<LiveRank> ranks, Instant now) : ranks_(std::move(ranks)), now_(now)
    {
        std::ranges::stable_sort(ranks_, {}, &LiveRank::rank);
        for (const LiveRank &rank : ranks_) by_rank_.emplace(rank.rank, &rank);
    }

    void print() const
    {
        print_heading();
        print_table();
        // Ranks that have not met may belong to different jobs.
        if (!ranks_[0].job.empty()) print_causes();
    }

private:
    // Where the trail from a waiting rank ends.
    struct Cause {
        enum Kind { here, elsewhere, cycle, unknown } kind;
        int rank;
        auto operator<=>(const Cause &) const = default;
    };

    [[nodiscard]] std::string since(Instant start) const
    {
        return time_text(seconds(now_ - start));
    }

    [[nodiscard]] const LiveRank *find(int rank) const
    {
        const auto found = by_rank_.find(rank);
        return found == by_rank_.end() ? nullptr : found->second;
    }

    [[nodiscard]] bool waits_long(const LiveRank &rank) const
    {
        return !rank.stopped() && rank.wait && now_ - rank.wait->since >= notable_wait;
    }

    [[nodiscard]] std::string name_of(int peer) const
    {
        if (peer >= ranks_[0].size) return format("peer %d", peer);
        const LiveRank *local = find(peer);
        std::string host = local != nullptr ? local->host : "";
        for (const LiveRank &rank : ranks_) {
            if (host.empty() && rank.wait && rank.wait->peer == peer) host = rank.awaited_host;
        }
        return format("rank %d", peer) + (host.empty() ? "" : " (" + host + ")");
    }

    void print_heading() const
    {
        const LiveRank &first = ranks_[0];
        const std::string size = count_text(static_cast<uint64_t>(first.size), "rank");
        const std::string where =
            first.job.empty() ? "still starting"
                              : "on " + count_text(static_cast<uint64_t>(first.host_count), "host");
        std::printf("%s: %s, %s, for %s%s%s\n", first.program.c_str(), size.c_str(), where.c_str(),
                    since(first.opened_at).c_str(), first.job.empty() ? "" : "; job ",
                    first.job.c_str());
    }

    void print_table() const
    {
        int width = 4;
        for (const LiveRank &rank : ranks_)
            width = std::max(width, static_cast<int>(rank.host.size()));
        std::printf("  %6s  %-*s  %7s  %8s  STATE\n", "RANK", width, "HOST", "PROCESS", "FOR");
        for (const LiveRank &rank : ranks_) {
            const Instant start = rank.stopped() ? rank.ticked_at
                                  : rank.wait    ? rank.wait->since
                                                 : rank.computing_since;
            std::printf("  %6d  %-*s  %7d  %8s  %s\n", rank.rank, width, rank.host.c_str(),
                        rank.process, since(start).c_str(), state_of(rank).c_str());
        }
    }

    [[nodiscard]] std::string state_of(const LiveRank &rank) const
    {
        std::string state = rank.stopped() ? "stopped while " : "";
        if (rank.wait) {
            state += std::string("waiting in ") + kind_of(rank.wait->call).phrase;
            return rank.wait->peer < 0 ? state : state + " for " + name_of(rank.wait->peer);
        }
        if (rank.state == 'S') return "computing, but asleep outside ofishim";
        return state + (rank.state == 'D' ? "computing, but blocked on a file" : "computing");
    }

    [[nodiscard]] Cause cause_of(const LiveRank &waiter) const
    {
        const LiveRank *at = &waiter;
        int lowest = waiter.size;
        // After as many steps as there are ranks, the trail is inside its cycle.
        for (size_t step = 0; step < 2 * ranks_.size(); ++step) {
            if (!waits_long(*at)) return {Cause::here, at->rank};
            if (step >= ranks_.size()) lowest = std::min(lowest, at->rank);
            const int peer = at->wait->peer;
            if (peer < 0) return {Cause::unknown, 0};
            at = find(peer);
            if (at == nullptr) return {Cause::elsewhere, peer};
        }
        return {Cause::cycle, lowest};
    }

    void print_causes() const
    {
        std::map<Cause, uint64_t> held_up;
        for (const LiveRank &rank : ranks_) {
            if (rank.stopped()) held_up[{Cause::here, rank.rank}];
            if (waits_long(rank)) ++held_up[cause_of(rank)];
        }
        for (const auto &[cause, count] : held_up) {
            if (const std::string text = explain(cause, count); !text.empty())
                std::printf("  => %s\n", text.c_str());
        }
    }

    [[nodiscard]] std::string explain(Cause cause, uint64_t count) const
    {
        const std::string waiters = count_text(count, "rank");
        const std::string effect = count == 0 ? "" : " holds up " + waiters + " here, and";
        switch (cause.kind) {
        case Cause::here: return name_of(cause.rank) + effect + diagnose(*find(cause.rank));
        case Cause::elsewhere:
            return name_of(cause.rank) + effect +
                   " is out of sight: run `ofishim status` on its host";
        case Cause::cycle:
            return name_of(cause.rank) +
                   " is in a cycle of ranks that wait for each other, which " + "holds up " +
                   waiters + " here: the program has a deadlock";
        default: return guess(waiters);
        }
    }

    [[nodiscard]] std::string diagnose(const LiveRank &rank) const
    {
        if (rank.state == 't') return " is stopped by a debugger";
        if (rank.stopped())
            return format(" is stopped: `kill -CONT %d` continues it", rank.process);
        return format(" has been computing for %s: `gdb -batch -ex bt -p %d` shows where",
                      since(rank.computing_since).c_str(), rank.process);
    }

    // In MPI, and in the caller's all-gather, we cannot see whom a rank waits for.
    [[nodiscard]] std::string guess(const std::string &waiters) const
    {
        const LiveRank *suspect = nullptr;
        for (const LiveRank &rank : ranks_) {
            if (rank.stopped()) return "";
            if (!rank.wait &&
                (suspect == nullptr || rank.computing_since < suspect->computing_since))
                suspect = &rank;
        }
        if (suspect != nullptr)
            return name_of(suspect->rank) + " may hold up " + waiters + " here, and" +
                   diagnose(*suspect);
        const bool all_here = ranks_.size() == static_cast<size_t>(ranks_[0].size);
        return all_here ? ""
                        : "all ranks here are waiting: run `ofishim status` on the other hosts";
    }

    std::vector<LiveRank> ranks_;
    std::map<int, const LiveRank *> by_rank_;
    Instant now_;
};

} // namespace

int status()
{
    LiveRanks found = find_live_ranks();
    const Instant now = Clock::now();
    std::map<std::tuple<std::string, std::string, int>, std::vector<LiveRank>> jobs;
    for (LiveRank &rank : found.ranks)
        jobs[{rank.job, rank.job.empty() ? rank.program : "", rank.size}].push_back(
            std::move(rank));

    for (auto job = jobs.begin(); job != jobs.end(); ++job) {
        if (job != jobs.begin()) std::putchar('\n');
        JobView(std::move(job->second), now).print();
    }
    for (const int process : found.of_other_releases)
        std::printf("Process %d runs another release of ofishim: use that one's command.\n",
                    process);
    if (jobs.empty() && found.of_other_releases.empty())
        std::puts("You run no job on ofishim on this host.");
    return 0;
}

} // namespace ofishim::tool
