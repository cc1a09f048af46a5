// Mutexes and shared locks, which are two faces of one service.
#include "rma/locks.hpp"
#include "api/handles.hpp"

#include <ofishim/mutex.h>

using namespace ofishim;

namespace {

template <class Handle>
constexpr LockKind kind_of =
    std::is_same_v<Handle, ofishim_mutexes> ? LockKind::mutex : LockKind::rwlock;
template <class Handle>
constexpr const char *parameter = kind_of<Handle> == LockKind::mutex ? "mutexes" : "locks";

template <class Handle, class Body>
ofishim_status on_locks(const char *function, Handle *handle, Body &&body) noexcept
{
    auto *locks = reinterpret_cast<Locks *>(handle);
    return on_rank(function, locks == nullptr ? no_rank : locks->engine().log().rank,
                   [&] { return body(*required(locks, parameter<Handle>)); });
}

template <class Handle>
ofishim_status create_locks(const char *function, ofishim_context *context,
                            const ofishim_group *group, size_t count, Handle **handle) noexcept
{
    clear_result(handle);
    return on(function, context, [&](Context &self) {
        const auto checked_count = [&] {
            required(handle, parameter<Handle>);
            return count;
        };
        Locks &made = Locks::make(self.services(), group_for(self, group), kind_of<Handle>,
                                  std::cref(checked_count));
        *handle = reinterpret_cast<Handle *>(&made);
    });
}

template <class Handle> ofishim_status free_locks(const char *function, Handle *handle) noexcept
{
    if (handle == nullptr) return OFISHIM_OK;
    return on_locks(function, handle, [](Locks &self) { self.free(); });
}

template <class Handle>
ofishim_status lock(const char *function, Handle *handle, int rank, size_t index, unsigned mode,
                    bool wait) noexcept
{
    return on_locks(function, handle, [&](Locks &self) {
        const LockName name = self.name(rank, index);
        if (mode > OFISHIM_LOCK_SHARED)
            fail(OFISHIM_ERR_ARGUMENT, "%d is not a lock mode", static_cast<int>(mode));
        return self.lock(name, static_cast<ofishim_lock_mode>(mode), wait) ? OFISHIM_OK
                                                                           : OFISHIM_AGAIN;
    });
}

ofishim_status unlock_mutex(const char *function, ofishim_mutexes *mutexes, int rank, size_t index,
                            bool confirm) noexcept
{
    return on_locks(function, mutexes, [&](Locks &self) {
        const DeferredFailure flushed([&] { self.engine().flusher().flush_all(); });
        self.unlock(self.name(rank, index), confirm);
        flushed.raise();
    });
}

} // namespace

ofishim_status ofishim_mutexes_create(ofishim_context *context, const ofishim_group *group,
                                      size_t count, ofishim_mutexes **mutexes) noexcept
{
    return create_locks(__func__, context, group, count, mutexes);
}

ofishim_status ofishim_mutexes_free(ofishim_mutexes *mutexes) noexcept
{
    return free_locks(__func__, mutexes);
}

ofishim_status ofishim_mutex_lock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return lock(__func__, mutexes, rank, index, OFISHIM_LOCK_EXCLUSIVE, true);
}

ofishim_status ofishim_mutex_try_lock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return lock(__func__, mutexes, rank, index, OFISHIM_LOCK_EXCLUSIVE, false);
}

ofishim_status ofishim_mutex_unlock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return unlock_mutex(__func__, mutexes, rank, index, true);
}

ofishim_status ofishim_mutex_release(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return unlock_mutex(__func__, mutexes, rank, index, false);
}

ofishim_status ofishim_rwlocks_create(ofishim_context *context, const ofishim_group *group,
                                      size_t count, ofishim_rwlocks **locks) noexcept
{
    return create_locks(__func__, context, group, count, locks);
}

ofishim_status ofishim_rwlocks_free(ofishim_rwlocks *locks) noexcept
{
    return free_locks(__func__, locks);
}

ofishim_status ofishim_rwlocks_while_waiting(ofishim_rwlocks *locks, void (*function)(void *user),
                                             void *user) noexcept
{
    return on_locks(__func__, locks, [&](Locks &self) { self.set_idle_hook({function, user}); });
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
    return on_locks(__func__, locks,
                    [&](Locks &self) { self.unlock(self.name(rank, index), false); });
}

ofishim_status ofishim_rwlock_lock_all(ofishim_rwlocks *locks, size_t index) noexcept
{
    return on_locks(__func__, locks, [&](Locks &self) {
        self.lock({index, LockName::every_rank}, OFISHIM_LOCK_SHARED, true);
    });
}

ofishim_status ofishim_rwlock_unlock_all(ofishim_rwlocks *locks, size_t index) noexcept
{
    return on_locks(__func__, locks, [&](Locks &self) {
        self.unlock({index, LockName::every_rank}, false);
    });
}
