// A window's epochs: which ranks may be accessed now, and the calls that open and close that.
// A call that is out of turn fails with MPI_ERR_RMA_SYNC, unless the program's own MPI lets it
// pass.
#pragma once

#include "base/deferred_failure.hpp"
#include "dropin/mpi/progress.hpp"
#include "dropin/mpi/serial_updates.hpp"
#include "dropin/mpi/team.hpp"

#include <atomic>
#include <optional>

namespace ofishim::mpi {

class Epochs {
public:
    struct Memory {
        ofishim_window *window;
        bool all_in_first_part;
        bool may_refuse; // Only the target can tell that an access is wrong.
    };

    explicit Epochs(const Team &team) : team_(team), access_(team.size()) {}
    void begin(Memory memory, std::unique_ptr<Synchronisers> synchronisers);
    // Closes any open epoch, and completes the operations and their requests. It gives the status
    // of that flush, whose failure must not keep this rank from freeing the window.
    ofishim_status close_all();
    void forget_memory() noexcept { memory_ = nullptr; }
    std::unique_ptr<Synchronisers> end();

    // `rank` has been checked. False for an access outside any epoch on that rank, which no later
    // call is sure to complete.
    [[nodiscard]] bool admit_access(int rank)
    {
        return holds_all() || access_to(rank) != Access::none || admit_by_fence();
    }

    void fence(int assertions);

    void post(MPI_Group origins, int assertions);
    void start(MPI_Group targets, int assertions);
    // An error that ends the job may wait for a later call, which saves a round trip.
    void complete(bool errors_end_job);
    [[nodiscard]] bool may_refuse() const noexcept { return may_refuse_; }
    bool finish_exposure(bool wait);

    void lock(int kind, int rank, int assertions);
    void unlock(int rank);
    void lock_all(int assertions);
    void unlock_all();
    // These take OFISHIM_ALL_RANKS too.
    void flush(int rank);
    void flush_local(int rank);
    void flush_memory(int rank);

    [[nodiscard]] SerialUpdates &serial_updates() noexcept { return serial_updates_; }

private:
    enum class Access : uint8_t { none, started, locked, assumed }; // The last is MPI_MODE_NOCHECK.
    enum class Fence : uint8_t { none, passed, used };

    struct SerialLock {
        SerialLock(const Epochs &owner, int target);
        SerialLock(const SerialLock &) = delete;
        SerialLock &operator=(const SerialLock &) = delete;
        ~SerialLock();

        const Epochs &epochs;
        int rank;
    };

    [[nodiscard]] bool holds_all() const noexcept
    {
        return all_.load(std::memory_order_relaxed) != Access::none;
    }
    [[nodiscard]] Access access_to(int rank) const noexcept
    {
        return access_[static_cast<size_t>(rank)].load(std::memory_order_relaxed);
    }
    void set_access(int rank, Access access) noexcept
    {
        access_[static_cast<size_t>(rank)].store(access, std::memory_order_relaxed);
    }
    void count_locks(int change) noexcept
    {
        if (team_.is_threaded()) {
            locked_count_ += change;
        } else {
            locked_count_.store(locked_count_ + change, std::memory_order_relaxed);
        }
    }
    [[nodiscard]] int part_of(int rank) const noexcept { return all_in_first_part_ ? 0 : rank; }
    void serialise(int rank, const SerialUpdates::Update &update) const;
    // Gives the failure of a postponed update, which must not keep an epoch from ending.
    [[nodiscard]] DeferredFailure finish_updates() noexcept;
    bool admit_by_fence();
    void leave_fence();
    void expect_lock() const;
    void expect_no_access_epoch(bool allow_locks) const;
    void expect_no_epoch() const;
    [[nodiscard]] std::vector<int> ranks_of(MPI_Group group) const;
    ofishim_status release(int rank, size_t lock) const noexcept;

    const Team &team_;
    std::unique_ptr<Synchronisers> synchronisers_;
    ofishim_rwlocks *locks_ = nullptr; // Of those.
    ofishim_window *memory_ = nullptr;
    bool all_in_first_part_ = false;
    bool may_refuse_ = false;
    std::vector<std::atomic<Access>> access_; // By rank.
    std::atomic<Access> all_ = Access::none;
    // What MPI_Win_lock_all locked one by one, because other ranks were locked already.
    std::vector<int> locked_for_all_;
    bool all_is_checked_ = false; // It had no MPI_MODE_NOCHECK.
    std::atomic<int> locked_count_ = 0;
    std::atomic<Fence> fence_ = Fence::none;
    std::optional<std::vector<int>> targets_;  // Between start and complete.
    std::optional<std::vector<int>> exposure_; // The origins that have still to complete.
    SerialUpdates serial_updates_{
        [this](int rank, const SerialUpdates::Update &update) { serialise(rank, update); }};
};

} // namespace ofishim::mpi
