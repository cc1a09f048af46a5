// A team's members and its identity, for as long as the team lives.
#pragma once

#include "collective/dispatcher.hpp"

namespace ofishim::collective {

class Members {
public:
    // No `peers` means the context's group. Fails unless they are distinct, with us among them.
    Members(Dispatcher &dispatcher, std::span<const int> peers, uint64_t tag);
    Members(const Members &) = delete;
    Members &operator=(const Members &) = delete;
    ~Members();

    [[nodiscard]] int rank() const noexcept { return rank_; }
    [[nodiscard]] int size() const noexcept { return static_cast<int>(peers_.size()); }
    [[nodiscard]] Peer &peer(int rank) const noexcept { return *peers_[static_cast<size_t>(rank)]; }

    // Once the team is formed, with the number that its first member chose.
    void take_serial(uint64_t serial);
    [[nodiscard]] TeamId id() const noexcept { return id_; }
    [[nodiscard]] Inbox &inbox() const noexcept { return *inbox_; }
    [[nodiscard]] Source &source(int rank) const LOCKED
    {
        return inbox_->sources[peer(rank).number];
    }
    [[nodiscard]] Dispatcher &dispatcher() const noexcept { return dispatcher_; }
    [[nodiscard]] Transport &transport() const noexcept { return dispatcher_.transport(); }

private:
    Dispatcher &dispatcher_;
    std::vector<Peer *> peers_;
    int rank_ = -1;
    TeamId id_{};
    Inbox *inbox_ = nullptr;
};

} // namespace ofishim::collective
