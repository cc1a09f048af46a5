// Making, describing and freeing windows.
#include "job.h"

#include <sys/mman.h>
#include <unistd.h>

static void *attribute(MPI_Win handle, int key)
{
    void *value = NULL;
    int found = 0;
    MPI_Win_get_attr(handle, key, (void *)&value, &found);
    assert_true(found);
    return value;
}

static int count_deletion(MPI_Win handle, int key, void *deletions, void *unused)
{
    (void)key, (void)unused;
    assert_int_equal(*(int *)attribute(handle, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    ++*(int *)deletions;
    return MPI_SUCCESS;
}

static void check_description(int flavor)
{
    struct window window = open_window(flavor, 24);
    const bool dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
    assert_ptr_equal(attribute(window.handle, MPI_WIN_BASE), dynamic ? MPI_BOTTOM : window.base);
    assert_int_equal(*(MPI_Aint *)attribute(window.handle, MPI_WIN_SIZE), dynamic ? 0 : 24);
    assert_int_equal(*(int *)attribute(window.handle, MPI_WIN_CREATE_FLAVOR), flavor);

    MPI_Group group = MPI_GROUP_NULL;
    int members = 0;
    MPI_Win_get_group(window.handle, &group);
    MPI_Group_size(group, &members);
    MPI_Group_free(&group);
    assert_int_equal(members, size);

    int key = 0;
    int deletions = 0;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(window.handle, key, &deletions);
    close_window(&window);
    MPI_Win_free_keyval(&key);
    assert_int_equal(deletions, 1);
}

// The ranks are reversed, their units differ, and the communicator goes before the window.
static void check_subset(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Win handle = MPI_WIN_NULL;
    int own = 0;
    int members = 0;
    int words[4] = {0};
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &members);
    MPI_Win_create(words, sizeof words, 4 * (1 + own % 2), MPI_INFO_NULL, comm, &handle);
    MPI_Comm_free(&comm);
    const int value = own + 1;
    MPI_Win_fence(0, handle);
    MPI_Put(&value, 1, MPI_INT, (own + 1) % members, 1, 1, MPI_INT, handle);
    MPI_Win_fence(0, handle);
    assert_int_equal(words[1 + own % 2], (own + members - 1) % members + 1);
    MPI_Win_free(&handle);
}

static void check_shared(const char *may_have_gaps)
{
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Win handle = MPI_WIN_NULL;
    int own = 0;
    int members = 0;
    int *mine = NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &own);
    MPI_Comm_size(host, &members);
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", may_have_gaps);
    MPI_Win_allocate_shared(8, 4, info, host, (void *)&mine, &handle);
    mine[0] = own;
    MPI_Win_fence(0, handle);
    MPI_Put(&own, 1, MPI_INT, (own + 1) % members, 1, 1, MPI_INT, handle);
    MPI_Win_fence(0, handle);
    for (int other = 0; other < members; other++) {
        MPI_Aint bytes = 0;
        int unit = 0;
        int *theirs = NULL;
        MPI_Win_shared_query(handle, other, &bytes, &unit, (void *)&theirs);
        assert_true(bytes >= 8 && unit == 4);
        assert_true(theirs[0] == other && theirs[1] == (other + members - 1) % members);
        if (*may_have_gaps == 'f') assert_ptr_equal(theirs, mine + (ptrdiff_t)2 * (other - own));
    }
    MPI_Win_free(&handle);
    MPI_Info_free(&info);
    MPI_Comm_free(&host);
}

// MPI_PROC_NULL means the first rank with any bytes, even where those cannot be mapped.
void check_query(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_CREATE, 8 + (size_t)rank);
    MPI_Aint bytes = -1;
    int unit = 0;
    void *base = NULL;
    MPI_Win_shared_query(window.handle, MPI_PROC_NULL, &bytes, &unit, (void *)&base);
    assert_int_equal(bytes, rank == 0 ? 8 : 0);
    close_window(&window);
}

// The first window of a communicator that is being duplicated, and then one that is made while only
// rank 0 has begun to duplicate another.
void check_during_duplication(void)
{
    for (int round = 0; round < 25; round++) {
        const bool together = round < 5;
        MPI_Comm comms[2];
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Win handle = MPI_WIN_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
        if (together || rank == 0) MPI_Comm_idup(comms[0], &comms[1], &request);
        assert_int_equal(
            MPI_Win_create_dynamic(MPI_INFO_NULL, together ? comms[0] : MPI_COMM_WORLD, &handle),
            MPI_SUCCESS);
        if (!together) MPI_Barrier(MPI_COMM_WORLD);
        if (!together && rank != 0) MPI_Comm_idup(comms[0], &comms[1], &request);
        wait_for(&request);
        MPI_Barrier(comms[1]);
        MPI_Win_free(&handle);
        MPI_Comm_free(&comms[1]);
        MPI_Comm_free(&comms[0]);
    }
}

// Whoever makes the window, none of its messages may reach the program.
static void check_beside_a_wildcard_receive(void)
{
    int received = -1;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win handle = MPI_WIN_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    assert_int_equal(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &handle), MPI_SUCCESS);
    MPI_Send(&rank, 1, MPI_INT, next, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(received, previous);
    MPI_Win_free(&handle);
    MPI_Comm_free(&comm);
}

void check_windows(void)
{
    check_subset(); // Before any window has all ranks, and again after.
    check_description(MPI_WIN_FLAVOR_CREATE);
    check_description(MPI_WIN_FLAVOR_ALLOCATE);
    check_description(MPI_WIN_FLAVOR_DYNAMIC);
    check_subset();
    check_beside_a_wildcard_receive();
    check_shared("false");
    check_shared("true");
}

// ofishim takes only memory that it may read all of.
void check_fallback(void)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    int *page =
        mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = rank;
    if (rank == size - 1) mprotect((char *)page + page_size, page_size, PROT_NONE);
    for (int round = 0; round < 2; round++) {
        MPI_Win handle = MPI_WIN_NULL;
        int value = -1;
        MPI_Win_create(page, 2 * (MPI_Aint)page_size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &handle);
        MPI_Win_fence(0, handle);
        MPI_Get(&value, 1, MPI_INT, next, 0, 1, MPI_INT, handle);
        MPI_Win_fence(0, handle);
        assert_int_equal(value, next);
        MPI_Win_free(&handle);
    }
}
