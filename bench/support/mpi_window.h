/* The kinds of MPI window. Like the other mpi_*.h, this is compiled with each program, since the
 * MPIs' ABIs differ.
 */
#pragma once

#include "cases.h"
#include "report.h"

#include <mpi.h>

/* ALLOC_MEM is MPI_Win_create on MPI_Alloc_mem's memory. CREATE and DYNAMIC are on malloc's. */
typedef enum { ALLOCATE, ALLOC_MEM, CREATE, DYNAMIC } WindowKind;
static const char *const window_kinds[] = {"allocate", "alloc_mem", "create", "dynamic"};

typedef struct {
    WindowKind kind;
    MPI_Win handle;
    double *mine;
} Window;

static inline Window make_window(WindowKind kind, int words)
{
    const MPI_Aint bytes = (MPI_Aint)words * WORD;
    Window window = {.kind = kind};
    if (kind == ALLOCATE) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.mine, &window.handle);
        return window;
    }
    if (kind == ALLOC_MEM) {
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &window.mine);
    } else {
        window.mine = malloc((size_t)bytes);
    }
    require(window.mine != NULL, "memory for its window");
    if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
        MPI_Win_attach(window.handle, window.mine, bytes);
    } else {
        MPI_Win_create(window.mine, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
    }
    return window;
}

static inline void free_window(Window *window)
{
    if (window->kind == DYNAMIC) MPI_Win_detach(window->handle, window->mine);
    MPI_Win_free(&window->handle);
    if (window->kind == ALLOC_MEM) {
        MPI_Free_mem(window->mine);
    } else if (window->kind != ALLOCATE) {
        free(window->mine);
    }
}

/* Collective. The displacement of the first word of `target`'s part. */
static inline MPI_Aint window_start(const Window *window, int target)
{
    int size = 0;
    MPI_Aint own = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Aint starts[size];
    if (window->kind == DYNAMIC) MPI_Get_address(window->mine, &own);
    MPI_Allgather(&own, 1, MPI_AINT, starts, 1, MPI_AINT, MPI_COMM_WORLD);
    return starts[target];
}
