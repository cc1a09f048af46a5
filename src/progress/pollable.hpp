// What the progress engine drives, and all that it needs to know to let a thread sleep.
#pragma once

#include "base/clock.hpp"
#include "progress/mutex.hpp"

#include <vector>

namespace ofishim {

// Descriptors that become readable when there is work.
struct WaitDescriptors {
    static constexpr size_t most = 3;

    std::vector<int> provider; // One for each endpoint that has one.
    bool incomplete = false;   // They can miss work, so a timer must poll as well.
    int doorbell = -1;         // Rings only between may_sleep() and stay_awake().
};

class Pollable {
public:
    // Sends, receives, retries and keeps deadlines, without waiting. True if anything arrived.
    virtual bool poll(Instant now) noexcept LOCKED = 0;
    // A cheaper look, at shared memory alone. The first spins for a moment without the lock, and is
    // true if something has come. The second takes only the first of it.
    [[nodiscard]] virtual bool watch_neighbours() noexcept = 0;
    virtual bool poll_neighbours() noexcept LOCKED = 0;
    // The longest time between two polls that keeps the deadlines.
    [[nodiscard]] virtual Duration tick_period() const noexcept = 0;

    // Work that no descriptor will announce: batches that leave at the next poll, and whatever must
    // be tried again.
    [[nodiscard]] virtual bool has_open_batches() const noexcept LOCKED = 0;
    [[nodiscard]] virtual bool has_backlog() const noexcept LOCKED = 0;
    // True if the descriptors will show the next arrival.
    [[nodiscard]] virtual bool may_sleep() noexcept LOCKED = 0;
    // Someone polls again, so arrivals need not ring the doorbell.
    virtual void stay_awake() noexcept LOCKED = 0;

    // The application's callbacks. The lock is let go while each runs.
    [[nodiscard]] virtual bool has_callbacks() const noexcept LOCKED = 0;
    virtual void run_callbacks() noexcept LOCKED = 0;

protected:
    ~Pollable() = default;
};

} // namespace ofishim
