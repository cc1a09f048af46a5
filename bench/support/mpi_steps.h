/* The calls that are timed on MPI windows. Each step is complete at its target when it returns. */
#pragma once

#include "mpi_row.h"

/* A program touches its buffer between calls, which takes that line from any other core's cache. */
static inline void touch(const Origin *o)
{
    volatile double *last = &o->local[o->last_word];
    *last = o->row->effect == READS ? -1 : *last;
}

/* Starts the row's put, get or accumulate. */
static inline void transfer(const Origin *o)
{
    if (o->row->effect == WRITES) {
        MPI_Put(o->local, o->origin_count, o->origin_type, o->target, o->displacement,
                o->target_count, o->target_type, o->window.handle);
    } else if (o->row->effect == READS) {
        MPI_Get(o->local, o->origin_count, o->origin_type, o->target, o->displacement,
                o->target_count, o->target_type, o->window.handle);
    } else {
        MPI_Accumulate(o->local, o->origin_count, o->origin_type, o->target, o->displacement,
                       o->target_count, o->target_type, MPI_SUM, o->window.handle);
    }
}

static inline void flush(const Origin *o)
{
    MPI_Win_flush(o->target, o->window.handle);
}

static inline void flushed(const void *subject)
{
    touch(subject);
    transfer(subject);
    flush(subject);
}

static inline void under_lock(const Origin *o, int type)
{
    touch(o);
    MPI_Win_lock(type, o->target, 0, o->window.handle);
    transfer(o);
    MPI_Win_unlock(o->target, o->window.handle);
}

static inline void locked(const void *subject)
{
    under_lock(subject, MPI_LOCK_EXCLUSIVE);
}

static inline void fenced(const void *subject)
{
    const Origin *o = subject;
    touch(o);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, o->window.handle);
    transfer(o);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, o->window.handle);
}

static inline void posted(const void *subject)
{
    const Origin *o = subject;
    touch(o);
    MPI_Win_post(o->previous, 0, o->window.handle);
    MPI_Win_start(o->next, 0, o->window.handle);
    transfer(o);
    MPI_Win_complete(o->window.handle);
    MPI_Win_wait(o->window.handle);
}

static inline void fetch_and_add(const void *subject)
{
    const Origin *o = subject;
    const long one = 1;
    MPI_Fetch_and_op(&one, o->local, MPI_LONG, o->target, o->displacement, MPI_SUM,
                     o->window.handle);
    flush(o);
}

static inline void make_and_free(const void *subject)
{
    const Origin *o = subject;
    Window window = make_window(o->window.kind, o->row->count);
    ((volatile double *)window.mine)[o->row->count - 1] = 1;
    free_window(&window);
}
