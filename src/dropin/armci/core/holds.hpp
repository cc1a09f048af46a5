// The order that programs built on MPI-TS rely on: an operation that is issued after a collective
// call takes effect at a rank only once that rank has made its next call that communicates.
//
// Each member holds under the collective's name from when it enters until that next call. Before
// its first operation on a peer, a rank fences on the last collective that the two shared.
#pragma once

#include "base/mutex.hpp"
#include "dropin/armci/core/collective_log.hpp"
#include "dropin/armci/core/state.hpp"

#include <atomic>

namespace ofishim::armci {

// The collective calls of one group, which all its members name alike.
struct CallSeries {
    Members members;
    uint64_t name = 0; // Of the latest.
};

class Holds {
public:
    enum class Mode {
        bounded, // The program may need one-sided progress, so a hold soon ceases to count.
        strict,  // The program runs on MPI-TS, so it never waits for a rank that holds for ever.
        manual   // Strict, and with no progress thread: every call has to serve the peers.
    };

    Holds(ofishim_context *context, Mode mode, int rank, int size);

    [[nodiscard]] Mode mode() const { return mode_; }

    void enter(CallSeries &series);
    // Between enter() and leave(): whether a flush could wait for a rank outside the group that
    // holds.
    [[nodiscard]] bool has_fences();
    void leave(const CallSeries &series);

    // Whether an operation on `peer` needs prepare(). An invalid one is for the library to refuse.
    [[nodiscard]] bool is_due(int peer) const
    {
        const auto index = static_cast<size_t>(peer);
        return index < size_ && prepared_in_[index].load(std::memory_order_acquire) !=
                                    epoch_.load(std::memory_order_relaxed);
    }
    // Returns whether serve() is to follow the operation.
    bool prepare(int peer);
    // Ends this rank's hold.
    void serve();
    // Comes before a flush that MPI-TS would not make, and for which the targets may be waiting.
    void bound_fences();

private:
    void hold(uint64_t name);
    [[nodiscard]] bool can_afford_hold() const;
    void fence(int peer) REQUIRES(mutex_);

    const size_t size_;
    std::atomic<uint64_t> epoch_ = 1; // Counts this rank's collective calls.
    std::vector<std::atomic<uint64_t>> prepared_in_;
    std::atomic<bool> holding_ = false;
    // When the lapses of bounded holds will have been paid for by running time.
    std::atomic<std::chrono::steady_clock::time_point> paid_at_{};
    ofishim_context *const context_;
    const Mode mode_;
    const int rank_;

    Mutex mutex_;
    CollectiveLog log_ GUARDED_BY(mutex_);
    std::vector<uint64_t> fenced_on_ GUARDED_BY(mutex_); // By peer.
    std::vector<int> unbounded_ GUARDED_BY(mutex_);      // Peers whose fences may still stand.
};

// Surrounds the start of an operation on `peer`.
class Access {
public:
    [[gnu::always_inline]] explicit Access(int peer)
    {
        if (state.holds != nullptr && state.holds->is_due(peer)) [[unlikely]]
            serves_after_ = state.holds->prepare(peer);
    }
    Access(const Access &) = delete;
    Access &operator=(const Access &) = delete;
    [[gnu::always_inline]] ~Access()
    {
        if (serves_after_) [[unlikely]]
            state.holds->serve();
    }

private:
    bool serves_after_ = false;
};

// Begins a call that communicates or waits, other than an operation or a collective.
inline void serve_peers()
{
    if (state.holds != nullptr) state.holds->serve();
}

// As serve_peers(), for a call that flushes here but not on MPI-TS.
inline void serve_peers_and_bound_fences()
{
    if (state.holds == nullptr) return;
    state.holds->serve();
    state.holds->bound_fences();
}

} // namespace ofishim::armci
