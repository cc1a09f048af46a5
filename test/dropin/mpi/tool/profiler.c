// A tool that counts calls, and reaches each function in another of the ways that real tools use.
// It needs no mpi.h, since every argument is an integer or a pointer.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define EIGHT                                                                                      \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,     \
        uintptr_t h
#define NEXT(function, name) ((__typeof__(function) *)dlsym(RTLD_NEXT, name))

int PMPI_Win_unlock(uintptr_t rank, uintptr_t window);

static int put, get, fence, lock, unlock;
static int (*next_get)(EIGHT);

__attribute__((constructor)) static void start(void)
{
    next_get = NEXT(*next_get, "PMPI_Get");
}

__attribute__((destructor)) static void report(void)
{
    if (fence == 0) return;
    (void)dprintf(STDOUT_FILENO, "fence %d, put %d, get %d, lock %d, unlock %d\n", fence, put, get,
                  lock, unlock);
}

// By the C library's own dlsym, as a tool must that wraps dlsym itself.
int MPI_Put(EIGHT)
{
    put++;
    __typeof__(dlsym) *real_dlsym = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    if (real_dlsym == NULL) real_dlsym = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
    return ((__typeof__(MPI_Put) *)real_dlsym(RTLD_NEXT, "MPI_Put"))(a, b, c, d, e, f, g, h);
}

int MPI_Get(EIGHT)
{
    get++;
    return next_get(a, b, c, d, e, f, g, h);
}

// Both names, so as to see Fortran's calls too.
int PMPI_Win_fence(uintptr_t assertions, uintptr_t window)
{
    fence++;
    return NEXT(PMPI_Win_fence, "PMPI_Win_fence")(assertions, window);
}
__attribute__((alias("PMPI_Win_fence"))) int MPI_Win_fence(uintptr_t assertions, uintptr_t window);

// By the MPI library's handle.
int MPI_Win_lock(uintptr_t kind, uintptr_t rank, uintptr_t assertions, uintptr_t window)
{
    lock++;
    Dl_info mpi;
    dladdr(dlsym(RTLD_NEXT, "PMPI_Init"), &mpi);
    __typeof__(MPI_Win_lock) *real = dlsym(dlopen(mpi.dli_fname, RTLD_LAZY), "MPI_Win_lock");
    return real(kind, rank, assertions, window);
}

int MPI_Win_unlock(uintptr_t rank, uintptr_t window)
{
    unlock++;
    return PMPI_Win_unlock(rank, window);
}

// Any other lookup goes on from its caller: one that began after ofishim would find this again.
pid_t getpgrp(void)
{
    return NEXT(getpgrp, "getpgrp") != getpgrp ? NEXT(getpgrp, "getpgrp")() : -1;
}
