// Makes and frees stand-ins, and serves the MPI functions that act on them.
#include "dropin/mpi/stand_in.hpp"

#include "dropin/mpi/duplication.hpp"
#include "dropin/mpi/family.hpp"
#include "dropin/mpi/own_handle.hpp"
#include "dropin/mpi/window_table.hpp"

namespace ofishim::mpi {
namespace {

// Runs `body` on the handle if it is our own, and otherwise calls `theirs` with the `arguments`.
template <class Body, class Function, class... Arguments>
int on_handle(const char *call, MPI_Win handle, Body &&body, Function theirs,
              Arguments... arguments) noexcept
{
    OwnHandle *own = OwnHandle::find(handle);
    if (own == nullptr) return theirs(arguments...);
    return serve(
        call, handle, [&](Window & /*window*/) { body(*own); }, theirs, arguments...);
}

// A window takes a communicator, and MPICH aborts if it has none left.
bool can_duplicate(MPI_Comm comm)
{
    MPI_Comm copy = MPI_COMM_NULL;
    return PMPI_Comm_dup(comm, &copy) == MPI_SUCCESS && PMPI_Comm_free(&copy) == MPI_SUCCESS;
}

} // namespace

// Threads may not make collective calls on one communicator at once, and so not on MPI_COMM_SELF.
MPI_Win make_stand_in(MPI_Info info)
{
    if (may_be_duplicating()) return OwnHandle::make(info).handle();
    static Mutex mutex;
    static MPI_Comm alone = MPI_COMM_NULL;
    const Lock lock(mutex);
    if (alone == MPI_COMM_NULL) {
        check_mpi(PMPI_Comm_create_group(MPI_COMM_SELF, Group(MPI_COMM_SELF).handle(), 0, &alone));
        PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
    }
    void *base = nullptr;
    MPI_Win handle = MPI_WIN_NULL;
    if ((is_open_mpi() || can_duplicate(alone)) &&
        original.Win_allocate(0, 1, info, alone, static_cast<void *>(&base), &handle) ==
            MPI_SUCCESS)
        return handle;
    return OwnHandle::make(info).handle();
}

int free_stand_in(MPI_Win *place)
{
    const auto body = [&](OwnHandle &own) {
        own.free();
        *place = MPI_WIN_NULL;
    };
    return on_handle("Win_free", *place, body, original.Win_free, place);
}

int Win_get_attr(MPI_Win handle, int key, void *value, int *found)
{
    const auto body = [&](const OwnHandle &own) {
        *required(found, "flag") =
            own.find_attribute(key, static_cast<void **>(required(value, "attribute_val"))) ? 1 : 0;
    };
    Window *window = windows.find(handle);
    if (window == nullptr || value == nullptr || found == nullptr ||
        !window->find_attribute(key, static_cast<void **>(value)))
        return on_handle(__func__, handle, body, original.Win_get_attr, handle, key, value, found);
    *found = 1;
    return MPI_SUCCESS;
}

void fortran_attribute(FortranGetter *theirs, const int *window, const int *key, MPI_Aint *value,
                       int *found, int *error)
{
#if defined OPEN_MPI
    MPI_Win handle = Win_f2c(*window);
    const int c_key = *key;
#elif defined MPICH_VERSION
    MPI_Win handle = MPI_Win_f2c(*window);
    const int c_key = *key - 1;
#else
    MPI_Win handle = Win_fromint(*window);
    const int c_key = *key;
#endif
    Window *ours = windows.find(handle);
    void *place = nullptr;
    const bool is_predefined = ours != nullptr && ours->find_attribute(c_key, &place);
    if (is_predefined && OwnHandle::find(handle) != nullptr) {
        *found = 1;
        if (error != nullptr) *error = MPI_SUCCESS;
    } else {
        theirs(window, key, value, found, error);
    }
    if (!is_predefined) return;
    *value = c_key == MPI_WIN_BASE   ? reinterpret_cast<MPI_Aint>(place)
             : c_key == MPI_WIN_SIZE ? *static_cast<MPI_Aint *>(place)
                                     : *static_cast<int *>(place);
}

int Win_set_attr(MPI_Win handle, int key, void *value)
{
    const auto body = [&](OwnHandle &own) { own.set_attribute(key, value); };
    return on_handle(__func__, handle, body, original.Win_set_attr, handle, key, value);
}

int Win_delete_attr(MPI_Win handle, int key)
{
    const auto body = [&](OwnHandle &own) { own.delete_attribute(key); };
    return on_handle(__func__, handle, body, original.Win_delete_attr, handle, key);
}

int Win_set_name(MPI_Win handle, const char *name)
{
    const auto body = [&](OwnHandle &own) { own.set_name(required(name, "win_name")); };
    return on_handle(__func__, handle, body, original.Win_set_name, handle, name);
}

int Win_get_name(MPI_Win handle, char *name, int *length)
{
    const auto body = [&](const OwnHandle &own) {
        *required(length, "resultlen") = own.copy_name(required(name, "win_name"));
    };
    return on_handle(__func__, handle, body, original.Win_get_name, handle, name, length);
}

int Win_set_info(MPI_Win handle, MPI_Info info)
{
    const auto body = [&](OwnHandle &own) { own.add_hints(info); };
    return on_handle(__func__, handle, body, original.Win_set_info, handle, info);
}

int Win_get_info(MPI_Win handle, MPI_Info *info)
{
    const auto body = [&](const OwnHandle &own) { own.copy_hints(required(info, "info_used")); };
    return on_handle(__func__, handle, body, original.Win_get_info, handle, info);
}

int Win_set_errhandler(MPI_Win handle, MPI_Errhandler handler)
{
    const auto body = [&](OwnHandle &own) { own.set_handler(handler); };
    return on_handle(__func__, handle, body, original.Win_set_errhandler, handle, handler);
}

int Win_get_errhandler(MPI_Win handle, MPI_Errhandler *handler)
{
    const auto body = [&](const OwnHandle &own) {
        *required(handler, "errhandler") = own.share_handler();
    };
    return on_handle(__func__, handle, body, original.Win_get_errhandler, handle, handler);
}

int Win_call_errhandler(MPI_Win handle, int code)
{
    const auto body = [&](OwnHandle &own) { own.call_handler(code); };
    return on_handle(__func__, handle, body, original.Win_call_errhandler, handle, code);
}

#define HANDLE_CONVERSIONS(to_integer, from_integer)                                               \
    int to_integer(MPI_Win handle)                                                                 \
    {                                                                                              \
        const OwnHandle *own = OwnHandle::find(handle);                                            \
        return own != nullptr ? own->number() : original.to_integer(handle);                       \
    }                                                                                              \
    MPI_Win from_integer(int number)                                                               \
    {                                                                                              \
        OwnHandle *own = OwnHandle::with_number(number);                                           \
        return own != nullptr ? own->handle() : original.from_integer(number);                     \
    }

#if defined OPEN_MPI
HANDLE_CONVERSIONS(Win_c2f, Win_f2c)
#elif !defined MPICH_VERSION
HANDLE_CONVERSIONS(Win_toint, Win_fromint)
#endif

} // namespace ofishim::mpi
