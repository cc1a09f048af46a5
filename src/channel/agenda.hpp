// Which channels may have something to do or to report, now or at a later time.
#pragma once

#include "base/clock.hpp"
#include "channel/channel.hpp"

#include <list>

namespace ofishim::channel {

// Owns the channels. They move between its two lists, so nothing is allocated for an event, and a
// closed channel leaves none behind.
class Agenda {
public:
    template <class... Arguments> Channel &add(Arguments &&...arguments)
    {
        std::list<Channel> made;
        Channel &channel = made.emplace_back(std::forward<Arguments>(arguments)...);
        channel.place_ = made.begin();
        channel.due_ = true;
        due_.splice(due_.end(), made);
        return channel;
    }

    void remove(Channel &channel) noexcept
    {
        channel.disconnect(); // First, since it moves channels between the lists.
        (channel.due_ ? due_ : resting_).erase(channel.place_);
    }

    void clear() noexcept
    {
        while (!due_.empty() || !resting_.empty()) remove((due_.empty() ? resting_ : due_).front());
    }

    void wake(Channel &channel) noexcept
    {
        if (!std::exchange(channel.due_, true)) due_.splice(due_.end(), resting_, channel.place_);
    }

    // Wakes every channel by `time`; those that still have a deadline then ask again.
    void wake_all_by(Instant time) noexcept { alarm_ = std::min(alarm_, time); }
    [[nodiscard]] Instant alarm() const noexcept { return alarm_; }

    // Returns whether the alarm went off.
    bool check_alarm(Instant now) noexcept
    {
        if (now < alarm_) return false;
        alarm_ = Instant::max();
        while (!resting_.empty()) wake(resting_.front());
        return true;
    }

    // Asks the channels in turn, until one has an event.
    bool next_event(ofishim_event &event)
    {
        while (!due_.empty()) {
            Channel &channel = due_.front();
            channel.due_ = false;
            resting_.splice(resting_.end(), due_, channel.place_);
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
        for (Channel &channel : due_) visit(channel);
        for (Channel &channel : resting_) visit(channel);
    }

private:
    std::list<Channel> due_;
    std::list<Channel> resting_;
    Instant alarm_ = Instant::max();
};

} // namespace ofishim::channel
