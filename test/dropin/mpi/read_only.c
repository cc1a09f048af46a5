// Windows over two pages, of which the last rank may not write to the second.
#include "job.h"

#include <sys/mman.h>
#include <unistd.h>

static MPI_Aint page;

static struct window open_partly_read_only(int flavor)
{
    page = sysconf(_SC_PAGESIZE);
    char *pages =
        mmap(NULL, 2 * (size_t)page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(pages + page, &rank, sizeof rank);
    if (rank == size - 1) mprotect(pages + page, (size_t)page, PROT_READ);
    return expose(flavor, pages, 2 * (size_t)page);
}

static void check_flavor(int flavor)
{
    struct window window = open_partly_read_only(flavor);
    MPI_Win handle = window.handle;
    const MPI_Aint second = window.next_start + page;
    const int one = 1;
    int values[2] = {-1, -1};
    MPI_Win_lock_all(0, handle);
    MPI_Get(&values[0], 1, MPI_INT, next, second, 1, MPI_INT, handle);
    MPI_Fetch_and_op(NULL, &values[1], MPI_INT, next, second, MPI_NO_OP, handle);
    MPI_Put(&one, 1, MPI_INT, next, second - 4, 1, MPI_INT, handle);
    MPI_Win_flush(next, handle);
    assert_true(values[0] == next && values[1] == next);

    MPI_Win_set_errhandler(handle, MPI_ERRORS_RETURN);
    for (int way = 0; next == size - 1 && way < 3; way++) {
        int result = MPI_SUCCESS;
        if (way == 0) result = MPI_Put(values, 2, MPI_INT, next, second - 4, 2, MPI_INT, handle);
        if (way == 1)
            result = MPI_Accumulate(&one, 1, MPI_INT, next, second, 1, MPI_INT, MPI_SUM, handle);
        if (way == 2)
            result = MPI_Compare_and_swap(&one, &next, values, MPI_INT, next, second, handle);
        assert_int_equal(result != MPI_SUCCESS ? result : MPI_Win_flush(next, handle),
                         MPI_ERR_RMA_RANGE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    mprotect(window.base, 2 * (size_t)page, PROT_READ | PROT_WRITE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Put(&one, 1, MPI_INT, next, second + 4, 1, MPI_INT, handle);
    MPI_Win_unlock_all(handle);
    MPI_Win_free(&handle);
    const int *words = (const int *)((char *)window.base + page);
    assert_true(words[-1] == 1 && words[0] == rank && words[1] == 1);
    munmap(window.base, 2 * (size_t)page);
}

void check_read_only(void)
{
    check_flavor(MPI_WIN_FLAVOR_CREATE);
    check_flavor(MPI_WIN_FLAVOR_DYNAMIC);
}

void write_to_read_only(void)
{
    const struct window window = open_partly_read_only(MPI_WIN_FLAVOR_CREATE);
    MPI_Win_fence(0, window.handle);
    MPI_Put(&rank, 1, MPI_INT, next, page, 1, MPI_INT, window.handle);
    MPI_Win_fence(0, window.handle);
}
