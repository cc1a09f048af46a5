// The program's own messages move while a rank waits in a call on a window.
#include "job.h"

enum wait { LOCK, LOCK_ALL, FENCE, START, WAIT, FREE, WAITS };

// Rank 1 waits for rank 0, which comes only once its long message has been received.
static void check_wait(enum wait wait, char *message, int length)
{
    struct window window = open_window(MPI_WIN_FLAVOR_ALLOCATE, 8);
    MPI_Win handle = window.handle;
    MPI_Request receive = MPI_REQUEST_NULL;
    if (rank == 0 && wait <= LOCK_ALL) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, handle);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) MPI_Ssend(message, length, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Irecv(message, length, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &receive);

    if (rank == 1 && wait == LOCK) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, handle);
    if (rank == 1 && wait == LOCK_ALL) {
        MPI_Win_lock_all(0, handle);
        MPI_Win_unlock_all(handle);
    } else if (rank <= 1 && wait <= LOCK_ALL) {
        MPI_Win_unlock(0, handle);
    } else if (wait == FENCE) {
        MPI_Win_fence(0, handle);
    } else if (rank <= 1 && (wait == START || wait == WAIT)) {
        MPI_Group other = group_of(1 - rank);
        const bool starts = (rank == 1) == (wait == START);
        (starts ? MPI_Win_start : MPI_Win_post)(other, 0, handle);
        (starts ? MPI_Win_complete : MPI_Win_wait)(handle);
        MPI_Group_free(&other);
    }
    close_window(&window);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
}

// A probe that matched one of the unreceived messages would not move the long one.
void check_progress(void)
{
    enum { LONG = 1 << 20 };
    const int tags[] = {1, 32766, 32767};
    char *message = calloc(LONG, 1);
    for (size_t i = 0; rank == 0 && i < COUNT_OF(tags); i++)
        MPI_Send(NULL, 0, MPI_CHAR, 1, tags[i], MPI_COMM_WORLD);
    for (enum wait wait = LOCK; wait < WAITS; wait++) check_wait(wait, message, LONG);
    for (size_t i = 0; rank == 1 && i < COUNT_OF(tags); i++)
        MPI_Recv(NULL, 0, MPI_CHAR, 0, tags[i], MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(message);
}
