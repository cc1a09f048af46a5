// Each way to synchronise, on each kind of window.
#include "job.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static void check_active_target(const struct window *window)
{
    MPI_Group origins = group_of(previous);
    MPI_Group targets = group_of(next);
    for (long round = 1; round <= 4; round++) {
        MPI_Win_post(origins, 0, window->handle);
        MPI_Win_start(targets, 0, window->handle);
        MPI_Put(&round, 1, MPI_LONG, next, window->next_start, 1, MPI_LONG, window->handle);
        MPI_Win_complete(window->handle);
        for (int done = 0; round % 2 == 0 && !done;) MPI_Win_test(window->handle, &done);
        if (round % 2 != 0) MPI_Win_wait(window->handle);
        assert_int_equal(*(long *)window->base, round);
    }
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
}

static void check_request_forms(const struct window *window)
{
    const long operands[] = {40, 2};
    long found[2] = {0};
    MPI_Request requests[4];
    const MPI_Aint place = window->next_start + 8;
    MPI_Win_lock_all(0, window->handle);
    MPI_Rput(&operands[0], 1, MPI_LONG, next, place, 1, MPI_LONG, window->handle, &requests[0]);
    MPI_Win_flush(next, window->handle);
    MPI_Rget(&found[0], 1, MPI_LONG, next, place, 1, MPI_LONG, window->handle, &requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Raccumulate(&operands[1], 1, MPI_LONG, next, place, 1, MPI_LONG, MPI_SUM, window->handle,
                    &requests[2]);
    MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, &found[1], 1, MPI_LONG, next, place, 1,
                        MPI_LONG, MPI_NO_OP, window->handle, &requests[3]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
    assert_true(found[0] == 40 && found[1] == 42);
    MPI_Win_unlock_all(window->handle);
}

// Rank 1 makes no MPI call until its word has changed.
static void check_busy_target(const struct window *window)
{
    const long one = 1;
    while (rank == 1 && ((volatile long *)window->base)[2] == 0) sched_yield();
    if (rank != 0) return;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->handle);
    MPI_Put(&one, 1, MPI_LONG, 1, window->next_start + 16, 1, MPI_LONG, window->handle);
    MPI_Win_unlock(1, window->handle);
}

static void check_exclusion(void)
{
    enum { ROUNDS = 30 };
    struct window window = open_window(MPI_WIN_FLAVOR_ALLOCATE, 8);
    for (int round = 0; round < ROUNDS; round++) {
        long count = 0;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle);
        MPI_Get(&count, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window.handle);
        MPI_Win_flush_local(0, window.handle);
        count++;
        MPI_Put(&count, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window.handle);
        MPI_Win_unlock(0, window.handle);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) assert_int_equal(*(long *)window.base, ROUNDS * size);
    close_window(&window);
}

// A window gets the signals of one that was freed, which must not open its epochs early. Open MPI
// lets a program free a window whose post nobody has answered, and any MPI lets an origin alone
// assert that it need not wait for the post.
static void check_signals_are_not_inherited(bool skips_post)
{
    struct window window = open_window(MPI_WIN_FLAVOR_ALLOCATE, 8);
    MPI_Group origins = group_of(previous);
    MPI_Group targets = group_of(next);
    check_active_target(&window);
    if (skips_post) {
        MPI_Win_post(origins, 0, window.handle);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(targets, MPI_MODE_NOCHECK, window.handle);
        MPI_Win_complete(window.handle);
        MPI_Win_wait(window.handle);
    } else if (rank == 1 && is_open_mpi()) {
        MPI_Win_post(origins, 0, window.handle);
    }
    close_window(&window);

    const long value = 7;
    window = open_window(MPI_WIN_FLAVOR_ALLOCATE, 8);
    if (rank == 1) usleep(20000);
    *(volatile long *)window.base = -1;
    MPI_Win_post(origins, 0, window.handle);
    MPI_Win_start(targets, 0, window.handle);
    if (rank == 0) usleep(1000);
    MPI_Put(&value, 1, MPI_LONG, next, 0, 1, MPI_LONG, window.handle);
    MPI_Win_complete(window.handle);
    MPI_Win_wait(window.handle);
    assert_int_equal(*(long *)window.base, value);
    close_window(&window);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
}

