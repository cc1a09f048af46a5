// Each misuse gives MPI's error class through the window's handler, and changes nothing.
#include "job.h"

static int handled;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the type.
static void note_error(MPI_Win *handle, int *code, ...)
{
    (void)handle;
    handled = *code;
}

#define assert_class(call, expected)                                                               \
    do {                                                                                           \
        handled = MPI_SUCCESS;                                                                     \
        assert_int_equal(call, expected);                                                          \
        assert_int_equal(handled, expected);                                                       \
    } while (0)

// One of Open MPI's components lets each of these pass.
static void check_what_only_mpich_reports(MPI_Win handle)
{
    double pair[2] = {1, 1};
    assert_class(MPI_Put(pair, 1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_flush(next, handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_complete(handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_attach(handle, pair, 8), MPI_ERR_RMA_FLAVOR);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, handle);
    assert_class(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_fence(0, handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_free(&handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Compare_and_swap(pair, pair, &pair[1], MPI_DOUBLE, next, 0, handle),
                 MPI_ERR_TYPE);
    MPI_Win_unlock(next, handle);
}

static void check_calls_out_of_turn(MPI_Win handle)
{
    assert_class(MPI_Win_unlock(next, handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_unlock_all(handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_wait(handle), MPI_ERR_RMA_SYNC);
    assert_class(MPI_Win_lock(77, next, 0, handle), MPI_ERR_LOCKTYPE);
    assert_class(MPI_Win_lock_all(MPI_MODE_NOPUT, handle), MPI_ERR_ASSERT);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, handle);
    assert_class(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, handle), MPI_ERR_RMA_SYNC);
    MPI_Win_unlock(next, handle);
}

static void check_bad_arguments(MPI_Win handle)
{
    double pair[2] = {1, 1};
    MPI_Win_lock_all(0, handle);
    assert_class(MPI_Put(pair, 1, MPI_DOUBLE, size, 0, 1, MPI_DOUBLE, handle), MPI_ERR_RANK);
    assert_class(MPI_Put(pair, -1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, handle), MPI_ERR_COUNT);
    assert_class(MPI_Put(pair, 1, MPI_DOUBLE, next, -8, 1, MPI_DOUBLE, handle), MPI_ERR_DISP);
    assert_class(MPI_Put(pair, 1, MPI_DOUBLE, next, 1, 1, MPI_DOUBLE, handle), MPI_ERR_RMA_RANGE);
    if (!is_open_mpi()) // That one cuts the put to the target's count, which fits.
        assert_class(MPI_Put(pair, 2, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, handle),
                     MPI_ERR_RMA_RANGE);
    assert_class(MPI_Put(NULL, 1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, handle), MPI_ERR_BUFFER);
    assert_class(MPI_Get(pair, 1, MPI_DATATYPE_NULL, next, 0, 1, MPI_DOUBLE, handle), MPI_ERR_TYPE);
    assert_class(MPI_Accumulate(pair, 1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, MPI_BAND, handle),
                 MPI_ERR_OP);
    assert_class(MPI_Accumulate(pair, 1, MPI_DOUBLE, next, 0, 1, MPI_LONG, MPI_SUM, handle),
                 MPI_ERR_TYPE);
    assert_class(MPI_Put(pair, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, 1, MPI_DOUBLE, handle),
                 MPI_SUCCESS);
    MPI_Win_unlock_all(handle);
}

// A put that its target refuses fails the fence of its own window, and of no other.
static void check_other_window_is_spared(const struct window *dynamic)
{
    struct window other = open_window(MPI_WIN_FLAVOR_DYNAMIC, 8);
    MPI_Win_fence(0, other.handle);
    MPI_Win_fence(0, dynamic->handle);
    MPI_Put(&rank, 1, MPI_INT, next, other.next_start, 1, MPI_INT, other.handle);
    MPI_Put(&rank, 1, MPI_INT, next, dynamic->next_start + 8, 1, MPI_INT, dynamic->handle);
    assert_int_equal(MPI_Win_fence(0, other.handle), MPI_SUCCESS);
    assert_class(MPI_Win_fence(0, dynamic->handle), MPI_ERR_RMA_RANGE);
    assert_int_equal(*(int *)other.base, previous);
    close_window(&other);
}

void check_misuse(void)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Win_create_errhandler(note_error, &handler);
    struct window window = open_window(MPI_WIN_FLAVOR_CREATE, 8);
    MPI_Win_set_errhandler(window.handle, handler);
    check_calls_out_of_turn(window.handle);
    if (!is_open_mpi()) check_what_only_mpich_reports(window.handle);
    check_bad_arguments(window.handle);
    MPI_Barrier(MPI_COMM_WORLD);
    assert_int_equal(*(int64_t *)window.base, 0);
    close_window(&window);

    window = open_window(MPI_WIN_FLAVOR_DYNAMIC, 8);
    MPI_Win_set_errhandler(window.handle, handler);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window.handle);
    MPI_Put(&rank, 1, MPI_INT, next, window.next_start + 8, 1, MPI_INT, window.handle);
    assert_class(MPI_Win_unlock(next, window.handle), MPI_ERR_RMA_RANGE);
    check_other_window_is_spared(&window);
    close_window(&window);
    MPI_Errhandler_free(&handler);
}

void commit_fatal_misuse(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_CREATE, 8);
    MPI_Win_lock_all(0, window.handle);
    if (rank == 0) MPI_Put(&rank, 1, MPI_INT, next, 6, 1, MPI_INT, window.handle);
    MPI_Barrier(MPI_COMM_WORLD);
}
