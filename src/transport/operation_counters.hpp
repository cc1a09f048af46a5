// Counts calls, bytes and time by operation and route when statistics are on, and logs each
// one-sided call at the level `trace`.
#pragma once

#include "base/call.hpp"
#include "base/clock.hpp"
#include "base/log.hpp"
#include "transport/per_peer.hpp"

#include <array>
#include <atomic>

namespace ofishim {

class OperationCounters {
public:
    struct Totals {
        std::atomic<uint64_t> calls;
        std::atomic<uint64_t> bytes;
        std::atomic<uint64_t> nanoseconds;
    };
    // A call's size class is the lowest power of two that its bytes do not exceed.
    static constexpr size_t size_classes = 48;

    // One call, counted when it ends.
    class Sample {
    public:
        Sample(OperationCounters &counters, Call call) noexcept
            : counters_(counters.on_ ? &counters : nullptr), call_(call)
        {
            if (counters_ != nullptr) start_ = begin();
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
        void add(size_t bytes) noexcept { bytes_ += bytes; }

        Route route = Route::none;

    private:
        friend OperationCounters;
        OperationCounters *counters_;
        Call call_;
        const Peer *peer_ = nullptr;
        size_t bytes_ = 0;
        Instant start_;
    };

    // The time of a call whose work is counted apart, by count(), whenever it completes.
    class Stopwatch {
    public:
        Stopwatch(OperationCounters &counters, Call call, Route route = Route::none) noexcept
            : counters_(counters.on_ ? &counters : nullptr), call_(call), route_(route)
        {
            if (counters_ != nullptr) start_ = begin();
        }
        Stopwatch(const Stopwatch &) = delete;
        Stopwatch &operator=(const Stopwatch &) = delete;
        ~Stopwatch()
        {
            if (counters_ != nullptr) counters_->end(call_, route_, start_);
        }

    private:
        OperationCounters *counters_;
        Call call_;
        Route route_;
        Instant start_;
    };

    OperationCounters(PeerTable &peers, bool statistics, Log log)
        : on_(statistics || log.wants(OFISHIM_LOG_TRACE)), log_(log), traffic_(peers)
    {
    }

    // While it is on, no operation may take a shortcut past its Sample.
    [[nodiscard]] bool on() const noexcept { return on_; }
    // `peer` is null if the bytes are no traffic with one peer, or are counted at its end.
    void count(Call call, Route route, const Peer *peer, size_t bytes) noexcept;

    [[nodiscard]] const Totals &totals(size_t call, size_t route) const noexcept
    {
        return totals_[call][route];
    }
    [[nodiscard]] const Totals &of_size(size_t call, size_t size_class) const noexcept
    {
        return sizes_[call][size_class];
    }
    [[nodiscard]] uint64_t bytes_with(const Peer &peer) const noexcept
    {
        return traffic_[peer].bytes;
    }
    // A call that is made within another counts towards neither of these.
    [[nodiscard]] uint64_t nanoseconds_communicating() const noexcept { return communicating_; }
    [[nodiscard]] uint64_t nanoseconds_waiting() const noexcept { return waiting_; }

private:
    struct Traffic {
        std::atomic<uint64_t> bytes = 0;
        [[nodiscard]] bool in_use() const noexcept { return bytes != 0; } // The summary needs it.
    };

    static Instant begin() noexcept;
    // Null for a wait within another call, which is a part of that call.
    std::optional<Duration> end(Call call, Route route, Instant start) noexcept;
    void record(const Sample &sample) noexcept;
    void trace(const Sample &sample, Duration elapsed) const noexcept;

    bool on_;
    Log log_;
    std::atomic<uint64_t> communicating_ = 0;
    std::atomic<uint64_t> waiting_ = 0;
    std::array<std::array<Totals, route_names.size()>, call_kinds.size()> totals_{};
    std::vector<std::array<Totals, size_classes>> sizes_{on_ ? call_kinds.size() : 0};
    PerPeer<Traffic> traffic_;
};

} // namespace ofishim
