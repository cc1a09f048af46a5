// Which started sends wait for each other, so as to cross the network in one batch. The first of a
// burst goes at once. The rest go when the program next waits or polls, or else by a timer, which
// is late. So a program that leaves them to the timer gets longer bursts sent at once.
#pragma once

#include "base/clock.hpp"

#include <algorithm>
#include <utility>

namespace ofishim::tagged {

class Bursts {
public:
    // One peer's sends.
    struct Count {
        uint64_t burst = 0;
        unsigned sends = 0;
    };

    // For a send that starts `now`: whether it may wait.
    constexpr bool gathers(Count &count, Instant now) noexcept
    {
        if (now - latest_ > longest_gap) end(now);
        if (std::exchange(count.burst, burst_) != burst_) count.sends = 0;
        longest_ = std::max(longest_, ++count.sends);
        latest_ = now;
        has_gathered_ = has_gathered_ || count.sends > lead_;
        return count.sends > lead_;
    }
    // One that did not wait has been sent.
    constexpr void note_sent(Instant now) noexcept { latest_ = now; }

    [[nodiscard]] constexpr bool is_under_way() const noexcept { return longest_ != 0; }
    [[nodiscard]] constexpr bool has_gathered() const noexcept { return has_gathered_; }
    // What has gathered leaves `now`.
    constexpr void end(Instant now) noexcept
    {
        const bool is_prompt = now - latest_ <= longest_delay;
        if (!is_prompt && has_gathered_) lead_ = std::min(2 * longest_, most_lead);
        if (is_prompt && longest_ > 1) lead_ -= (lead_ + 6) / 8;
        ++burst_;
        longest_ = 0;
        has_gathered_ = false;
    }

private:
    static constexpr Duration longest_gap = std::chrono::microseconds(5);
    static constexpr Duration longest_delay = std::chrono::microseconds(100);
    static constexpr unsigned most_lead = 256;

    uint64_t burst_ = 1;
    Instant latest_{};
    unsigned longest_ = 0; // Of this burst's counts.
    unsigned lead_ = 1;    // So many to each peer go at once.
    bool has_gathered_ = false;
};

} // namespace ofishim::tagged
