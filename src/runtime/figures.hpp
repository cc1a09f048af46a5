// One rank's statistics, as a plain value that can be gathered.
#pragma once

#include "base/call.hpp"

#include <utility>

namespace ofishim {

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

// In nanoseconds.
struct Times {
    uint64_t elapsed;
    uint64_t communicating;
    uint64_t waiting;

    [[nodiscard]] uint64_t working() const { return elapsed - waiting; }
};

struct Traffic {
    std::array<std::array<Totals, route_names.size()>, call_kinds.size()> tallies;
    std::array<Flow, busiest_count> busiest; // Largest first.

    void offer(Flow flow)
    {
        for (Flow &kept : busiest) {
            if (flow.bytes > kept.bytes) std::swap(flow, kept);
        }
    }
    template <class Visit> void for_each_tally(Visit &&visit)
    {
        for (size_t call = 0; call < call_kinds.size(); ++call) {
            for (size_t route = 0; route < route_names.size(); ++route)
                visit(tallies[call][route], call, route);
        }
    }
    void add(const Traffic &more)
    {
        for_each_tally([&](Totals &sum, size_t call, size_t route) {
            const Totals &part = more.tallies[call][route];
            sum = {sum.calls + part.calls, sum.bytes + part.bytes,
                   sum.nanoseconds + part.nanoseconds};
        });
        for (const Flow &flow : more.busiest) offer(flow);
    }
};

struct Figures {
    int64_t rank;
    Times times;
    Traffic traffic;
    uint64_t bytes_spared = 0; // By gets that repeat.
};

} // namespace ofishim
