// OFISHIM_STATS: where a job's time went, as a summary through the log hook, or as each rank's
// JSON.
#pragma once

#include "runtime/figures.hpp"
#include "runtime/statistics_file.hpp"

#include <span>

namespace ofishim {

class Context;

class Statistics {
public:
    // The time of the run counts from now.
    explicit Statistics(Context &context);

    // This rank's figures so far go to its file, or else to the log hook.
    void save(bool finished = false);
    // Collective if `group_intact`; otherwise a summary covers this rank alone.
    void finish(bool group_intact);

private:
    [[nodiscard]] Figures measure() const;
    [[nodiscard]] std::string json(bool finished) const;
    void print(std::span<const Figures> ranks) const;

    Context &context_;
    const Instant started_ = Clock::now();
    std::optional<StatisticsFile> file_;
};

} // namespace ofishim
