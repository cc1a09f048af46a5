// Counts calls, bytes and time by operation and route when statistics are on, and logs each call at
// the level `trace`.
#pragma once

#include "base/clock.hpp"
#include "base/log.hpp"
#include "rma/action.hpp"
#include "transport/per_peer.hpp"

#include <array>
#include <atomic>

namespace ofishim {

constexpr std::array call_names{"put", "get", "accumulate", "atomic", "wait", "flush"};
constexpr std::array route_names{"shared", "batch", "provider", "-"};

class OperationCounters {
public:
    struct Totals {
        std::atomic<uint64_t> calls;
        std::atomic<uint64_t> bytes;
        std::atomic<uint64_t> nanoseconds;
    };

    // One call, counted when it ends.
    class Sample {
    public:
        Sample(OperationCounters &counters, Call call) noexcept
            : counters_(counters.on_ ? &counters : nullptr), call_(call)
        {
            if (counters_ != nullptr) start_ = Clock::now();
        }
        Sample(const Sample &) = delete;
        Sample &operator=(const Sample &) = delete;
        ~Sample()
        {
            if (counters_ != nullptr) counters_->record(*this);
        }

        void add(const Peer &peer, size_t bytes) noexcept
        {
            peer_ = &peer;
            bytes_ += bytes;
        }

        Route route = Route::none;

    private:
        friend OperationCounters;
        OperationCounters *counters_;
        Call call_;
        const Peer *peer_ = nullptr;
        size_t bytes_ = 0;
        Instant start_;
    };

    OperationCounters(PeerTable &peers, bool statistics, Log log)
        : on_(statistics || log.wants(OFISHIM_LOG_TRACE)), log_(log), traffic_(peers)
    {
    }

    // While it is on, no operation may take a shortcut past its Sample.
    [[nodiscard]] bool on() const noexcept { return on_; }
    [[nodiscard]] const Totals &totals(size_t call, size_t route) const noexcept
    {
        return totals_[call][route];
    }
    [[nodiscard]] uint64_t bytes_with(const Peer &peer) const noexcept
    {
        return traffic_[peer].bytes;
    }

private:
    struct Traffic {
        std::atomic<uint64_t> bytes = 0;
        [[nodiscard]] bool in_use() const noexcept { return bytes != 0; } // For the summary.
    };

    void record(const Sample &sample) noexcept;

    bool on_;
    Log log_;
    std::array<std::array<Totals, route_names.size()>, call_names.size()> totals_{};
    PerPeer<Traffic> traffic_;
};

} // namespace ofishim