// Only the release keeps the next holder's get behind a put that is long enough to be under way.
static void check_release_follows_transfers(void)
{
    enum { ROUNDS = 6, WORDS = 1 << 17 };
    static long words[WORDS];
    struct window window = open_window(MPI_WIN_FLAVOR_CREATE, sizeof words);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle);
        MPI_Get(words, WORDS, MPI_LONG, 0, 0, WORDS, MPI_LONG, window.handle);
        MPI_Win_flush_local(0, window.handle);
        for (int index = 0; index < WORDS; index++) words[index]++;
        MPI_Put(words, WORDS, MPI_LONG, 0, 0, WORDS, MPI_LONG, window.handle);
        MPI_Win_unlock(0, window.handle);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int index = 0; rank == 0 && index < WORDS; index++)
        assert_int_equal(((long *)window.base)[index], ROUNDS * size);
    close_window(&window);
}

void check_epochs(void)
{
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC};
    for (size_t i = 0; i < COUNT_OF(flavors); i++) {
        struct window window = open_window(flavors[i], 24);
        check_active_target(&window);
        check_request_forms(&window);
        check_busy_target(&window);
        close_window(&window);
    }
    check_exclusion();
    check_release_follows_transfers();
    check_signals_are_not_inherited(false);
    check_signals_are_not_inherited(true);
}

static void put_and_get(int flavor, size_t bytes)
{
    struct window window = open_window(flavor, bytes);
    const int value = 1 + rank;
    int found = 0;
    MPI_Win_fence(0, window.handle);
    MPI_Put(&value, 1, MPI_INT, next, window.next_start, 1, MPI_INT, window.handle);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.handle);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window.handle);
    MPI_Get(&found, 1, MPI_INT, next, window.next_start, 1, MPI_INT, window.handle);
    MPI_Win_unlock(next, window.handle);
    assert_true(*(int *)window.base == 1 + previous && found == value);
    assert_int_equal(getpgrp(), getpgid(0));
    close_window(&window);
}

// The calls that tool/profiler.c counts.
void make_counted_calls(void)
{
    put_and_get(MPI_WIN_FLAVOR_CREATE, sizeof(int));
}

void use_allocated_window(void)
{
    put_and_get(MPI_WIN_FLAVOR_ALLOCATE, sizeof(int));
}

// MPICH 4.0's own allocated windows misplace data at the size of an int, but not at this one.
void use_padded_window(void)
{
    put_and_get(MPI_WIN_FLAVOR_ALLOCATE, 16);
}

void use_dynamic_window(void)
{
    put_and_get(MPI_WIN_FLAVOR_DYNAMIC, sizeof(int));
}

static int put_outside_attachment(const struct window *window)
{
    static const long word = 1;
    MPI_Group origins = group_of(previous);
    MPI_Group targets = group_of(next);
    MPI_Win_post(origins, 0, window->handle);
    MPI_Win_start(targets, 0, window->handle);
    const int put = rank == 0 ? MPI_Put(&word, 1, MPI_LONG, next, window->next_start - 8, 1,
                                        MPI_LONG, window->handle)
                              : MPI_SUCCESS;
    const int completed = MPI_Win_complete(window->handle);
    MPI_Win_wait(window->handle);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
    return put != MPI_SUCCESS ? put : completed;
}

// The epoch's own calls return the error. If it is fatal, a later call may end the job instead.
void complete_outside_attachment(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_DYNAMIC, 64);
    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    assert_int_equal(put_outside_attachment(&window) != MPI_SUCCESS, rank == 0);
    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_ARE_FATAL);
    put_outside_attachment(&window);
    close_window(&window);
}

enum { THREADS = 3, ADDITIONS = 200 };

struct worker {
    MPI_Win common;
    MPI_Comm comm;
};

static void *work(void *user)
{
    const struct worker *worker = user;
    const long one = 1;
    for (int round = 0; round < 4; round++) {
        MPI_Win own = MPI_WIN_NULL;
        long *word = NULL;
        MPI_Win_allocate(8, 8, MPI_INFO_NULL, worker->comm, (void *)&word, &own);
        MPI_Win_fence(0, own);
        MPI_Put(&one, 1, MPI_LONG, next, 0, 1, MPI_LONG, own);
        MPI_Win_fence(0, own);
        assert_int_equal(*word, 1);
        MPI_Win_free(&own);
    }
    for (int round = 0; round < ADDITIONS; round++) {
        long before = 0;
        MPI_Fetch_and_op(&one, &before, MPI_LONG, 0, 0, MPI_SUM, worker->common);
        MPI_Win_flush(0, worker->common);
    }
    return NULL;
}

void check_threads(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_CREATE, 8);
    struct worker workers[THREADS];
    pthread_t threads[THREADS];
    MPI_Win_lock_all(0, window.handle);
    for (int i = 0; i < THREADS; i++) {
        workers[i].common = window.handle;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
    }
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, &workers[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(window.handle);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) assert_int_equal(*(long *)window.base, THREADS * ADDITIONS * size);
    close_window(&window);
}
