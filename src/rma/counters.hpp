// Counts calls, bytes and time by operation and route, when statistics are on.
#pragma once

#include "base/clock.hpp"

#include <array>
#include <atomic>

namespace ofishim {

// The first three are the values of Verb.
enum class Call : uint8_t { put, get, accumulate, atomic, wait, flush };
enum class Route : uint8_t { shared_memory, batch, provider, none };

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
            if (counters_ == nullptr) return;
            Totals &totals =
                counters_->totals_[static_cast<size_t>(call_)][static_cast<size_t>(route)];
            ++totals.calls;
            totals.bytes += bytes_;
            totals.nanoseconds +=
                static_cast<uint64_t>(std::chrono::nanoseconds(Clock::now() - start_).count());
        }

        void moved(size_t bytes, std::atomic<uint64_t> &peer_total) noexcept
        {
            if (counters_ == nullptr) return;
            bytes_ += bytes;
            peer_total += bytes;
        }

        Route route = Route::none;

    private:
        OperationCounters *counters_;
        Call call_;
        size_t bytes_ = 0;
        Instant start_;
    };

    explicit OperationCounters(bool on) noexcept : on_(on) {}

    [[nodiscard]] bool on() const noexcept { return on_; }
    [[nodiscard]] const Totals &totals(size_t call, size_t route) const noexcept
    {
        return totals_[call][route];
    }

private:
    bool on_;
    std::array<std::array<Totals, route_names.size()>, call_names.size()> totals_{};
};

} // namespace ofishim
