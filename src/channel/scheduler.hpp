// Tracks which channels may have work or an event, so that a poll does not visit the idle ones.
#pragma once

#include "base/clock.hpp"
#include "channel/channel.hpp"

#include <list>

namespace ofishim::channel {

// Owns the channels. They move between the ready and the idle list, so nothing is allocated for an
// event, and a closed channel leaves none behind.
class Scheduler {
public:
    template <class... Arguments> Channel &add(Arguments &&...arguments)
    {
        std::list<Channel> made;
        Channel &channel = made.emplace_back(std::forward<Arguments>(arguments)...);
        channel.position_ = made.begin();
        channel.ready_ = true;
        ready_.splice(ready_.end(), made);
        return channel;
    }

    void remove(Channel &channel) noexcept
    {
        channel.disconnect(); // First, since it moves channels between the lists.
        (channel.ready_ ? ready_ : idle_).erase(channel.position_);
    }

    void clear() noexcept
    {
        while (!ready_.empty() || !idle_.empty()) remove((ready_.empty() ? idle_ : ready_).front());
    }

    void wake(Channel &channel) noexcept
    {
        if (!std::exchange(channel.ready_, true))
            ready_.splice(ready_.end(), idle_, channel.position_);
    }

    // Wakes every channel no later than `time`. Those that still have a deadline then call this
    // again.
    void wake_all_at(Instant time) noexcept { next_timer_ = std::min(next_timer_, time); }
    [[nodiscard]] Instant next_timer() const noexcept { return next_timer_; }

    // Returns whether the timer expired.
    bool check_timer(Instant now) noexcept
    {
        if (now < next_timer_) return false;
        next_timer_ = Instant::max();
        while (!idle_.empty()) wake(idle_.front());
        return true;
    }

    // Polls the ready channels round-robin, until one has an event.
    bool next_event(ofishim_event &event)
    {
        while (!ready_.empty()) {
            Channel &channel = ready_.front();
            channel.ready_ = false;
            idle_.splice(idle_.end(), ready_, channel.position_);
            if (channel.next_event(event)) {
                wake(channel);
                return true;
            }
        }
        return false;
    }

    // `visit` must not wake or remove any.
    template <class Visit> void for_each(Visit &&visit)
    {
        for (Channel &channel : ready_) visit(channel);
        for (Channel &channel : idle_) visit(channel);
    }

private:
    std::list<Channel> ready_;
    std::list<Channel> idle_;
    Instant next_timer_ = Instant::max();
};

} // namespace ofishim::channel
