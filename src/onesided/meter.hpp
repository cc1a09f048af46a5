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

class Meter {
public:
    struct Tally {
        std::atomic<uint64_t> calls;
        std::atomic<uint64_t> bytes;
        std::atomic<uint64_t> nanoseconds;
    };

    // One call, counted when it ends.
    class Reading {
    public:
        Reading(Meter &meter, Call call) noexcept
            : meter_(meter.on_ ? &meter : nullptr), call_(call)
        {
            if (meter_ != nullptr) start_ = Clock::now();
        }
        Reading(const Reading &) = delete;
        Reading &operator=(const Reading &) = delete;
        ~Reading()
        {
            if (meter_ == nullptr) return;
            Tally &tally = meter_->tallies_[static_cast<size_t>(call_)][static_cast<size_t>(route)];
            ++tally.calls;
            tally.bytes += bytes_;
            tally.nanoseconds +=
                static_cast<uint64_t>(std::chrono::nanoseconds(Clock::now() - start_).count());
        }

        void moved(size_t bytes, std::atomic<uint64_t> &peer_total) noexcept
        {
            if (meter_ == nullptr) return;
            bytes_ += bytes;
            peer_total += bytes;
        }

        Route route = Route::none;

    private:
        Meter *meter_;
        Call call_;
        size_t bytes_ = 0;
        Instant start_;
    };

    explicit Meter(bool on) noexcept : on_(on) {}

    [[nodiscard]] bool on() const noexcept { return on_; }
    [[nodiscard]] const Tally &tally(size_t call, size_t route) const noexcept
    {
        return tallies_[call][route];
    }

private:
    bool on_;
    std::array<std::array<Tally, route_names.size()>, call_names.size()> tallies_{};
};

} // namespace ofishim
