#include "preload/drop_in.h"

#include "preload/launcher.h"
#include "preload/mpi_calls.h"
#include "preload/self.h"

#include <dlfcn.h>

static void (*stop)(const char *message, bool may_start_mpi); // Of a takeover's drop-in.

static struct mpi_library mpi_with(void *function)
{
    Dl_info place;
    if (function == NULL || dladdr(function, &place) == 0) return (struct mpi_library){0};
    // A drop-in names no MPI library, so that it fits a whole family. It finds this one globally.
    void *mpi = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    return (struct mpi_library){place.dli_fname, {dlsym, mpi}};
}

static struct mpi_library mpi_of(void *path)
{
    const char *library = path;
    void *init = dlsym(RTLD_DEFAULT, "PMPI_Init");
    // An interpreter keeps its modules' libraries out of the global scope.
    void *holder =
        init == NULL && *library != '\0' ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return mpi_with(holder != NULL ? dlsym(holder, "PMPI_Init") : init);
}

static const char *load(void *user, const char *path, struct symbol_source *symbols)
{
    (void)user;
    *symbols = (struct symbol_source){dlsym, dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    if (symbols->library == NULL) return dlerror();
    if (stop == NULL && strstr(path, MPI_DROP_IN_FILE) == NULL)
        stop = dlsym(symbols->library, "ofishim_takeover_stop_job");
    return NULL;
}

struct process this_process(const char *library)
{
    return (struct process){.folder = own_folder(),
                            .library_path = getenv("LD_LIBRARY_PATH"),
                            .user = (void *)library,
                            .find_mpi = mpi_of,
                            .load = load};
}

void *load_mpi_drop_in(const void *mpi_function, struct obstacle *obstacle)
{
    struct process process = this_process("");
    process.user = (void *)mpi_function;
    process.find_mpi = mpi_with;
    struct drop_in drop_in;
    if (!load_windows_drop_in(&process, &drop_in, obstacle)) return NULL;
    return dlsym(drop_in.symbols.library, MPI_DROP_IN_FINDER);
}

void stop_job(const char *library, const char *message)
{
    const bool launched = launcher_rank() >= 0;
    const struct process process = this_process(library);
    struct drop_in drop_in;
    struct obstacle ignored;
    if (stop == NULL && launched)
        load_drop_in(&process, takeover_module(ABI_COMEX), &drop_in, &ignored);
    if (stop != NULL) stop(message, launched);
    refuse_without_mpi(message);
}
