// A thread of our own, which blocks all signals.
#pragma once

#include "base/clock.hpp"

#include <functional>
#include <pthread.h>

namespace ofishim {

class Thread {
public:
    // `body` must not throw.
    Thread(const char *name, std::function<void()> body);
    Thread(const Thread &) = delete;
    Thread &operator=(const Thread &) = delete;
    ~Thread(); // Joins.

    // False if it is still running after `timeout`.
    bool join_within(std::chrono::seconds timeout) noexcept;

private:
    std::function<void()> body_;
    pthread_t thread_{};
    bool joined_ = false;
};

} // namespace ofishim
