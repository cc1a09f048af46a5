/* MPI's windows beyond the common patterns, allocated and created.
 *
 *   mpirun -n 2 [ofishim run --] mpi_window_sizes sizes|calls|threads
 *   mpirun -n 4 [ofishim run --] mpi_window_sizes ranks
 *   mpirun -n 3 --host a:2,b:1 [ofishim run --] mpi_window_sizes neighbours
 */
#include "mpi_job.h"
#include "mpi_layouts.h"
#include "mpi_steps.h"

#include <malloc.h>

enum { MOST_WORDS = 64 * MIB_WORDS };
static const Pace pace = {5, 0.004};
/* Several of the scheduler's slices. */
static const Pace crowded_pace = {5, 0.04};

static void shared(const void *subject)
{
    under_lock(subject, MPI_LOCK_SHARED);
}

/* As ARMCI-MPI does for each strided call. */
static void with_new_type(const void *subject)
{
    Origin origin = *(const Origin *)subject;
    origin.target_type = origin.row->layout->make();
    flushed(&origin);
    MPI_Type_free(&origin.target_type);
}

static void maxloc(const void *subject)
{
    const Origin *o = subject;
    const int count = o->row->count;
    ((Pair *)o->local)[count - 1].value++;
    MPI_Accumulate(o->local, count, MPI_2INT, o->target, o->displacement, count, MPI_2INT,
                   MPI_MAXLOC, o->window.handle);
    flush(o);
}

static void compare_and_swap(const void *subject)
{
    const Origin *o = subject;
    Swap *swap = (Swap *)o->local;
    const int expected = swap->made++;
    MPI_Compare_and_swap(&swap->made, &expected, &swap->fetched, MPI_INT, o->target,
                         o->displacement, o->window.handle);
    flush(o);
}

static const Row calls[] = {
    {"put_planes", flushed, WRITES, PLANES_COUNT, .layout = &planes},
    {"get_planes", flushed, READS, PLANES_COUNT, .layout = &planes},
    {"acc_planes", flushed, ADDS, PLANES_COUNT, .layout = &planes},
    {"put_cube", flushed, WRITES, CUBE_COUNT, .layout = &cube},
    {"get_cube", flushed, READS, CUBE_COUNT, .layout = &cube},
    {"acc_cube", flushed, ADDS, CUBE_COUNT, .layout = &cube},
    {"put_records", flushed, WRITES, RECORDS_COUNT, .layout = &records},
    {"get_records", flushed, READS, RECORDS_COUNT, .layout = &records},
    {"acc_records", flushed, ADDS, RECORDS_COUNT, .layout = &records},
    {"put_structs", flushed, WRITES, STRUCTS_COUNT, .layout = &structs},
    {"get_structs_both_sides", flushed, READS, STRUCTS_COUNT, .sides = AT_BOTH, .layout = &structs},
    {"get_structs_at_origin", flushed, READS, STRUCTS_COUNT, .sides = AT_ORIGIN,
     .layout = &structs},
    {"get_particles", flushed, READS, PARTICLES_COUNT, .layout = &particles},
    {"acc_particles", flushed, ADDS, PARTICLES_COUNT, .layout = &particles},
    {"put_particles_both_sides", flushed, WRITES, PARTICLES_COUNT, .sides = AT_BOTH,
     .layout = &particles},
    {"put_particles_at_origin", flushed, WRITES, PARTICLES_COUNT, .sides = AT_ORIGIN,
     .layout = &particles},
    {"get_new_cube", with_new_type, READS, CUBE_COUNT, .layout = &cube},
    {"acc_new_cube", with_new_type, ADDS, CUBE_COUNT, .layout = &cube},
    {"shared_lock_get", shared, READS, KIB_WORDS, .own_epoch = true},
    {"shared_lock_acc", shared, ADDS, KIB_WORDS, .own_epoch = true},
    {"maxloc_1", maxloc, RAISES_PAIRS, .count = 1},
    {"maxloc_1024", maxloc, RAISES_PAIRS, .count = 1024},
    {"compare_and_swap", compare_and_swap, SWAPS, .count = 1},
    {.name = NULL},
};

static const Row threads[] = {
    {"threads_get_8B", flushed, READS, 1, .traffic = THREADS_TO_LAST},
    {"threads_get_64KiB", flushed, READS, 64 * KIB_WORDS, .traffic = THREADS_TO_LAST},
    {"threads_acc_8KiB", flushed, ADDS, 8 * KIB_WORDS, .traffic = THREADS_TO_LAST},
    {"threads_counter", fetch_and_add, COUNTS, 1, .traffic = THREADS_TO_LAST},
    {.name = NULL},
};

