// A window's locks, and the counters by which its ranks signal post and complete to each other.
// Making them takes longer than making the window, so a team passes them on to its next one.
#pragma once

#include <ofishim/collective.h>
#include <ofishim/rwlock.h>
#include <ofishim/window.h>

#include <array>
#include <unordered_map>
#include <vector>

namespace ofishim::mpi {

enum class Signal : uint8_t { posted, completed };

class Synchronisers {
public:
    // Each rank has these locks.
    static constexpr size_t epoch_lock = 0;
    static constexpr size_t serial_lock = 1;

    // Both are collective.
    Synchronisers(ofishim_context *context, ofishim_team *team);
    void free() const;

    [[nodiscard]] ofishim_rwlocks *locks() const noexcept { return locks_; }

    // A signal may have been sent that will never be taken, and would mislead the next window.
    void spoil() noexcept { spoilt_ = true; }
    [[nodiscard]] bool is_spoilt() const noexcept { return spoilt_; }

    // It takes effect after the operations on those ranks that are complete for the caller.
    void send(Signal signal, const std::vector<int> &ranks) const;
    // Takes the signal of each of `ranks`, which it removes. False if it may not `wait` for some.
    bool take(Signal signal, std::vector<int> &ranks, bool wait);

private:
    static size_t counter_of(Signal signal, int sender) noexcept
    {
        return 2 * static_cast<size_t>(sender) + static_cast<size_t>(signal);
    }

    ofishim_context *context_;
    ofishim_group members_;
    ofishim_rwlocks *locks_ = nullptr;
    ofishim_window *counters_ = nullptr;
    bool spoilt_ = false;
    std::array<std::unordered_map<int, uint64_t>, 2> taken_; // By signal and sender.
};

} // namespace ofishim::mpi
