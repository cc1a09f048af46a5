#include "preload/mpi_chain.h"

#include "preload/mpi_lookup.h"
#include "preload/original.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

// Some tools define PMPI_ names too, but only of the functions that they watch.
static const char mark_of_mpi[] = "PMPI_Comm_call_errhandler";

static _Atomic(void *) mark;
// Whether an interpreter loaded the MPI privately. We then make it global, which puts it before the
// tools that wrap it.
static atomic_bool was_private;

// Null until an MPI has been loaded.
static void *find_mark(void)
{
    if (mark != NULL) return mark;
    void *found = find_original(mark_of_mpi);
    if (found == NULL) return NULL;
    if (plain_dlsym(RTLD_NEXT, mark_of_mpi) == NULL) was_private = true;
    mark = found;
    return found;
}

bool is_in_mpi(const void *function)
{
    return is_same_file(function, find_mark());
}

bool is_mpi_of(void *scope, const void *function)
{
    return is_same_file(function, plain_dlsym(scope, mark_of_mpi));
}

bool is_in_promoted_mpi(const void *function)
{
    return was_private && is_same_file(function, mark);
}

void *find_in_mpi(const char *name)
{
    Dl_info place;
    if (dladdr(find_mark(), &place) == 0) return NULL;
    void *mpi = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return mpi != NULL ? plain_dlsym(mpi, name) : NULL;
}

void *find_in_tool(const char *name)
{
    if (find_mark() == NULL) return NULL;
    void *next = was_private ? find_after((const void *)find_mark, name) : find_original(name);
    return is_in_mpi(next) ? NULL : next;
}
