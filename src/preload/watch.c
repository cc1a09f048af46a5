// Looks at each file that the loader brings into the process, at start-up and later.
#include "base/launchers.h"
#include "preload/families.h"
#include "preload/loaded_file.h"
#include "preload/mpi_binding.h"
#include "preload/mpi_lookup.h"
#include "preload/recognise.h"
#include "preload/switches.h"
#include "preload/takeover.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

// The loader runs initialisers one at a time, so these need no lock of their own.
static bool watching;
static bool ignores_later_files;
static void (*next_hook)(void);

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

// Each of these sleeps for 0.1 s as it loads. Open MPI opens and closes them in MPI_Init, and
// libfabric would soon load them again. Open MPI also sets this variable, without which the second
// has signal handlers to take away when it is closed.
static void keep_if_slow_to_load(const struct loaded_file *file)
{
    const char *name = basename(file->name);
    if ((strcmp(name, "libpsm2.so.2") == 0 || strcmp(name, "libinfinipath.so.4") == 0) &&
        getenv("IPATH_NO_BACKTRACE") != NULL)
        (void)dlopen(file->name, RTLD_LAZY | RTLD_NOLOAD);
}

// See __gmon_start__ below. A program that cannot load a library later loses nothing.
static void warn_if_profiled(void)
{
    struct loaded_file program;
    if (ignores_later_files || launcher_rank() > 0 || !find_loaded_file(0, &program) ||
        !bytes_mention(program.dynamic_names, "dlopen") ||
        is_own_export(plain_dlsym(RTLD_DEFAULT, "__gmon_start__")))
        return;
    (void)fprintf(
        stderr,
        "ofishim: warning: %s is profiled (-pg), so a library that it loads later keeps "
        "its own ARMCI\nCure: link it with that library, or set OFISHIM_FOLLOW_DLOPEN=off "
        "to accept that\n",
        program_invocation_short_name);
}

__attribute__((constructor)) static void on_start(void)
{
    rebind_mpi_names(NULL);
    struct loaded_file file;
    for (size_t index = 0; find_loaded_file(index, &file); ++index) look_at(&file, index == 0);
    watching = true;
    ignores_later_files = is_switched_off("OFISHIM_FOLLOW_DLOPEN");
    next_hook = (void (*)(void))plain_dlsym(RTLD_NEXT, "__gmon_start__");
    warn_if_profiled();
    (void)dlerror(); // The program must not find a failed lookup there.
}

// A library that is loaded later has to be seen after it is relocated and before its constructors
// run. No public interface gives that moment: LD_AUDIT's calls come before relocation, and a
// wrapper of dlopen comes after the constructors and changes whose RUNPATH is searched. But every
// library's start-up code then calls this profiling hook, if the process has one.
//
// A program built with -pg defines the hook itself, which comes before ours, so gprof works as ever
// and later libraries go unseen. A definition after ours, which ours hides, is called from here.
__attribute__((visibility("default"))) void __gmon_start__(void)
{
    if (next_hook != NULL) next_hook();
    if (ignores_later_files) return;
    const void *caller = __builtin_return_address(0);
    rebind_mpi_names(caller);
    struct loaded_file file;
    size_t index = 0;
    if (!watching || !find_holder((uintptr_t)caller, &file, &index) || index == 0) return;
    keep_if_slow_to_load(&file);
    look_at(&file, false);
}
