// The MPI functions that open, flush and close epochs.
#include "dropin/mpi/window_table.hpp"

#include <ofishim/sync.h>

namespace ofishim::mpi {
namespace {

// False for MPI_PROC_NULL, with which a call does nothing.
bool is_real_rank(const Window &window, int rank)
{
    if (rank == MPI_PROC_NULL) return false;
    window.require_rank(rank);
    return true;
}

} // namespace

int Win_fence(int assertions, MPI_Win handle)
{
    const auto body = [&](Window &window) { window.fence(assertions); };
    return serve(__func__, handle, body, original.Win_fence, assertions, handle);
}

int Win_post(MPI_Group origins, int assertions, MPI_Win handle)
{
    const auto body = [&](Window &window) { window.epochs().post(origins, assertions); };
    return serve(__func__, handle, body, original.Win_post, origins, assertions, handle);
}

int Win_start(MPI_Group targets, int assertions, MPI_Win handle)
{
    const auto body = [&](Window &window) { window.epochs().start(targets, assertions); };
    return serve(__func__, handle, body, original.Win_start, targets, assertions, handle);
}

int Win_complete(MPI_Win handle)
{
    const auto body = [&](Window &window) {
        Epochs &epochs = window.epochs();
        epochs.complete(epochs.may_refuse() &&
                        handler_of(Win_get_errhandler, handle) == Handler::ends_job);
    };
    return serve(__func__, handle, body, original.Win_complete, handle);
}

int Win_wait(MPI_Win handle)
{
    const auto body = [&](Window &window) { window.epochs().finish_exposure(true); };
    return serve(__func__, handle, body, original.Win_wait, handle);
}

int Win_test(MPI_Win handle, int *flag)
{
    const auto body = [&](Window &window) {
        required(flag, "flag");
        *flag = window.epochs().finish_exposure(false) ? 1 : 0;
    };
    return serve(__func__, handle, body, original.Win_test, handle, flag);
}

int Win_lock(int kind, int rank, int assertions, MPI_Win handle)
{
    const auto body = [&](Window &window) {
        if (is_real_rank(window, rank)) window.epochs().lock(kind, rank, assertions);
    };
    return serve(__func__, handle, body, original.Win_lock, kind, rank, assertions, handle);
}

int Win_unlock(int rank, MPI_Win handle)
{
    const auto body = [&](Window &window) {
        if (is_real_rank(window, rank)) window.epochs().unlock(rank);
    };
    return serve(__func__, handle, body, original.Win_unlock, rank, handle);
}

int Win_lock_all(int assertions, MPI_Win handle)
{
    const auto body = [&](Window &window) { window.epochs().lock_all(assertions); };
    return serve(__func__, handle, body, original.Win_lock_all, assertions, handle);
}

int Win_unlock_all(MPI_Win handle)
{
    const auto body = [&](Window &window) { window.epochs().unlock_all(); };
    return serve(__func__, handle, body, original.Win_unlock_all, handle);
}

int Win_flush(int rank, MPI_Win handle)
{
    const auto body = [&](Window &window) {
        if (is_real_rank(window, rank)) window.epochs().flush(rank);
    };
    return serve(__func__, handle, body, original.Win_flush, rank, handle);
}

int Win_flush_all(MPI_Win handle)
{
    const auto body = [&](Window &window) { window.epochs().flush(OFISHIM_ALL_RANKS); };
    return serve(__func__, handle, body, original.Win_flush_all, handle);
}

int Win_flush_local(int rank, MPI_Win handle)
{
    const auto body = [&](Window &window) {
        if (is_real_rank(window, rank)) window.epochs().flush_local(rank);
    };
    return serve(__func__, handle, body, original.Win_flush_local, rank, handle);
}

int Win_flush_local_all(MPI_Win handle)
{
    const auto body = [&](Window &window) { window.epochs().flush_local(OFISHIM_ALL_RANKS); };
    return serve(__func__, handle, body, original.Win_flush_local_all, handle);
}

int Win_sync(MPI_Win handle)
{
    const auto body = [](Window & /*window*/) {
        std::atomic_thread_fence(std::memory_order_seq_cst);
        let_mpi_progress_sometimes();
    };
    return serve(__func__, handle, body, original.Win_sync, handle);
}

} // namespace ofishim::mpi
