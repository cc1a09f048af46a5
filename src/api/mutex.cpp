#include "api/handles.hpp"
#include "rma/mutexes.hpp"

#include <ofishim/mutex.h>

using namespace ofishim;

namespace {

// The handle is that of the window that holds the mutexes' words.
template <class Body>
ofishim_status on_mutexes(const char *function, ofishim_mutexes *mutexes, Body &&body) noexcept
{
    auto *window = reinterpret_cast<Window *>(mutexes);
    return on_rank(function, window == nullptr ? no_rank : window->space().engine().rank(),
                   [&] { return body(*required(window, "mutexes")); });
}

} // namespace

ofishim_status ofishim_mutexes_create(ofishim_context *context, const ofishim_group *group,
                                      size_t count, ofishim_mutexes **mutexes) noexcept
{
    clear_result(mutexes);
    return on(__func__, context, [&](Context &self) {
        Window &window = Window::make(self.services(), group_for(self, group), [&] {
            required(mutexes, "mutexes");
            if (count > PTRDIFF_MAX / sizeof(Mutexes::Word)) {
                fail(OFISHIM_ERR_ARGUMENT, "the count of mutexes is negative or too large: %zd",
                     static_cast<ssize_t>(count));
            }
            return MemoryRequest{nullptr, count * sizeof(Mutexes::Word), true};
        });
        *mutexes = reinterpret_cast<ofishim_mutexes *>(&window);
    });
}

ofishim_status ofishim_mutexes_free(ofishim_mutexes *mutexes) noexcept
{
    if (mutexes == nullptr) return OFISHIM_OK;
    return on_mutexes(__func__, mutexes, [](Window &window) { window.free(); });
}

ofishim_status ofishim_mutex_lock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return on_mutexes(__func__, mutexes,
                      [&](Window &window) { Mutexes(window).lock(rank, index); });
}

ofishim_status ofishim_mutex_try_lock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return on_mutexes(__func__, mutexes, [&](Window &window) {
        return Mutexes(window).try_lock(rank, index) ? OFISHIM_OK : OFISHIM_AGAIN;
    });
}

ofishim_status ofishim_mutex_unlock(ofishim_mutexes *mutexes, int rank, size_t index) noexcept
{
    return on_mutexes(__func__, mutexes,
                      [&](Window &window) { Mutexes(window).unlock(rank, index); });
}
