// The statistics of one run, gathered from the files of its ranks.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ofishim::tool {

// In seconds.
struct TimeSpent {
    double computing = 0;
    double communicating = 0;
    double waiting = 0;

    [[nodiscard]] double working() const { return computing + communicating; }
    [[nodiscard]] double elapsed() const { return working() + waiting; }
    TimeSpent &operator+=(const TimeSpent &more)
    {
        computing += more.computing;
        communicating += more.communicating;
        waiting += more.waiting;
        return *this;
    }
};

struct RankProfile {
    int rank;
    std::string host;
    TimeSpent time;
    double seconds_in_calls = 0;
};

// Bytes are kept as real numbers, since their sum over ranks need not fit 64 bits.
struct Volume {
    uint64_t calls = 0;
    double bytes = 0;
    double seconds = 0;

    Volume &operator+=(const Volume &more)
    {
        calls += more.calls;
        bytes += more.bytes;
        seconds += more.seconds;
        return *this;
    }
};

struct OperationProfile : Volume {
    std::map<std::string, Volume> routes; // "-" stands for none.
    std::map<int, Volume> sizes;          // By the power of two that a call's bytes do not exceed.
};

struct Flow {
    int from;
    int to;
    double bytes;
};

struct Profile {
    static constexpr int most_ranks = 1 << 20;
    static constexpr int map_side = 64; // As the library has it.

    // The ranks that share a row or column of the traffic map.
    [[nodiscard]] int ranks_per_cell() const { return (size + map_side - 1) / map_side; }
    [[nodiscard]] TimeSpent total_time() const;
    // Slowest first. Without the time of the run, by the time in calls.
    [[nodiscard]] std::vector<const RankProfile *> ranks_by_work() const;
    [[nodiscard]] double per_rank(double sum) const
    {
        return sum / static_cast<double>(ranks.size());
    }
    // What a user acts on, in sentences.
    [[nodiscard]] std::vector<std::string> findings() const;

    // Release 1.0 recorded only the operations and each rank's five busiest peers. Its runs have no
    // `job`, `program`, `traffic` or sizes, and their ranks no `host` or `time`.
    bool calls_only = false;
    std::string job;
    std::string program;
    std::string provider;
    int size = 0;
    int host_count = 0;
    double bytes_spared = 0;        // By gets that repeat.
    std::vector<RankProfile> ranks; // Those whose files were found, in order; never none.
    std::map<std::string, OperationProfile> operations;
    std::map<std::pair<int, int>, double> traffic; // Bytes by the cells of caller and peer.
    std::vector<Flow> busiest;                     // Largest first.
    std::vector<std::string> notices;              // About what is missing or was left out.
};

// Reads the latest run in a folder, or the run that a file belongs to. Throws if there is none.
Profile read_profile(const std::string &path);

} // namespace ofishim::tool
