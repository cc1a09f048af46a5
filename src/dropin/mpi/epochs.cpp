#include "dropin/mpi/epochs.hpp"

#include "dropin/mpi/requests.hpp"

#include <ofishim/sync.h>

namespace ofishim::mpi {
namespace {

constexpr size_t epoch_lock = Synchronisers::epoch_lock;
constexpr size_t serial_lock = Synchronisers::serial_lock;

void require_assertions(int given, int allowed)
{
    if ((given & ~allowed) != 0)
        fail(MPI_ERR_ASSERT, "the assertions %#x do not apply here", given);
}

void out_of_turn(const char *cause)
{
    fail_unless_open_mpi(MPI_ERR_RMA_SYNC, cause);
}

// A program may take its requests to be complete now, and test them just once.
void after_completion()
{
    poll_requests();
    let_mpi_progress_sometimes();
}

} // namespace

inline DeferredFailure Epochs::finish_updates() noexcept
{
    return DeferredFailure([this] { serial_updates_.finish(); });
}

void Epochs::begin(Memory memory, std::unique_ptr<Synchronisers> synchronisers)
{
    memory_ = memory.window;
    all_in_first_part_ = memory.all_in_first_part;
    may_refuse_ = memory.may_refuse;
    synchronisers_ = std::move(synchronisers);
    locks_ = synchronisers_->locks();
}

std::unique_ptr<Synchronisers> Epochs::end()
{
    if (exposure_) synchronisers_->spoil();
    return std::move(synchronisers_);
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
        serial_updates_.finish();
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
ofishim_status Epochs::close_all()
{
    expect_no_epoch();
    if (targets_) complete(false);
    if (holds_all()) unlock_all();
    for (int rank = 0; locked_count_ != 0; ++rank) {
        if (access_to(rank) >= Access::locked) unlock(rank);
    }
    if (memory_ == nullptr) return OFISHIM_OK; // An earlier MPI_Win_free failed half way.
    const bool updated = !finish_updates().failed();
    const ofishim_status flushed = ofishim_flush_window(memory_);
    poll_requests();
    return updated || flushed != OFISHIM_OK ? flushed : OFISHIM_ERR_PEER;
}

void Epochs::fence(int assertions)
{
    require_assertions(assertions,
                       MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
    expect_no_epoch();
    fence_ = (assertions & MPI_MODE_NOSUCCEED) != 0 ? Fence::none : Fence::passed;
    const DeferredFailure failure = finish_updates();
    check(ofishim_team_sync_window(team_.handle(), memory_));
    failure.raise();
    poll_requests();
}

std::vector<int> Epochs::ranks_of(MPI_Group group) const
{
    std::vector<int> ranks;
    if (group == MPI_GROUP_NULL || !team_.group().find(group, ranks))
        fail(MPI_ERR_GROUP, "the group is null, or has a process that the window lacks");
    return ranks;
}

void Epochs::post(MPI_Group origins, int assertions)
{
    require_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
    if (exposure_) fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post is still open");
    exposure_ = ranks_of(origins);
    if ((assertions & MPI_MODE_NOCHECK) == 0) synchronisers_->send(Signal::posted, *exposure_);
}

void Epochs::start(MPI_Group targets, int assertions)
{
    require_assertions(assertions, MPI_MODE_NOCHECK);
    if (targets_) fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_start is still open");
    expect_no_access_epoch(false);
    leave_fence();
    std::vector<int> ranks = ranks_of(targets);
    if (assertions == 0) {
        std::vector<int> awaited = ranks;
        synchronisers_->take(Signal::posted, awaited, true);
    } else {
        synchronisers_->spoil(); // The targets may not have made that assertion.
    }
    for (const int rank : ranks) {
        if (access_to(rank) == Access::none) set_access(rank, Access::started);
    }
    targets_ = std::move(ranks);
}

void Epochs::complete(bool errors_end_job)
{
    if (!targets_) return out_of_turn("MPI_Win_start has not been called");
    const std::vector<int> ranks = *std::exchange(targets_, std::nullopt);
    for (const int rank : ranks) {
        if (access_to(rank) == Access::started) set_access(rank, Access::none);
    }
    const DeferredFailure failure = finish_updates();
    const ofishim_status flushed = may_refuse_ && !errors_end_job
                                       ? ofishim_flush_window(memory_)
                                       : ofishim_flush_local(memory_, OFISHIM_ALL_RANKS);
    synchronisers_->send(Signal::completed, ranks);
    failure.raise();
    check(flushed);
    poll_requests();
}

bool Epochs::finish_exposure(bool wait)
{
    if (!exposure_) fail(MPI_ERR_RMA_SYNC, "MPI_Win_post has not been called");
    if (!synchronisers_->take(Signal::completed, *exposure_, wait)) return false;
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
    set_access(rank, takes ? Access::locked : Access::assumed);
    count_locks(1);
}

void Epochs::unlock(int rank)
{
    const Access held = access_to(rank);
    if (held < Access::locked) {
        if (!holds_all()) fail(MPI_ERR_RMA_SYNC, "rank %d is not locked", rank);
        out_of_turn("that rank was locked by MPI_Win_lock_all");
        return flush(rank);
    }
    set_access(rank, Access::none);
    count_locks(-1);
    const DeferredFailure failure = finish_updates();
    ofishim_status released = OFISHIM_OK;
    if (held == Access::locked && holds_all() && all_is_checked_) {
        locked_for_all_.push_back(rank); // MPI_Win_lock_all passed it over, and still needs it.
    } else if (held == Access::locked) {
        released = release(rank, epoch_lock);
    }
    const ofishim_status flushed = ofishim_flush_rank(memory_, part_of(rank));
    failure.raise();
    check(released);
    check(flushed);
    after_completion();
}

// The release travels behind the operations that it guards, so one flush completes them all.
ofishim_status Epochs::release(int rank, size_t lock) const noexcept
{
    (void)ofishim_fence(memory_, part_of(rank)); // It fails only for a bad argument.
    return ofishim_rwlock_unlock(locks_, rank, lock);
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
    const DeferredFailure failure = finish_updates();
    const ofishim_status flushed = ofishim_flush_window(memory_);
    if (all_.exchange(Access::none) == Access::locked)
        check(ofishim_rwlock_unlock_all(locks_, epoch_lock));
    for (const int rank : std::exchange(locked_for_all_, {}))
        check(ofishim_rwlock_unlock(locks_, rank, epoch_lock));
    failure.raise();
    check(flushed);
    after_completion();
}

void Epochs::flush_memory(int rank)
{
    serial_updates_.finish();
    check(ofishim_flush_rank(memory_, part_of(rank)));
}

void Epochs::flush(int rank)
{
    expect_lock();
    flush_memory(rank);
    after_completion();
}

void Epochs::flush_local(int rank)
{
    expect_lock();
    serial_updates_.finish(); // The program may go on to wait for their effect.
    check(ofishim_flush_local(memory_, part_of(rank)));
    after_completion();
}

void Epochs::serialise(int rank, const SerialUpdates::Update &update) const
{
    {
        const SerialLock held(*this, rank);
        update();
    }
    check(ofishim_flush_rank(memory_, part_of(rank)));
}

Epochs::SerialLock::SerialLock(const Epochs &owner, int target) : epochs(owner), rank(target)
{
    check(ofishim_rwlock_lock(epochs.locks_, rank, serial_lock, OFISHIM_LOCK_EXCLUSIVE));
}

Epochs::SerialLock::~SerialLock()
{
    (void)epochs.release(rank, serial_lock); // The flush meets a lost target.
}

} // namespace ofishim::mpi
