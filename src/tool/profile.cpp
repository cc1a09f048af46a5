#include "tool/profile.hpp"

#include "tool/plain_text.hpp"

#include <algorithm>

namespace ofishim::tool {
namespace {

// A job counts as unbalanced if spreading the work evenly would shorten it by this share.
constexpr double notable_gain = 0.15;

std::string describe(const char *title, const RankProfile &rank)
{
    return printed("The %s rank is %d (%s): it worked for %s and waited for %s.", title, rank.rank,
                   rank.host.c_str(), time_text(rank.time.working()).c_str(),
                   time_text(rank.time.waiting).c_str());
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
    std::ranges::stable_sort(sorted, std::greater(),
                             [](const RankProfile *rank) { return rank->time.working(); });
    return sorted;
}

std::vector<std::string> Profile::findings() const
{
    const TimeSpent total = total_time();
    const double percent = total.elapsed() > 0 ? 100 / total.elapsed() : 0;
    std::vector<std::string> sentences{printed(
        "The ranks spent %.1f%% of the run communicating, and %.1f%% waiting for other ranks.",
        total.communicating * percent, total.waiting * percent)};
    if (ranks.size() == 1) return sentences;

    const std::vector<const RankProfile *> sorted = ranks_by_work();
    sentences.push_back(describe("slowest", *sorted.front()));
    sentences.push_back(describe("fastest", *sorted.back()));
    const auto count = static_cast<double>(ranks.size());
    const double excess = sorted.front()->time.working() - total.working() / count;
    const double gain = std::min(excess * count, total.waiting) * percent / 100;
    if (gain >= notable_gain) {
        sentences.push_back(printed(
            "The job is unbalanced: with the work spread evenly, it could be up to %.0f%% shorter.",
            gain * 100));
    }
    return sentences;
}

} // namespace ofishim::tool
