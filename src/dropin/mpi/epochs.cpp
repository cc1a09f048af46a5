#include "dropin/mpi/epochs.hpp"

#include <ofishim/sync.h>

namespace ofishim::mpi {
namespace {

// Each rank has these locks.
constexpr size_t epoch_lock = 0;
constexpr size_t serial_lock = 1;
constexpr size_t lock_count = 2;

void require_assertions(int given, int allowed)
{
    if ((given & ~allowed) != 0)
        fail(MPI_ERR_ASSERT, "the assertions %#x do not apply here", given);
}

void out_of_turn(const char *cause)
{
    fail_unless_open_mpi(MPI_ERR_RMA_SYNC, cause);
}

// Takes the signals that have come, and gives whether that was all of them.
struct SignalWait {
    std::vector<ofishim_request *> &pending;
    ofishim_status status = OFISHIM_OK;

    static int is_over(void *user)
    {
        auto &[pending, status] = *static_cast<SignalWait *>(user);
        for (; !pending.empty() && status == OFISHIM_OK; pending.pop_back()) {
            const ofishim_status result = ofishim_request_test(pending.back(), nullptr);
            if (result == OFISHIM_AGAIN) return 0;
            status = result;
        }
        return 1;
    }
};

} // namespace

void Epochs::make_locks(ofishim_window *memory, bool all_in_first_part)
{
    memory_ = memory;
    all_in_first_part_ = all_in_first_part;
    const ofishim_group members = ofishim_team_group(team_.handle());
    check(ofishim_rwlocks_create(team_.context(), &members, lock_count, &locks_));
}

void Epochs::free_locks()
{
    check(ofishim_rwlocks_free(std::exchange(locks_, nullptr)));
}

// MPICH asks only that some epoch be open.
bool Epochs::admit_by_fence()
{
    const Fence fence = fence_.load(std::memory_order_relaxed);
    if (fence == Fence::passed) fence_.store(Fence::used, std::memory_order_relaxed);
    if (fence != Fence::none) return true;
    if (locked_count_ == 0 && !targets_) out_of_turn("no epoch is open");
    return false;
}

// A fence opens an epoch only if an access follows it.
void Epochs::leave_fence()
{
    const Fence fence = fence_.load(std::memory_order_relaxed);
    if (fence == Fence::used) {
        out_of_turn("the epoch of MPI_Win_fence is still open");
        check(ofishim_flush_window(memory_));
    }
    if (fence != Fence::none) fence_ = Fence::none;
}

void Epochs::expect_lock() const
{
    if (!holds_all() && locked_count_ == 0) out_of_turn("no rank is locked");
}

void Epochs::expect_no_access_epoch(bool allow_locks) const
{
    if (targets_) out_of_turn("the epoch of MPI_Win_start is still open");
    if (holds_all()) out_of_turn("the epoch of MPI_Win_lock_all is still open");
    if (!allow_locks && locked_count_ != 0) out_of_turn("a rank is still locked");
}

void Epochs::expect_no_epoch() const
{
    expect_no_access_epoch(false);
    if (exposure_) out_of_turn("the epoch of MPI_Win_post is still open");
}

// Other ranks may be waiting for our locks, or for our completion.
void Epochs::close_all()
{
    expect_no_epoch();
    if (targets_) complete();
    if (holds_all()) unlock_all();
    for (int rank = 0; locked_count_ != 0; ++rank) {
        if (access_to(rank) >= Access::locked) unlock(rank);
    }
    if (!exposure_) return;
    for (ofishim_request *signal : *exposure_) (void)ofishim_request_cancel(signal);
    for (ofishim_request *signal : *exposure_) (void)ofishim_request_wait(signal, nullptr);
    exposure_.reset();
}

void Epochs::fence(int assertions)
{
    require_assertions(assertions,
                       MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
    expect_no_epoch();
    fence_ = (assertions & MPI_MODE_NOSUCCEED) != 0 ? Fence::none : Fence::passed;
    check(ofishim_team_sync_window(team_.handle(), memory_));
}

std::vector<int> Epochs::ranks_of(MPI_Group group) const
{
    std::vector<int> ranks;
    if (group == MPI_GROUP_NULL || !team_.group().find(group, ranks))
        fail(MPI_ERR_GROUP, "the group is null, or has a process that the window lacks");
    return ranks;
}

void Epochs::send(Signal signal, const std::vector<int> &ranks) const
{
    const uint64_t tag = 2 * name_ + static_cast<uint64_t>(signal);
    ofishim_status status = OFISHIM_OK; // One that is lost must not leave the others waiting.
    for (const int rank : ranks) {
        const ofishim_status sent =
            ofishim_send(team_.context(), team_.peer(rank), tag, nullptr, 0);
        if (sent != OFISHIM_OK) status = sent;
    }
    check(status);
}

std::vector<ofishim_request *> Epochs::expect(Signal signal, const std::vector<int> &ranks) const
{
    const uint64_t tag = 2 * name_ + static_cast<uint64_t>(signal);
    std::vector<ofishim_request *> signals;
    for (const int rank : ranks) {
        check(ofishim_receive_start(team_.context(), team_.peer(rank), tag, OFISHIM_EXACT_TAG,
                                    nullptr, 0, nullptr, nullptr, &signals.emplace_back()));
    }
    return signals;
}

bool Epochs::take(std::vector<ofishim_request *> &signals, bool wait) const
{
    SignalWait state{signals};
    if (wait) {
        check(ofishim_progress_until(team_.context(), SignalWait::is_over, &state));
    } else if (SignalWait::is_over(&state) == 0) {
        let_mpi_progress();
    }
    check(state.status);
    return signals.empty();
}

void Epochs::post(MPI_Group origins, int assertions)
{
    require_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
    if (exposure_) fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post is still open");
    const std::vector<int> ranks = ranks_of(origins);
    exposure_ = expect(Signal::completed, ranks);
    if ((assertions & MPI_MODE_NOCHECK) == 0) send(Signal::posted, ranks);
}

void Epochs::start(MPI_Group targets, int assertions)
{
    require_assertions(assertions, MPI_MODE_NOCHECK);
    if (targets_) fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_start is still open");
    expect_no_access_epoch(false);
    leave_fence();
    std::vector<int> ranks = ranks_of(targets);
    if (assertions == 0) {
        std::vector<ofishim_request *> posts = expect(Signal::posted, ranks);
        take(posts, true);
    }
    for (const int rank : ranks) {
        if (access_to(rank) == Access::none) access_[static_cast<size_t>(rank)] = Access::started;
    }
    targets_ = std::move(ranks);
}

void Epochs::complete()
{
    if (!targets_) return out_of_turn("MPI_Win_start has not been called");
    const std::vector<int> ranks = *std::exchange(targets_, std::nullopt);
    for (const int rank : ranks) {
        if (access_to(rank) == Access::started) access_[static_cast<size_t>(rank)] = Access::none;
    }
    const ofishim_status flushed = ofishim_flush_window(memory_);
    send(Signal::completed, ranks);
    check(flushed);
}

bool Epochs::finish_exposure(bool wait)
{
    if (!exposure_) fail(MPI_ERR_RMA_SYNC, "MPI_Win_post has not been called");
    if (!take(*exposure_, wait)) return false;
    exposure_.reset();
    return true;
}

void Epochs::lock(int kind, int rank, int assertions)
{
    require_assertions(assertions, MPI_MODE_NOCHECK);
    if (kind != MPI_LOCK_SHARED && kind != MPI_LOCK_EXCLUSIVE)
        fail(MPI_ERR_LOCKTYPE, "%d is not a lock type", kind);
    expect_no_access_epoch(true);
    leave_fence();
    const bool is_locked = access_to(rank) >= Access::locked;
    const bool is_held = is_locked || all_ == Access::locked ||
                         (holds_all() && std::ranges::count(locked_for_all_, rank) != 0);
    // Every MPI would wait for ever for the lock that this rank itself holds.
    if (is_held && kind == MPI_LOCK_EXCLUSIVE && assertions == 0)
        fail(MPI_ERR_RMA_SYNC, "rank %d is locked already", rank);
    if (is_locked) return out_of_turn("that rank is locked already");
    const bool takes = assertions == 0 && !is_held;
    if (takes) {
        const auto mode = kind == MPI_LOCK_SHARED ? OFISHIM_LOCK_SHARED : OFISHIM_LOCK_EXCLUSIVE;
        check(ofishim_rwlock_lock(locks_, rank, epoch_lock, mode));
    }
    access_[static_cast<size_t>(rank)] = takes ? Access::locked : Access::assumed;
    ++locked_count_;
}

void Epochs::unlock(int rank)
{
    const Access held = access_to(rank);
    if (held < Access::locked) {
        if (!holds_all()) fail(MPI_ERR_RMA_SYNC, "rank %d is not locked", rank);
        out_of_turn("that rank was locked by MPI_Win_lock_all");
        return flush(rank);
    }
    const ofishim_status flushed = ofishim_flush_rank(memory_, part_of(rank));
    access_[static_cast<size_t>(rank)] = Access::none;
    --locked_count_;
    if (held == Access::locked && holds_all() && all_is_checked_) {
        locked_for_all_.push_back(rank); // MPI_Win_lock_all passed it over, and still needs it.
    } else if (held == Access::locked) {
        check(ofishim_rwlock_unlock(locks_, rank, epoch_lock));
    }
    check(flushed);
    let_mpi_progress_sometimes();
}

void Epochs::lock_all(int assertions)
{
    require_assertions(assertions, MPI_MODE_NOCHECK);
    if (holds_all()) fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_lock_all is still open");
    expect_no_access_epoch(false);
    leave_fence();
    const bool takes_all = assertions == 0 && locked_count_ == 0;
    if (takes_all) {
        check(ofishim_rwlock_lock_all(locks_, epoch_lock));
    } else if (assertions == 0) {
        for (int rank = 0; rank < static_cast<int>(team_.size()); ++rank) {
            if (access_to(rank) == Access::locked) continue;
            check(ofishim_rwlock_lock(locks_, rank, epoch_lock, OFISHIM_LOCK_SHARED));
            locked_for_all_.push_back(rank);
        }
    }
    all_is_checked_ = assertions == 0;
    all_ = takes_all ? Access::locked : Access::assumed;
}

void Epochs::unlock_all()
{
    if (!holds_all()) fail(MPI_ERR_RMA_SYNC, "MPI_Win_lock_all has not been called");
    const ofishim_status flushed = ofishim_flush_window(memory_);
    if (all_.exchange(Access::none) == Access::locked)
        check(ofishim_rwlock_unlock_all(locks_, epoch_lock));
    for (const int rank : std::exchange(locked_for_all_, {}))
        check(ofishim_rwlock_unlock(locks_, rank, epoch_lock));
    check(flushed);
    let_mpi_progress_sometimes();
}

void Epochs::flush_memory(int rank) const
{
    check(ofishim_flush_rank(memory_, part_of(rank)));
}

void Epochs::flush(int rank)
{
    expect_lock();
    flush_memory(rank);
    let_mpi_progress_sometimes();
}

void Epochs::flush_local(int rank)
{
    expect_lock();
    check(ofishim_flush_local(memory_, part_of(rank)));
    let_mpi_progress_sometimes();
}

Epochs::SerialLock::SerialLock(ofishim_rwlocks *set, int target) : locks(set), rank(target)
{
    check(ofishim_rwlock_lock(locks, rank, serial_lock, OFISHIM_LOCK_EXCLUSIVE));
}

Epochs::SerialLock::~SerialLock()
{
    (void)ofishim_rwlock_unlock(locks, rank, serial_lock); // The next call meets a lost target.
}

} // namespace ofishim::mpi
