// Ranks that are late, and ranks that are lost. OFISHIM_TIMEOUT is 0.6 s.
#include "job.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int class_of(int code)
{
    int error_class = 0;
    MPI_Error_class(code, &error_class);
    return error_class;
}

static void end_job(const char *last_words)
{
    if (rank == 0) (void)dprintf(STDOUT_FILENO, "%s\n", last_words);
    usleep(100000); // A launcher may drop what it has not read.
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int try_window(MPI_Comm comm)
{
    static int word;
    MPI_Win handle = MPI_WIN_NULL;
    return class_of(MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, comm, &handle));
}

// The last rank was stopped while it held the lock on rank 0, which takes that lock and resumes it.
static void check_eviction(const struct window *window, int stopped)
{
    MPI_Win handle = window->handle;
    if (rank == 0) {
        assert_int_equal(class_of(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, handle)), MPI_ERR_OTHER);
        assert_int_equal(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, handle), MPI_SUCCESS);
        kill(stopped, SIGCONT);
    } else if (rank == size - 1) {
        const int put = MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, handle);
        assert_int_equal(class_of(put), MPI_ERR_OTHER);
        assert_int_equal(class_of(MPI_Win_unlock(0, handle)), MPI_ERR_OTHER);
        assert_int_equal(class_of(MPI_Win_unlock(0, handle)), MPI_ERR_RMA_SYNC); // It has ended.
    }
    MPI_Barrier(MPI_COMM_WORLD);
    assert_int_equal(*(int *)window->base, 0);
}

// It ends the job. The last rank is late twice, and then stopped. Only the one before it pings it.
void lose_a_rank(void)
{
    enum { FIRST, SECOND, NEW, COMMS };
    const bool last = rank == size - 1;
    MPI_Comm comms[COMMS];
    MPI_Comm survivors = MPI_COMM_NULL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_split(MPI_COMM_WORLD, last, 0, &survivors);
    for (int i = 0; i < COMMS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = FIRST; i <= SECOND; i++) {
        if (last) usleep(i == FIRST ? 1200000 : 800000);
        assert_int_equal(try_window(comms[i]), MPI_SUCCESS);
    }

    const struct window window = open_window(MPI_WIN_FLAVOR_ALLOCATE, sizeof(int));
    int stopped = getpid();
    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    if (last) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle);
    MPI_Bcast(&stopped, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    if (last) {
        (void)raise(SIGSTOP);
    } else {
        assert_int_equal(try_window(comms[NEW]), MPI_ERR_OTHER);
        assert_int_equal(try_window(comms[FIRST]), MPI_ERR_OTHER);
        MPI_Barrier(survivors);
    }
    check_eviction(&window, stopped);
    end_job("all got their errors");
}

// It ends the job. Windows on such memory are ours, which takes a vote each time.
void lose_a_voter(void)
{
    void *memory = NULL;
    MPI_Win handle = MPI_WIN_NULL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Alloc_mem(8, MPI_INFO_NULL, (void *)&memory);
    assert_int_equal(MPI_Win_create(memory, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &handle),
                     MPI_SUCCESS);
    if (rank != 0) (void)raise(SIGSTOP);
    assert_int_equal(class_of(MPI_Win_create(memory, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &handle)),
                     MPI_ERR_OTHER);
    end_job("the vote has failed");
}
