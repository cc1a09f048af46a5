// What a window's handle keeps, whether the MPI made that handle or not.
#include "job.h"

static int deleted;
static MPI_Win handled = MPI_WIN_NULL;

static int add_deleted(MPI_Win handle, int key, void *value, void *state)
{
    (void)handle, (void)key;
    *(int *)state += *(int *)value;
    return MPI_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the type.
static void note_window(MPI_Win *handle, int *code, ...)
{
    assert_int_equal(*code, MPI_ERR_RANK);
    handled = *handle;
}

static void check_name_and_info(MPI_Win handle)
{
    char text[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    int found = 0;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Win_set_name(handle, "halo");
    MPI_Win_get_name(handle, text, &length);
    assert_true(length == 4 && strcmp(text, "halo") == 0);
    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Win_set_info(handle, info);
    MPI_Info_free(&info);
    MPI_Win_get_info(handle, &info);
    MPI_Info_get(info, "accumulate_ordering", sizeof text - 1, text, &found);
    MPI_Info_free(&info);
    assert_true(found && strcmp(text, "none") == 0);
}

// The window keeps a handler that the program has freed.
static void check_handler(MPI_Win handle)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Win_get_errhandler(handle, &handler);
    assert_true(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Win_create_errhandler(note_window, &handler);
    MPI_Errhandler made = handler;
    MPI_Win_set_errhandler(handle, handler);
    MPI_Errhandler_free(&handler);
    assert_true(handler == MPI_ERRHANDLER_NULL);
    MPI_Win_get_errhandler(handle, &handler);
    assert_true(handler == made);
    MPI_Errhandler_free(&handler);
    assert_int_equal(MPI_Win_flush(size, handle), MPI_ERR_RANK);
    assert_true(handled == handle);
}

// The last value outlives its key, and is deleted with the window.
static void check_attributes(struct window *window)
{
    static int values[] = {1, 10, 100};
    int key = 0;
    int found = 0;
    int *value = NULL;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, add_deleted, &key, &deleted);
    MPI_Win_set_attr(window->handle, key, &values[0]);
    MPI_Win_set_attr(window->handle, key, &values[1]);
    MPI_Win_get_attr(window->handle, key, (void *)&value, &found);
    assert_true(found && value == &values[1] && deleted == 1);
    MPI_Win_delete_attr(window->handle, key);
    MPI_Win_get_attr(window->handle, key, (void *)&value, &found);
    assert_true(!found && deleted == 11);
    MPI_Win_set_attr(window->handle, key, &values[2]);
    MPI_Win_free_keyval(&key);
    assert_int_equal(key, MPI_KEYVAL_INVALID);
    close_window(window);
    assert_int_equal(deleted, 111);
}

void check_handles(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_ALLOCATE, 8);
#ifdef MPI_ABI_VERSION
    assert_true(MPI_Win_fromint(MPI_Win_toint(window.handle)) == window.handle);
#else
    assert_true(MPI_Win_f2c(MPI_Win_c2f(window.handle)) == window.handle);
#endif
    MPI_Win_fence(0, window.handle);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, window.handle);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.handle);
    assert_int_equal(*(int *)window.base, previous);
    check_name_and_info(window.handle);
    check_handler(window.handle);
    check_attributes(&window);
}

// Open MPI is started without a component for windows. MPICH can make none once it has run out of
// communicators.
void check_without_stand_ins(void)
{
    static MPI_Comm comms[1 << 16];
    size_t count = 0;
    struct window first = open_window(MPI_WIN_FLAVOR_ALLOCATE, 8);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    while (!is_open_mpi() && MPI_Comm_dup(MPI_COMM_SELF, &comms[count]) == MPI_SUCCESS)
        assert_true(++count < COUNT_OF(comms));
    check_handles();
    while (count > 0) MPI_Comm_free(&comms[--count]);
    close_window(&first);
}
