// The MPI functions that make, describe and free windows.
#include "dropin/launch.hpp"
#include "dropin/mpi/coarrays.hpp"
#include "dropin/mpi/deferral.hpp"
#include "dropin/mpi/hook.hpp"
#include "dropin/mpi/stand_in.hpp"
#include "dropin/mpi/window_table.hpp"

#include <cstdio>
#include <mutex>

namespace ofishim::mpi {
namespace {

// A call with faulty arguments goes to the MPI, whose own checks give the error.
bool is_faulty(const WindowRequest &request, MPI_Comm comm, const void *base_out,
               const MPI_Win *handle)
{
    int is_inter = 1;
    return request.size < 0 || request.unit <= 0 || base_out == nullptr || handle == nullptr ||
           comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS ||
           is_inter != 0;
}

void warn_once(MPI_Comm comm, const std::string &cause)
{
    static std::atomic<bool> warned = false;
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    if (rank == 0 && !warned.exchange(true))
        (void)std::fprintf(stderr, "ofishim: warning: a window is left to MPI: %s\n",
                           cause.c_str());
}

// `theirs` makes the same window in the MPI.
template <class Original>
int make_window(const char *call, const WindowRequest &request, MPI_Comm comm, void *base_out,
                MPI_Win *handle, Original &&theirs) noexcept
{
    if (is_faulty(request, comm, base_out, handle)) return theirs();
    try {
        int started = 0;
        PMPI_Initialized(&started);
        if (started == 0) throw Unservable{"the program uses MPI sessions without MPI_Init"};
        static std::once_flag described;
        std::call_once(described, [] {
            int world_size = 0;
            PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
            warn_if_job_was_split(world_size);
            predefined = new Predefined;
        });
        renew_hook();
        Agreement &agreement = Agreement::of(comm);
        if (is_faster_in_mpi(request, comm, agreement)) {
            if (const auto result = try_in_mpi(request.flavor, comm, agreement, theirs)) {
                if (has_closable_contexts()) close_unused_contexts(Group(comm), false);
                return *result;
            }
        }
        auto window = std::make_unique<Window>(request, agreement.team());
        *handle = make_stand_in(request.info);
        *static_cast<void **>(base_out) = window->base();
        windows.add(*handle, window.get());
        (void)window.release();
        return MPI_SUCCESS;
    } catch (const Unservable &refusal) {
        warn_once(comm, refusal.cause);
    } catch (...) {
        return raise_on_communicator(call, comm);
    }
    return theirs();
}

template <auto theirs, class Unit>
int create(void *base, MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm, MPI_Win *handle)
{
    void *unwanted = nullptr;
    return make_window("Win_create", {MPI_WIN_FLAVOR_CREATE, base, size, unit, info}, comm,
                       static_cast<void *>(&unwanted), handle,
                       [&] { return (original.*theirs)(base, size, unit, info, comm, handle); });
}

template <auto theirs, int flavor, class Unit>
int allocate(MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *handle)
{
    return make_window(flavor == MPI_WIN_FLAVOR_SHARED ? "Win_allocate_shared" : "Win_allocate",
                       {flavor, nullptr, size, unit, info}, comm, base, handle,
                       [&] { return (original.*theirs)(size, unit, info, comm, base, handle); });
}

template <auto theirs, class Unit>
int query(MPI_Win handle, int rank, MPI_Aint *size, Unit *unit, void *base)
{
    const auto body = [&](const Window &window) {
        const Window::Part part = window.shared_part(rank);
        *required(size, "size") = part.size;
        *required(unit, "disp_unit") = static_cast<Unit>(part.unit);
        *static_cast<void **>(required(base, "baseptr")) = part.base;
    };
    return serve("Win_shared_query", handle, body, original.*theirs, handle, rank, size, unit,
                 base);
}

} // namespace

// Each comes with an int for the unit, and in MPI 4 with an MPI_Aint too.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALLS_WITH_UNIT(suffix, Unit)                                                              \
    int Win_create##suffix(void *base, MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm,     \
                           MPI_Win *handle)                                                        \
    {                                                                                              \
        return create<&Originals::Win_create##suffix>(base, size, unit, info, comm, handle);       \
    }                                                                                              \
    int Win_allocate##suffix(MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm, void *base,   \
                             MPI_Win *handle)                                                      \
    {                                                                                              \
        return allocate<&Originals::Win_allocate##suffix, MPI_WIN_FLAVOR_ALLOCATE>(                \
            size, unit, info, comm, base, handle);                                                 \
    }                                                                                              \
    int Win_allocate_shared##suffix(MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm,        \
                                    void *base, MPI_Win *handle)                                   \
    {                                                                                              \
        return allocate<&Originals::Win_allocate_shared##suffix, MPI_WIN_FLAVOR_SHARED>(           \
            size, unit, info, comm, base, handle);                                                 \
    }                                                                                              \
    int Win_shared_query##suffix(MPI_Win handle, int rank, MPI_Aint *size, Unit *unit, void *base) \
    {                                                                                              \
        return query<&Originals::Win_shared_query##suffix>(handle, rank, size, unit, base);        \
    }
// NOLINTEND(bugprone-macro-parentheses)

CALLS_WITH_UNIT(, int)
#if MPI_VERSION >= 4
CALLS_WITH_UNIT(_c, MPI_Aint)
#endif

int Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *handle)
{
    look_for_opencoarrays();
    void *unwanted = nullptr;
    return make_window("Win_create_dynamic", {MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info}, comm,
                       static_cast<void *>(&unwanted), handle,
                       [&] { return original.Win_create_dynamic(info, comm, handle); });
}

int Win_attach(MPI_Win handle, void *base, MPI_Aint size)
{
    const auto body = [&](Window &window) { window.attach(base, size); };
    return serve(__func__, handle, body, original.Win_attach, handle, base, size);
}

int Win_detach(MPI_Win handle, const void *base)
{
    const auto body = [&](Window &window) { window.detach(base); };
    return serve(__func__, handle, body, original.Win_detach, handle, base);
}

// Freeing the handle runs the program's attribute callbacks, which may free or read the memory. So
// it comes after all ranks have finished with the window, and before the memory goes.
int Win_free(MPI_Win *place)
{
    MPI_Win handle = place == nullptr ? MPI_WIN_NULL : *place;
    Window *ours = nullptr;
    ofishim_status flushed = OFISHIM_OK;
    const auto body = [&](Window &window) {
        flushed = window.epochs().close_all();
        window.quiesce();
        ours = &window;
    };
    if (const int result = serve(__func__, handle, body, original.Win_free, place); ours == nullptr)
        return result;
    if (const int result = free_stand_in(place); result != MPI_SUCCESS) return result;
    windows.remove(handle, ours);
    try {
        std::unique_ptr<Window>(ours)->free();
        check(flushed);
        return MPI_SUCCESS;
    } catch (...) {
        return raise_on_communicator(__func__, MPI_COMM_WORLD);
    }
}

int Win_get_group(MPI_Win handle, MPI_Group *group)
{
    const auto body = [&](const Window &window) {
        check_mpi(PMPI_Group_union(window.team().group().handle(), MPI_GROUP_EMPTY,
                                   required(group, "group")));
    };
    return serve(__func__, handle, body, original.Win_get_group, handle, group);
}

// The MPI goes first, because the attribute callbacks that it runs may still use windows.
int Finalize()
{
    begin_ending_hook();
    if (const int result = original.Finalize(); result != MPI_SUCCESS) return result;
    end_hook();
    close_contexts();
    return MPI_SUCCESS;
}

} // namespace ofishim::mpi
