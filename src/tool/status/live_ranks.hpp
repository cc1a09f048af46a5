// The ranks that this user runs on this host, read from /proc. No rank is signalled, traced or
// asked for anything, so one that is stopped reads like any other.
#pragma once

#include "base/status_record.hpp"

#include <string>
#include <vector>

namespace ofishim::tool {

struct LiveRank {
    int process;
    char state; // Of its main thread, as ps(1) shows it.
    int rank;
    int size;
    int host_count;  // Zero while the job is starting,
    std::string job; // and this is empty.
    std::string program;
    std::string host;
    Instant opened_at;
    Instant computing_since;
    Instant ticked_at;
    std::optional<CurrentWait> wait;
    std::string awaited_host; // That of `wait->peer`, if the rank has noted it.

    [[nodiscard]] bool stopped() const { return state == 'T' || state == 't'; }
};

struct LiveRanks {
    std::vector<LiveRank> ranks;
    std::vector<int> of_other_releases; // Processes whose records we cannot read.
};

LiveRanks find_live_ranks();

} // namespace ofishim::tool
