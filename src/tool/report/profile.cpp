#include "tool/report/profile.hpp"

#include "tool/text.hpp"

#include <algorithm>

namespace ofishim::tool {
namespace {

// A job counts as unbalanced if spreading the work evenly would shorten it by this share.
constexpr double notable_gain = 0.15;

std::string describe(const char *title, const RankProfile &rank)
{
    return format("The %s rank is %d (%s): it worked for %s and waited for %s.", title, rank.rank,
                  rank.host.c_str(), time_text(rank.time.working()).c_str(),
                  time_text(rank.time.waiting).c_str());
}

std::string describe_calls(const std::string &operation, const std::string &route,
                           const Volume &volume, const Profile &profile)
{
    const bool moves_data = route != "-";
    return operation + (moves_data ? " (" + route + "): " : ": ") +
           count_text(volume.calls, "call") + (moves_data ? ", " + bytes_text(volume.bytes) : "") +
           ", " + time_text(profile.per_rank(volume.seconds)) + " per rank.";
}

std::vector<std::string> findings_from_calls(const Profile &profile)
{
    std::vector<std::string> sentences;
    for (const auto &[name, operation] : profile.operations) {
        for (const auto &[route, volume] : operation.routes) {
            sentences.push_back(describe_calls(name, route, volume, profile));
        }
    }
    if (sentences.empty()) return {"The ranks made no one-sided calls."};
    if (const std::vector<const RankProfile *> sorted = profile.ranks_by_work();
        sorted.size() > 1) {
        sentences.push_back(
            format("Rank %d spent the most time in these calls, %s, and rank %d the least, %s.",
                   sorted.front()->rank, time_text(sorted.front()->seconds_in_calls).c_str(),
                   sorted.back()->rank, time_text(sorted.back()->seconds_in_calls).c_str()));
    }
    if (!profile.busiest.empty()) {
        const Flow &flow = profile.busiest.front();
        sentences.push_back(format("The busiest pair is rank %d with peer %d: %s.", flow.from,
                                   flow.to, bytes_text(flow.bytes).c_str()));
    }
    return sentences;
}

} // namespace

TimeSpent Profile::total_time() const
{
    TimeSpent total;
    for (const RankProfile &rank : ranks) total += rank.time;
    return total;
}

std::vector<const RankProfile *> Profile::ranks_by_work() const
{
    std::vector<const RankProfile *> sorted;
    sorted.reserve(ranks.size());
    for (const RankProfile &rank : ranks) sorted.push_back(&rank);
    std::ranges::stable_sort(sorted, std::greater(), [this](const RankProfile *rank) {
        return calls_only ? rank->seconds_in_calls : rank->time.working();
    });
    return sorted;
}

std::vector<std::string> Profile::findings() const
{
    if (calls_only) return findings_from_calls(*this);
    const TimeSpent total = total_time();
    const double percent = total.elapsed() > 0 ? 100 / total.elapsed() : 0;
    std::vector<std::string> sentences{
        format("The ranks spent %.1f%% of the run communicating through ofishim, and %.1f%% "
               "waiting for other ranks. "
               "The program's own MPI calls are not counted, so their time shows as computing.",
               total.communicating * percent, total.waiting * percent)};
    if (bytes_spared > 0) {
        sentences.push_back("Gets that repeat spared the network " + bytes_text(bytes_spared) +
                            ".");
    }
    if (ranks.size() == 1) return sentences;

    const std::vector<const RankProfile *> sorted = ranks_by_work();
    sentences.push_back(describe("slowest", *sorted.front()));
    sentences.push_back(describe("fastest", *sorted.back()));
    const auto count = static_cast<double>(ranks.size());
    const double excess = sorted.front()->time.working() - total.working() / count;
    const double gain = std::min(excess * count, total.waiting) * percent / 100;
    if (gain >= notable_gain) {
        sentences.push_back(format(
            "The job is unbalanced: with the work spread evenly, it could be up to %.0f%% shorter.",
            gain * 100));
    }
    return sentences;
}

} // namespace ofishim::tool
