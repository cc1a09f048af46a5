// MPI_Alloc_mem, and windows on what it gives.
#include "job.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

// Whether the next rank's part of a window on the memory can be loaded from.
static bool is_mapped(MPI_Info info, size_t alignment)
{
    int *words = NULL;
    assert_int_equal(MPI_Alloc_mem(4 * sizeof *words, info, (void *)&words), MPI_SUCCESS);
    if (info != MPI_INFO_NULL) MPI_Info_free(&info);
    assert_int_equal((uintptr_t)words % alignment, 0);
    words[1] = rank;
    struct window window = expose(MPI_WIN_FLAVOR_CREATE, words + 1, 2 * sizeof *words);
    MPI_Win_fence(0, window.handle);
    MPI_Put(&rank, 1, MPI_INT, next, sizeof *words, 1, MPI_INT, window.handle);
    MPI_Win_fence(0, window.handle);
    assert_int_equal(words[2], previous);

    MPI_Aint bytes = 0;
    int unit = 0;
    const int *theirs = NULL;
    MPI_Win_shared_query(window.handle, next, &bytes, &unit, (void *)&theirs);
    assert_true(theirs == NULL || *theirs == next);
    MPI_Win_free(&window.handle);
    assert_int_equal(MPI_Free_mem(words), MPI_SUCCESS);
    return theirs != NULL;
}

// An MPI may have replaced the functions of libc that give a child its copy.
static void check_fork(void)
{
    int *word = NULL;
    MPI_Alloc_mem(sizeof *word, MPI_INFO_NULL, (void *)&word);
    *word = 1;
    const pid_t child = fork();
    if (child == 0) {
        usleep(10000);
        _exit((*word)++ == 1 ? 0 : 1);
    }
    *word = 5;
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 && *word == 5);
    MPI_Free_mem(word);
}

static void read_after_finalize(int status, void *text)
{
    if (status == 0 && rank == 0) puts(text);
}

void check_alloc_mem(void)
{
    char *text = NULL;
    MPI_Alloc_mem(32, MPI_INFO_NULL, (void *)&text);
    (void)snprintf(text, 32, "it outlives MPI");
    on_exit(read_after_finalize, text);

    assert_true(is_mapped(MPI_INFO_NULL, 16));
    assert_true(is_mapped(info_with("mpi_minimum_memory_alignment", "65536"), 65536));
    assert_false(is_mapped(info_with("mpi_memory_alloc_kinds", "system"), 1));

    check_fork();

    void *none = NULL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    assert_int_equal(MPI_Alloc_mem(0, MPI_INFO_NULL, (void *)&none), MPI_SUCCESS);
    assert_int_equal(MPI_Free_mem(none), MPI_SUCCESS);
    assert_int_not_equal(MPI_Alloc_mem(-1, MPI_INFO_NULL, (void *)&none), MPI_SUCCESS);
}