static const Row ranks[] = {
    {"ranks_get_64KiB", flushed, READS, 64 * KIB_WORDS, .traffic = ALL_TO_LAST},
    {"ranks_acc_8KiB", flushed, ADDS, 8 * KIB_WORDS, .traffic = ALL_TO_LAST},
    {"ranks_counter", fetch_and_add, COUNTS, 1, .traffic = ALL_TO_LAST},
    {"ranks_shared_lock_get", shared, READS, KIB_WORDS, ALL_TO_LAST, .own_epoch = true},
    {"ranks_lock_acc_unlock", locked, ADDS, KIB_WORDS, ALL_TO_LAST, .own_epoch = true},
    {"ranks_fence_8KiB", fenced, WRITES, 8 * KIB_WORDS, EACH_TO_NEXT, .own_epoch = true},
    {"ranks_pscw_8KiB", posted, WRITES, 8 * KIB_WORDS, EACH_TO_NEXT, .own_epoch = true},
    {"ranks_make_and_free", make_and_free, NO_DATA, KIB_WORDS, EACH_TO_NEXT, .own_epoch = true},
    {.name = NULL},
};

/* Within a host, in a window that spans hosts. */
static const Row neighbours[] = {
    {"neighbour_put_8B", flushed, WRITES, 1, .traffic = FIRST_TO_NEXT},
    {"neighbour_get_8KiB", flushed, READS, 8 * KIB_WORDS, .traffic = FIRST_TO_NEXT},
    {"neighbour_put_64KiB", flushed, WRITES, 64 * KIB_WORDS, .traffic = FIRST_TO_NEXT},
    {"neighbour_get_1MiB", flushed, READS, MIB_WORDS, .traffic = FIRST_TO_NEXT},
    {"neighbour_acc_8KiB", flushed, ADDS, 8 * KIB_WORDS, .traffic = FIRST_TO_NEXT},
    {"neighbour_counter", fetch_and_add, COUNTS, 1, .traffic = FIRST_TO_NEXT},
    {"neighbour_lock_put_unlock", locked, WRITES, KIB_WORDS, FIRST_TO_NEXT, .own_epoch = true},
    {.name = NULL},
};

static void run_size(Effect effect, int words)
{
    static const char *const operations[] = {[WRITES] = "put", [READS] = "get", [ADDS] = "acc"};
    static const char *const units[] = {"B", "KiB", "MiB"};
    const int unit = (words >= KIB_WORDS) + (words >= MIB_WORDS);
    char name[24];
    (void)snprintf(name, sizeof name, "%s_%d%s", operations[effect], words * WORD >> 10 * unit,
                   units[unit]);
    run_row(&(Row){name, flushed, effect, .count = words},
            (Pace){words < 16 * MIB_WORDS ? pace.batches : 3, pace.seconds});
}

static void run_sizes(void)
{
    for (Effect effect = WRITES; effect <= ADDS; effect++) {
        for (int words = 1; words < MOST_WORDS / 2; words *= 4) run_size(effect, words);
        run_size(effect, MOST_WORDS);
    }
}

/* Null for the sizes, which are not listed. */
static const Row *rows_of(const char *set)
{
    if (strcmp(set, "calls") == 0) return calls;
    if (strcmp(set, "threads") == 0) return threads;
    if (strcmp(set, "ranks") == 0) return ranks;
    if (strcmp(set, "neighbours") == 0) return neighbours;
    require(strcmp(set, "sizes") == 0, "one of sizes, calls, threads, ranks and neighbours");
    return NULL;
}

int main(int argc, char **argv)
{
    static const WindowKind kinds[] = {ALLOCATE, CREATE};
    const Row *rows = rows_of(argc > 1 ? argv[1] : "");
    const int words = rows ? MIB_WORDS : MOST_WORDS;
    /* glibc would otherwise adapt these to the earlier rows, whose allocations differ by runtime.
     */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    open_job(&argc, &argv, rows == threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, words);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        open_window(kinds[i], words);
        if (rows == NULL) run_sizes();
        for (const Row *row = rows; row && row->name; row++)
            run_row(row, job.size > 2 ? crowded_pace : pace);
        free_window(&job.window);
    }
    close_job();
    return 0;
}
