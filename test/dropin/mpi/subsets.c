// Windows over many different sets of ranks, before there is any over all of them.
#include "job.h"

#include <dirent.h>

static int count_threads(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/task");
    assert_non_null(folder);
    while (readdir(folder) != NULL) count++;
    closedir(folder);
    return count;
}

// Each bit of `members` is a rank.
static MPI_Comm subset(int members)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, (members >> rank & 1) != 0 ? 0 : MPI_UNDEFINED, 0, &comm);
    return comm;
}

static struct window open_on(MPI_Comm comm)
{
    struct window window = {.flavor = MPI_WIN_FLAVOR_ALLOCATE};
    MPI_Win_allocate(sizeof(long), 1, MPI_INFO_NULL, comm, &window.base, &window.handle);
    return window;
}

static void count_members(const struct window *window, MPI_Comm comm)
{
    const long one = 1;
    int members = 0;
    MPI_Comm_size(comm, &members);
    const long zero = 0;
    int own = 0;
    MPI_Comm_rank(comm, &own);
    MPI_Win_fence(0, window->handle);
    MPI_Put(&zero, 1, MPI_LONG, (own + 1) % members, 0, 1, MPI_LONG, window->handle);
    MPI_Win_fence(0, window->handle);
    for (int member = 0; member < members; member++)
        MPI_Accumulate(&one, 1, MPI_LONG, member, 0, 1, MPI_LONG, MPI_SUM, window->handle);
    MPI_Win_fence(0, window->handle);
    assert_int_equal(*(long *)window->base, members);
}

static void use_once(MPI_Comm comm)
{
    if (comm == MPI_COMM_NULL) return;
    struct window window = open_on(comm);
    count_members(&window, comm);
    close_window(&window);
}

// It needs four ranks, and must be the job's first scenario.
void check_subsets(void)
{
    enum { PAIRS = 6 };
    static const int members[PAIRS] = {0x3, 0xc, 0x5, 0xa, 0x9, 0x6};
    MPI_Comm pairs[PAIRS];
    for (int i = 0; i < PAIRS; i++) pairs[i] = subset(members[i]);

    const int threads = count_threads();
    MPI_Comm first = pairs[rank / 2];
    use_once(first);
    const int for_one_context = count_threads() - threads;
    assert_true(for_one_context > 0);
    // Each rank is in three pairs. The third context closes once, and stays when it comes back.
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < PAIRS; i++) use_once(pairs[i]);
        assert_int_equal(count_threads() - threads, (2 + round) * for_one_context);
    }
    struct window lasting = open_on(first);
    use_once(MPI_COMM_WORLD);
    count_members(&lasting, first);
    close_window(&lasting);
    for (int i = 0; i < PAIRS; i++) {
        use_once(pairs[i]);
        if (pairs[i] != MPI_COMM_NULL) MPI_Comm_free(&pairs[i]);
    }
    assert_int_equal(count_threads() - threads, for_one_context);
}
