// Calls that the standard forbids and the program's own MPI lets pass. The handler is the fatal
// one.
#include "job.h"

#include <unistd.h>

static void put(MPI_Win handle, long value)
{
    static long values[32];
    values[value] = value;
    MPI_Put(&values[value], 1, MPI_LONG, next, 0, 1, MPI_LONG, handle);
}

static void expect(const struct window *window, long first, long second)
{
    const long *words = window->base;
    MPI_Barrier(MPI_COMM_WORLD);
    assert_int_equal(words[0], first);
    assert_int_equal(words[1], second);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check_requests_in_active_epochs(const struct window *window)
{
    MPI_Request request = MPI_REQUEST_NULL;
    long value = 1;
    MPI_Group origin = group_of(previous);
    MPI_Group target = group_of(next);
    MPI_Win_post(origin, 0, window->handle);
    MPI_Win_start(target, 0, window->handle);
    MPI_Rput(&value, 1, MPI_LONG, next, 0, 1, MPI_LONG, window->handle, &request);
    wait_for(&request);
    MPI_Win_complete(window->handle);
    MPI_Win_wait(window->handle);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);

    value = 0;
    MPI_Win_fence(0, window->handle);
    MPI_Rget(&value, 1, MPI_LONG, next, 0, 1, MPI_LONG, window->handle, &request);
    wait_for(&request);
    assert_int_equal(value, 1);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->handle);
}

static void check_wrong_rank_is_locked(const struct window *window)
{
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window->handle);
    put(window->handle, 2);
    expect(window, 2, 0);
    MPI_Win_flush(next, window->handle);
    MPI_Win_unlock(rank, window->handle);
}

static void check_sides_that_differ(const struct window *window)
{
    MPI_Win handle = window->handle;
    const long pair[2] = {3, 4};
    long got[2] = {0, 0};
    MPI_Win_lock_all(0, handle);
    MPI_Put(pair, 2, MPI_LONG, next, 0, 1, MPI_LONG, handle);
    MPI_Win_flush(next, handle);
    MPI_Get(got, 1, MPI_LONG, next, 0, 2, MPI_LONG, handle);
    MPI_Win_flush(next, handle);
    assert_true(got[0] == 3 && got[1] == 0);
    MPI_Accumulate(pair, 2, MPI_LONG, next, 0, 1, MPI_LONG, MPI_SUM, handle);
    MPI_Accumulate(pair, 1, MPI_LONG, next, 0, 1, MPI_UNSIGNED_LONG, MPI_SUM, handle);
    MPI_Get_accumulate(pair, sizeof(long), MPI_BYTE, got, sizeof(long), MPI_BYTE, next,
                       sizeof(long), 1, MPI_LONG, MPI_REPLACE, handle);
    MPI_Put(pair, 0, MPI_LONG, next, 1000, 0, MPI_LONG, handle);
    MPI_Win_unlock_all(handle);
    assert_int_equal(got[0], is_open_mpi() ? 0 : 4); // Only MPICH writes past the target's count.
    expect(window, 9, 3);
}

// An exclusive lock on each rank shows that no other was left behind.
static void expect_no_locks(MPI_Win handle)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, handle);
    MPI_Win_unlock(next, handle);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check_missing_and_nested_epochs(const struct window *window)
{
    MPI_Win handle = window->handle;
    put(handle, 10);
    expect(window, 10, 3);
    MPI_Win_flush_all(handle);
    MPI_Win_complete(handle);
    MPI_Win_attach(handle, window->base, 8);

    MPI_Win_fence(0, handle);
    put(handle, 11);
    MPI_Win_flush(next, handle);
    expect(window, 11, 3);
    put(handle, 12);
    MPI_Win_lock_all(0, handle);
    expect(window, 12, 3);
    put(handle, 13);
    MPI_Win_fence(0, handle);
    expect(window, 13, 3);
    put(handle, 14);
    MPI_Win_unlock(next, handle);
    expect(window, 14, 3);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, handle);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, handle);
    MPI_Win_unlock(next, handle);
    MPI_Win_unlock_all(handle);
    expect_no_locks(handle);

    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, handle);
    MPI_Win_lock_all(0, handle);
    const double old = 0;
    const double new = 1.5;
    double found = -1;
    MPI_Compare_and_swap(&new, &old, &found, MPI_DOUBLE, next, 16, handle);
    MPI_Win_unlock_all(handle);
    MPI_Win_unlock(rank, handle);
    expect_no_locks(handle);
    assert_true(found == 0 && ((double *)window->base)[2] == 1.5);
}

// Rank 0's lock-all still covers rank 1 after it has ended its own lock there.
static void check_lock_all_outlasts_a_lock(const struct window *window)
{
    long before = 0;
    long after = 0;
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window->handle);
        MPI_Win_lock_all(0, window->handle);
        MPI_Get(&before, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window->handle);
        MPI_Win_unlock(1, window->handle);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        usleep(20000);
        MPI_Get(&after, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window->handle);
        MPI_Win_unlock_all(window->handle);
        assert_int_equal(after, before);
    } else if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->handle);
        ++*(long *)window->base;
        MPI_Win_unlock(1, window->handle);
    }
    expect_no_locks(window->handle);
}

// Each rank waits for the lock that the one before it takes into MPI_Win_free.
static void check_free_in_an_epoch(void)
{
    long word = 0;
    MPI_Win handle = MPI_WIN_NULL;
    MPI_Group origin = group_of(previous);
    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &handle);
    MPI_Win_post(origin, MPI_MODE_NOCHECK, handle);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, handle);
    const long one = 1;
    MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, handle);
    MPI_Win_free(&handle);
    MPI_Group_free(&origin);
    assert_int_equal(word, rank == 0 ? size : 0);
}

// PETSc detaches before the fence that tells it that the others have finished.
static void check_detach_before_the_fence(void)
{
    static long word;
    const long one = 1;
    struct window window = expose(MPI_WIN_FLAVOR_DYNAMIC, &word, sizeof word);
    MPI_Win_detach(window.handle, &word);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window.handle);
    MPI_Accumulate(&one, 1, MPI_LONG, next, window.next_start, 1, MPI_LONG, MPI_SUM, window.handle);
    MPI_Win_unlock(next, window.handle);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.handle);
    assert_int_equal(word, 1);
    MPI_Win_free(&window.handle);
}

void check_slips(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_CREATE, 24);
    check_requests_in_active_epochs(&window);
    check_wrong_rank_is_locked(&window);
    check_sides_that_differ(&window);
    if (is_open_mpi()) {
        check_missing_and_nested_epochs(&window);
        check_lock_all_outlasts_a_lock(&window);
        check_free_in_an_epoch();
    }
    close_window(&window);

    window = open_window(MPI_WIN_FLAVOR_DYNAMIC, 8);
    MPI_Win_detach(window.handle, &window);
    close_window(&window);
    check_detach_before_the_fence();
}
