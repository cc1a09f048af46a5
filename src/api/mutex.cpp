#include "api/handles.hpp"
#include "rma/mutexes.hpp"

#include <ofishim/mutex.h>

using namespace ofishim;

namespace {

template <class Body>
ofishim_status on_mutexes(const char *function, ofishim_mutexes *handle, Body &&body) noexcept
{
    auto *mutexes = reinterpret_cast<Mutexes *>(handle);
    const int rank = mutexes == nullptr ? no_rank : mutexes->window().space().engine().rank();
    return on_rank(function, rank, [&] { return body(*required(mutexes, "mutexes")); });
}

} // namespace

ofishim_status ofishim_mutexes_create(ofishim_context *context, const ofishim_group *group,
                                      size_t count, ofishim_mutexes **mutexes) noexcept
{
    clear_result(mutexes);
    return on(__func__, context, [&](Context &self) {
        Mutexes &made = Mutexes::make(self.services(), group_for(self, group), [&] {
            required(mutexes, "mutexes");
            return count;
        });
        *mutexes = reinterpret_cast<ofishim_mutexes *>(&made);
    });
}

ofishim_status ofishim_mutexes_free(ofishim_mutexes *mutexes) noexcept
{
    if (mutexes == nullptr) return OFISHIM_OK;
    return on_mutexes(__func__, mutexes, [](Mutexes &self) { self.free(); });
}

ofishim_status ofishim_mutex_lock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return on_mutexes(__func__, mutexes, [&](Mutexes &self) { self.lock(rank, index); });
}

ofishim_status ofishim_mutex_try_lock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return on_mutexes(__func__, mutexes, [&](Mutexes &self) {
        return self.try_lock(rank, index) ? OFISHIM_OK : OFISHIM_AGAIN;
    });
}

ofishim_status ofishim_mutex_unlock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return on_mutexes(__func__, mutexes, [&](Mutexes &self) { self.unlock(rank, index); });
}

ofishim_status ofishim_mutex_release(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return on_mutexes(__func__, mutexes, [&](Mutexes &self) { self.release(rank, index); });
}
