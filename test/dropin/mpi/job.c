#include "job.h"

#include <stdio.h>

int rank, size, next, previous;

struct window expose(int flavor, void *base, size_t bytes)
{
    struct window window = {.base = base, .flavor = flavor};
    if (flavor == MPI_WIN_FLAVOR_CREATE) {
        MPI_Win_create(base, (MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
        return window;
    }
    MPI_Aint start = 0;
    MPI_Get_address(base, &start);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
    MPI_Win_attach(window.handle, base, (MPI_Aint)bytes);
    MPI_Sendrecv(&start, 1, MPI_AINT, previous, 0, &window.next_start, 1, MPI_AINT, next, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return window;
}

struct window open_window(int flavor, size_t bytes)
{
    struct window window = {.flavor = flavor};
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.base,
                         &window.handle);
    } else {
        window = expose(flavor, calloc(bytes, 1), bytes);
    }
    memset(window.base, 0, bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

void close_window(struct window *window)
{
    assert_int_equal(MPI_Win_free(&window->handle), MPI_SUCCESS);
    assert_true(window->handle == MPI_WIN_NULL);
    if (window->flavor != MPI_WIN_FLAVOR_ALLOCATE) free(window->base);
}

MPI_Group group_of(int member)
{
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    MPI_Group_free(&world);
    return group;
}

void wait_for(MPI_Request *request)
{
    MPI_Status status;
    int index = 0;
    assert_int_equal(MPI_Waitany(1, request, &index, &status), MPI_SUCCESS);
}

bool is_open_mpi(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(version, &length);
    return strstr(version, "Open MPI") == version;
}

// Exported, so that a test can also load this program as an interpreter loads a module.
__attribute__((visibility("default"))) int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"windows", check_windows},
                     {"epochs", check_epochs},
                     {"requests", check_requests},
                     {"fatal-request", request_unattached_bytes},
                     {"fatal-complete", complete_outside_attachment},
                     {"lost-vote", lose_a_voter},
                     {"datatypes", check_datatypes},
                     {"operators", check_operators},
                     {"misuse", check_misuse},
                     {"threads", check_threads},
                     {"fallback", check_fallback},
                     {"fatal", commit_fatal_misuse},
                     {"devices", check_devices},
                     {"memory", check_memory},
                     {"alloc-mem", check_alloc_mem},
                     {"progress", check_progress},
                     {"counted", make_counted_calls},
                     {"duplication", check_during_duplication},
                     {"lost", lose_a_rank},
                     {"spawn", check_spawn},
                     {"worker", serve_as_worker},
                     {"slips", check_slips},
                     {"subsets", check_subsets},
                     {"query", check_query},
                     {"handles", check_handles},
                     {"no-stand-ins", check_without_stand_ins},
                     {"read-only", check_read_only},
                     {"fatal-write", write_to_read_only},
                     {"allocated", use_allocated_window},
                     {"padded", use_padded_window},
                     {"dynamic", use_dynamic_window}};
    int provided = 0;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    const bool threads = argc > 1 && strcmp(argv[1], "threads") == 0;
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (int word = 1; word < argc; word++) {
        for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
            if (strcmp(argv[word], scenarios[i].name) != 0) continue;
            scenarios[i].run();
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank == 0) printf("%s holds\n", argv[word]);
        }
    }
    return MPI_Finalize();
}
