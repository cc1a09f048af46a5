/* A job in plain MPI that times rows on a window, and checks their data. */
#pragma once

#include "mpi_pacing.h"

#include <stdio.h>
#include <string.h>

enum { PAGE_WORDS = 512 };

static struct {
    int rank, size;
    MPI_Group next, previous;
    double *local;
    Window window;
} job;

/* This rank's part in a row. */
typedef struct {
    const Row *row;
    char name[64];
    int threads; /* That make calls; 0 if it only waits. */
    Origin origins[THREADS];
    long calls[THREADS];
    double *exposed; /* Null unless it is a target. */
} Part;

static inline MPI_Group group_of(int rank)
{
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &group);
    MPI_Group_free(&world);
    return group;
}

static inline void open_job(int *argc, char ***argv, int level, int words)
{
    int provided = 0;
    MPI_Init_thread(argc, argv, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    require(provided >= level, "MPI_THREAD_MULTIPLE");
    require(job.size > 1, "two ranks");
    job.next = group_of((job.rank + 1) % job.size);
    job.previous = group_of((job.rank + job.size - 1) % job.size);
    job.local = malloc((size_t)words * WORD);
    require(job.local != NULL, "its buffer");
    meet_rival(job.rank);
}

/* With a page more for the margins: MPICH 4.0 gives wrong data unless it is whole pages. */
static inline void open_window(WindowKind kind, int words)
{
    job.window = make_window(kind, words + PAGE_WORDS);
    memset(job.window.mine, 0, (size_t)(words + PAGE_WORDS) * WORD);
}

static inline void close_job(void)
{
    leave_rival();
    MPI_Group_free(&job.next);
    MPI_Group_free(&job.previous);
    MPI_Finalize();
    free(job.local);
}

static inline bool is_crowd(const Row *row)
{
    return row->traffic == THREADS_TO_LAST || row->traffic == ALL_TO_LAST;
}

static inline int threads_here(const Row *row)
{
    if (row->traffic == EACH_TO_NEXT) return 1;
    if (row->traffic == ALL_TO_LAST) return job.rank != job.size - 1;
    if (job.rank != 0) return 0;
    return row->traffic == THREADS_TO_LAST ? THREADS : 1;
}

/* Collective. */
static inline void prepare(Part *part, MPI_Datatype type)
{
    const Row *row = part->row;
    const bool ring = row->traffic == EACH_TO_NEXT;
    const int usual = row->traffic == FIRST_TO_NEXT ? 1 : job.size - 1;
    const int target = ring ? (job.rank + 1) % job.size : usual;
    const MPI_Aint start = window_start(&job.window, target);
    part->threads = threads_here(row);
    for (int i = 0; i < part->threads; i++) {
        part->origins[i] =
            (Origin){.row = row,
                     .window = job.window,
                     .target = target,
                     .displacement = start + (MPI_Aint)row->offset * WORD,
                     .origin_count = spreads_origin(row) ? row->layout->count : row->count,
                     .target_count = spreads_target(row) ? row->layout->count : row->count,
                     .origin_type = spreads_origin(row) ? type : MPI_DOUBLE,
                     .target_type = spreads_target(row) ? type : MPI_DOUBLE,
                     .next = job.next,
                     .previous = job.previous,
                     .local = job.local + (size_t)i * (size_t)span_of(row),
                     .last_word = local_place_of(row, row->count - 1)};
        prepare_origin(row, part->origins[i].local);
    }
    if (ring || job.rank == target) {
        part->exposed = job.window.mine + row->offset;
        prepare_target(row, part->exposed);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Collective, and returns the calls that were made on a target. A rank looks at what it received
 * before it calls MPI again, which could complete a transfer that was left unfinished. */
static inline long verify(const Part *part)
{
    const Row *row = part->row;
    long calls = 0;
    for (int i = 0; i < part->threads; i++) {
        const double *local = part->origins[i].local;
        require_data(origin_is_right(row, local, part->calls[i], !is_crowd(row)), part->name);
        calls += part->calls[i];
    }
    if (row->traffic != EACH_TO_NEXT) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, &calls, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    }
    require_data(!part->exposed || target_is_right(row, part->exposed, calls), part->name);
    MPI_Barrier(MPI_COMM_WORLD);
    return calls;
}

static inline double time_part(Part *part, Pace pace)
{
    const Row *row = part->row;
    if (is_crowd(row)) return time_crowd(part->origins, part->threads, part->calls);
    if (row->traffic == EACH_TO_NEXT) {
        return time_together(row->step, part->origins, pace, part->calls, pass_turn);
    }
    if (row->traffic != FIRST_TO_BUSY) {
        const bool sleeps = row->traffic == FIRST_TO_NEXT && job.rank > 1;
        return time_alone(part->threads ? part->origins : NULL, sleeps, pace, part->calls);
    }
    pass_turn();
    if (part->threads) return time_busy(row->step, part->origins, part->calls);
    if (part->exposed) compute(computing_seconds);
    return 0;
}

/* Collective. The data is checked after one call, and again after all. */
static inline void run_row(const Row *row, Pace pace)
{
    Part part = {.row = row};
    (void)snprintf(part.name, sizeof part.name, "%s_%s", window_kinds[job.window.kind], row->name);
    if (!wanted(part.name)) return;
    MPI_Datatype type = row->layout ? row->layout->make() : MPI_DOUBLE;
    prepare(&part, type);

    const bool locks_all = part.threads > 0 && !row->own_epoch;
    if (locks_all) MPI_Win_lock_all(0, job.window.handle);
    for (int i = 0; i < part.threads; i++) {
        row->step(&part.origins[i]);
        part.calls[i]++;
    }
    const long untimed = verify(&part);
    const double seconds = time_part(&part, pace);
    const long calls = verify(&part) - untimed;
    if (locks_all) MPI_Win_unlock_all(job.window.handle);
    if (row->layout) MPI_Type_free(&type);

    if (job.rank != 0) return;
    report_time(part.name, is_crowd(row) ? seconds / (double)calls : seconds);
    /* Another origin may be on its target's host. */
    if (row->effect != NO_DATA && row->traffic != FIRST_TO_NEXT)
        report_payload((double)row->count * WORD * (double)part.calls[0]);
}
