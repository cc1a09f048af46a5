// Updates of the types that the library cannot compute with, such as MPI_REAL16. Each runs under a
// lock whose home is its target. Those that fetch nothing wait here, to share one turn of that
// lock.
#pragma once

#include "base/mutex.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <vector>

namespace ofishim::mpi {

class SerialUpdates {
public:
    using Update = std::function<void()>;
    // Runs its argument under the lock of a rank, and completes it there.
    using Turn = std::function<void(int rank, const Update &)>;

    explicit SerialUpdates(Turn turn) : turn_(std::move(turn)) {}

    // After those that wait for that rank.
    void run(int rank, const Update &update);
    // `update` owns its data, which is about `bytes`.
    void postpone(int rank, size_t bytes, Update update);
    void finish()
    {
        if (has_postponed_.load(std::memory_order_acquire)) [[unlikely]]
            finish_postponed();
    }

private:
    void finish_postponed();
    void take_turn(int rank, const Update &last) REQUIRES(mutex_);

    const Turn turn_;
    Mutex mutex_; // The threads of a rank share its one place in a lock.
    std::map<int, std::vector<Update>> postponed_ GUARDED_BY(mutex_);
    size_t bytes_ GUARDED_BY(mutex_) = 0;
    std::atomic<bool> has_postponed_ = false;
};

} // namespace ofishim::mpi
