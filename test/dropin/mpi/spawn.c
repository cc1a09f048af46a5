// Workers that share windows with the job that spawned them.
#include "job.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

// Each leaves its process number with the first parent. The second window outlives the
// communicator.
static void meet(MPI_Comm *others, bool is_worker, int *processes)
{
    MPI_Comm all = MPI_COMM_NULL;
    MPI_Win handles[2];
    int own = 0;
    const int process = getpid();
    MPI_Intercomm_merge(*others, is_worker, &all);
    MPI_Comm_rank(all, &own);
    MPI_Win_create_dynamic(MPI_INFO_NULL, all, &handles[0]);
    MPI_Win_free(&handles[0]);
    void *base = NULL;
    MPI_Win_allocate(16, 1, MPI_INFO_NULL, all, (void *)&base, &handles[0]);
    MPI_Win_free(&handles[0]);
    MPI_Win_create_dynamic(MPI_INFO_NULL, all, &handles[0]);
    MPI_Win_create(processes, (size + 2) * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL, all,
                   &handles[1]);
    MPI_Win_free(&handles[0]);
    MPI_Comm_free(&all);
    MPI_Win_fence(0, handles[1]);
    MPI_Put(&process, 1, MPI_INT, 0, own, 1, MPI_INT, handles[1]);
    MPI_Win_fence(0, handles[1]);
    MPI_Win_free(&handles[1]);
    MPI_Comm_disconnect(others);
}

void serve_as_worker(void)
{
    MPI_Comm parents = MPI_COMM_NULL;
    int *processes = calloc((size_t)size + 2, sizeof(int));
    const char *long_wait = getenv("OFISHIM_LONG_WAIT");
    assert_non_null(long_wait);
#ifdef OPEN_MPI
    assert_string_equal(long_wait, size == 2 && rank == 1 ? "2h" : "1h");
#endif
    MPI_Comm_get_parent(&parents);
    meet(&parents, true, processes);
    free(processes);
}

// The workers end before their parents do. They get a setting that only their parents have.
void check_spawn(void)
{
    char *arguments[] = {"worker", NULL};
    char *commands[] = {program_invocation_name, program_invocation_short_name};
    char **lists[] = {arguments, arguments};
    const int counts[] = {1, 1};
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    char *folder = strndup(commands[0], (size_t)(commands[1] - commands[0]));
    MPI_Info_create(&infos[1]);
    MPI_Info_set(infos[1], "wdir", folder);
    MPI_Info_set(infos[1], "env", "OFISHIM_LONG_WAIT=2h");
    int *processes = calloc((size_t)size + 2, sizeof(int));
    setenv("OFISHIM_LONG_WAIT", "1h", 1);
    for (int count = 1; count <= 2; count++) {
        MPI_Comm workers = MPI_COMM_NULL;
        if (count == 1) {
            MPI_Comm_spawn(commands[0], arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &workers,
                           MPI_ERRCODES_IGNORE);
        } else {
            MPI_Comm_spawn_multiple(2, commands, lists, counts, infos, 0, MPI_COMM_WORLD, &workers,
                                    MPI_ERRCODES_IGNORE);
        }
        meet(&workers, false, processes);
        for (int worker = size; rank == 0 && worker < size + count; worker++) {
            assert_true(processes[worker] > 0);
            while (kill(processes[worker], 0) == 0) usleep(1000);
        }
    }
    MPI_Info_free(&infos[1]);
    free(processes);
    free(folder);
}
