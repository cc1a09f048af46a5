// Lets a thread write short batches to a neighbour's ring without the progress lock, so that
// threads with different peers share nothing. The lock's holder opens it with a share of the
// credit, and closes it before it uses that ring or the stream's position itself.
#pragma once

#include "base/relax.hpp"
#include "progress/mutex.hpp"

#include <atomic>

namespace ofishim {

// Its plain members belong to the thread that has entered it, or while it is closed to the lock's
// holder.
class alignas(128) Bypass {
public:
    std::atomic<uint64_t> applied = 0;  // What its batches acknowledge, or 0.
    std::atomic<uint64_t> position = 0; // In the stream. It moves before the peer can answer.
    uint64_t end = 0;                   // The position must stay below it.
    uint64_t batches = 0;               // That the Sender has yet to learn of.
    uint64_t allowance = 0;             // What is left of the tagged messages' own credit.

    [[nodiscard]] bool try_enter() noexcept
    {
        State found = State::open;
        return state_.load(std::memory_order_relaxed) == found &&
               state_.compare_exchange_strong(found, State::entered, std::memory_order_acquire);
    }
    void leave() noexcept { state_.store(State::open, std::memory_order_release); }

    void open() noexcept LOCKED { leave(); }
    void close() noexcept LOCKED
    {
        constexpr unsigned spins = 100;
        for (unsigned tries = 0; state_.load(std::memory_order_relaxed) != State::closed; ++tries) {
            State found = State::open;
            if (!state_.compare_exchange_strong(found, State::closed, std::memory_order_acquire))
                tries < spins ? relax() : (void)sched_yield();
        }
    }

private:
    enum class State : uint8_t { closed, open, entered };
    std::atomic<State> state_ = State::closed;
};

} // namespace ofishim
