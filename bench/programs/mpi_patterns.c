/* What programs do with MPI's windows, on each kind of window.
 *
 *   mpirun -n 2 [ofishim run --] mpi_patterns
 */
#include "mpi_job.h"
#include "mpi_layouts.h"
#include "mpi_steps.h"

enum { REQUESTS = 64 };

static void requested(const void *subject)
{
    const Origin *o = subject;
    const int each = o->row->count / REQUESTS;
    MPI_Request requests[REQUESTS];
    /* GCC takes MPICH's constant for an array of no elements. */
    MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
    touch(o);
    for (MPI_Aint i = 0; i < REQUESTS; i++) {
        MPI_Rget(o->local + i * each, each, MPI_DOUBLE, o->target,
                 o->displacement + i * each * WORD, each, MPI_DOUBLE, o->window.handle,
                 &requests[i]);
    }
    MPI_Waitall(REQUESTS, requests, no_statuses);
}

static const Row rows[] = {
    {"put_8B", flushed, WRITES, .count = 1},
    {"get_8B", flushed, READS, .count = 1},
    {"put_64KiB", flushed, WRITES, .count = 64 * KIB_WORDS},
    {"get_64KiB", flushed, READS, .count = 64 * KIB_WORDS},
    {"get_1MiB", flushed, READS, .count = MIB_WORDS},
    {"acc_64KiB", flushed, ADDS, .count = 64 * KIB_WORDS},
    {"counter", fetch_and_add, COUNTS, 1, .offset = MIB_WORDS},
    {"rget_64x4KiB", requested, READS, .count = REQUESTS * 4 * KIB_WORDS},
    {"put_column", flushed, WRITES, COLUMN_COUNT, .layout = &column},
    {"lock_put_unlock", locked, WRITES, KIB_WORDS, .own_epoch = true},
    {"fence_8KiB", fenced, WRITES, 8 * KIB_WORDS, EACH_TO_NEXT, .own_epoch = true},
    {"pscw_8KiB", posted, WRITES, 8 * KIB_WORDS, EACH_TO_NEXT, .own_epoch = true},
    {"make_and_free", make_and_free, NO_DATA, 64 * KIB_WORDS, EACH_TO_NEXT, .own_epoch = true},
    {"busy_get_64KiB", flushed, READS, 64 * KIB_WORDS, .traffic = FIRST_TO_BUSY},
    {"busy_acc_64KiB", flushed, ADDS, 64 * KIB_WORDS, .traffic = FIRST_TO_BUSY},
    {"busy_counter", fetch_and_add, COUNTS, 1, FIRST_TO_BUSY, .offset = MIB_WORDS},
    {"busy_lock_put_unlock", locked, WRITES, KIB_WORDS, FIRST_TO_BUSY, .own_epoch = true},
};

int main(int argc, char **argv)
{
    open_job(&argc, &argv, MPI_THREAD_SINGLE, MIB_WORDS);
    for (WindowKind kind = ALLOCATE; kind <= DYNAMIC; kind++) {
        open_window(kind, MIB_WORDS);
        for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
            run_row(&rows[i], (Pace){MOST_BATCHES, 0.01});
        }
        free_window(&job.window);
    }
    close_job();
    return 0;
}
