#include "api/handles.hpp"
#include "rma/rwlocks.hpp"

using namespace ofishim;

namespace {

template <class Body>
ofishim_status on(const char *function, ofishim_rwlocks *handle, Body &&body) noexcept
{
    auto *locks = reinterpret_cast<RwLocks *>(handle);
    return on_rank(function, locks == nullptr ? no_rank : locks->window().space().engine().rank(),
                   [&] { return body(*required(locks, "locks")); });
}

ofishim_status lock(const char *function, ofishim_rwlocks *handle, int rank, size_t index,
                    unsigned mode, bool wait) noexcept
{
    return on(function, handle, [&](RwLocks &locks) {
        locks.window().space().require_rank(rank);
        if (mode > OFISHIM_LOCK_SHARED)
            fail(OFISHIM_ERR_ARGUMENT, "%d is not a lock mode", static_cast<int>(mode));
        return locks.lock(rank, index, static_cast<ofishim_lock_mode>(mode), wait) ? OFISHIM_OK
                                                                                   : OFISHIM_AGAIN;
    });
}

} // namespace

ofishim_status ofishim_rwlocks_create(ofishim_context *context, const ofishim_group *group,
                                      size_t count, ofishim_rwlocks **locks) noexcept
{
    clear_result(locks);
    return on(__func__, context, [&](Context &self) {
        const auto checked_count = [&] {
            required(locks, "locks");
            return count;
        };
        RwLocks &made =
            RwLocks::make(self.services(), group_for(self, group), std::cref(checked_count));
        *locks = reinterpret_cast<ofishim_rwlocks *>(&made);
    });
}

ofishim_status ofishim_rwlocks_free(ofishim_rwlocks *locks) noexcept
{
    if (locks == nullptr) return OFISHIM_OK;
    return on(__func__, locks, [](RwLocks &self) { self.free(); });
}

ofishim_status ofishim_rwlocks_while_waiting(ofishim_rwlocks *locks, void (*function)(void *user),
                                             void *user) noexcept
{
    return on(__func__, locks, [&](RwLocks &self) { self.set_idle_hook({function, user}); });
}

ofishim_status ofishim_rwlock_lock(ofishim_rwlocks *locks, int rank, size_t index,
                                   ofishim_lock_mode mode) noexcept
{
    return lock(__func__, locks, rank, index, number_in(mode), true);
}

ofishim_status ofishim_rwlock_try_lock(ofishim_rwlocks *locks, int rank, size_t index,
                                       ofishim_lock_mode mode) noexcept
{
    return lock(__func__, locks, rank, index, number_in(mode), false);
}

ofishim_status ofishim_rwlock_unlock(ofishim_rwlocks *locks, int rank, size_t index) noexcept
{
    return on(__func__, locks, [&](RwLocks &self) {
        self.window().space().require_rank(rank);
        self.unlock(rank, index);
    });
}

ofishim_status ofishim_rwlock_lock_all(ofishim_rwlocks *locks, size_t index) noexcept
{
    return on(__func__, locks, [&](RwLocks &self) {
        self.lock(RwLocks::every_rank, index, OFISHIM_LOCK_SHARED, true);
    });
}

ofishim_status ofishim_rwlock_unlock_all(ofishim_rwlocks *locks, size_t index) noexcept
{
    return on(__func__, locks, [&](RwLocks &self) { self.unlock(RwLocks::every_rank, index); });
}
