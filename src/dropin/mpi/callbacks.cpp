#include "dropin/mpi/callbacks.hpp"

#include "base/mutex.hpp"
#include "dropin/mpi/failure.hpp"

#include <map>

namespace ofishim::mpi {
namespace {

// An entry stays until the MPI gives out its handle again.
template <class Handle, class Callback> class Registry {
public:
    // Never destroyed, since exit handlers may use MPI.
    static Registry &get()
    {
        static auto &registry = *new Registry;
        return registry;
    }

    int record(const char *call, Handle handle, Callback callback) noexcept
    {
        try {
            const Lock lock(mutex_);
            entries_[handle].callback = callback;
            return MPI_SUCCESS;
        } catch (...) {
            return raise_on_communicator(call, MPI_COMM_WORLD);
        }
    }
    std::optional<Callback> find(Handle handle)
    {
        const Lock lock(mutex_);
        const auto found = entries_.find(handle);
        return found != entries_.end() ? found->second.callback : std::nullopt;
    }
    void retain(Handle handle)
    {
        const Lock lock(mutex_);
        ++entries_[handle].references;
    }
    // The MPI sees only the calls that are left once our references are gone.
    int release(Handle *place, Handle none, int (*theirs)(Handle *)) noexcept
    {
        if (place == nullptr || !drop(*place)) return theirs(place);
        *place = none;
        return MPI_SUCCESS;
    }

private:
    struct Entry {
        std::optional<Callback> callback;
        size_t references = 0;
    };

    bool drop(Handle handle) noexcept
    {
        const Lock lock(mutex_);
        const auto found = entries_.find(handle);
        if (found == entries_.end() || found->second.references == 0) return false;
        --found->second.references;
        return true;
    }

    Mutex mutex_;
    std::map<Handle, Entry> entries_ GUARDED_BY(mutex_);
};

using Keys = Registry<int, Deleter>;
using Handlers = Registry<MPI_Errhandler, MPI_Win_errhandler_function *>;

} // namespace

std::optional<Deleter> deleter_of(int key)
{
    return Keys::get().find(key);
}

std::optional<MPI_Win_errhandler_function *> function_of(MPI_Errhandler handler)
{
    return Handlers::get().find(handler);
}

void retain_key(int key)
{
    Keys::get().retain(key);
}

void retain_handler(MPI_Errhandler handler)
{
    Handlers::get().retain(handler);
}

int Win_create_keyval(MPI_Win_copy_attr_function *copier, MPI_Win_delete_attr_function *deleter,
                      int *key, void *state)
{
    const int result = original.Win_create_keyval(copier, deleter, key, state);
    return result != MPI_SUCCESS ? result : Keys::get().record(__func__, *key, {deleter, state});
}

int Win_free_keyval(int *key)
{
    return Keys::get().release(key, MPI_KEYVAL_INVALID, original.Win_free_keyval);
}

int Win_create_errhandler(MPI_Win_errhandler_function *function, MPI_Errhandler *handler)
{
    const int result = original.Win_create_errhandler(function, handler);
    return result != MPI_SUCCESS ? result : Handlers::get().record(__func__, *handler, function);
}

int Errhandler_free(MPI_Errhandler *handler)
{
    return Handlers::get().release(handler, MPI_ERRHANDLER_NULL, original.Errhandler_free);
}

} // namespace ofishim::mpi
