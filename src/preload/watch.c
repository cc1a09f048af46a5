// Looks at each file that the loader brings into the process, at start-up and later.
#include "preload/families.h"
#include "preload/loaded_file.h"
#include "preload/mpi_binding.h"
#include "preload/recognise.h"
#include "preload/takeover.h"

#include <errno.h>
#include <string.h>

// The loader runs initialisers one at a time, so this needs no lock of its own.
static bool watching;

static void look_at(const struct loaded_file *file, bool is_program)
{
    if (segment_at(file, PT_LOAD, (uintptr_t)&watching) != NULL || is_mpi_library(file->name) ||
        !may_hold_armci(file->dynamic_names, is_program))
        return;
    const int saved_errno = errno;
    watching = false; // A takeover loads libraries.
    take_over(file);
    watching = true;
    errno = saved_errno;
}

__attribute__((constructor)) static void on_start(void)
{
    rebind_mpi_names(NULL);
    struct loaded_file file;
    for (size_t index = 0; find_loaded_file(index, &file); ++index) look_at(&file, index == 0);
    watching = true;
}

// The C run-time start of every library calls this profiling hook, if there is one, after the
// library is relocated and before its constructors. Wrapping dlopen instead would change whose
// RUNPATH it searches.
__attribute__((visibility("default"))) void __gmon_start__(void)
{
    const void *caller = __builtin_return_address(0);
    rebind_mpi_names(caller);
    struct loaded_file file;
    size_t index = 0;
    if (watching && find_holder((uintptr_t)caller, &file, &index) && index != 0)
        look_at(&file, false);
}
