#include "preload/drop_in.h"

#include "preload/launcher.h"
#include "preload/mpi_calls.h"
#include "preload/mpi_setting.h"
#include "preload/self.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *loaded;
static enum armci_abi loaded_abi;

static void *find_mpi_of(const char *library)
{
    void *init = dlsym(RTLD_DEFAULT, "PMPI_Init");
    // An interpreter keeps its modules' libraries out of the global scope.
    void *holder =
        init == NULL && *library != '\0' ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return holder != NULL ? dlsym(holder, "PMPI_Init") : init;
}

static const char *find_mpi_family(const void *mpi_function, struct obstacle *obstacle)
{
    Dl_info place;
    if (mpi_function == NULL || dladdr(mpi_function, &place) == 0) {
        blocked(obstacle, relink_cure, "its MPI is not a shared library");
        return NULL;
    }
    // The drop-in names no MPI library, so that it fits a whole family. It finds this one globally.
    void *mpi = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    const char *family = recognise_mpi(place.dli_fname, (struct symbol_source){dlsym, mpi});
    if (family == NULL)
        blocked(obstacle, "build the program with Open MPI or an MPI of the MPICH family",
                "no drop-in can be built for that MPI: %s", place.dli_fname);
    return family;
}

static void *open_for_mpi(const void *mpi_function, const char *file, struct obstacle *obstacle)
{
    const char *family = find_mpi_family(mpi_function, obstacle);
    if (family == NULL) return NULL;
    char path[PATH_MAX];
    const char *self = own_path();
    (void)snprintf(path, sizeof path, "%.*s%s/%s", (int)(basename(self) - self), self, family,
                   file);
    if (access(path, F_OK) != 0) {
        blocked(obstacle, rebuild_with_mpi_cure,
                "the program is built for another MPI: this ofishim has no drop-in for %s", family);
        return NULL;
    }
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (module == NULL)
        blocked(obstacle, rebuild_with_mpi_cure, "the drop-in does not load: %s", dlerror());
    return module;
}

static bool open_module(const char *library, enum armci_abi abi, struct obstacle *obstacle)
{
    loaded = open_for_mpi(find_mpi_of(library), takeover_module(abi), obstacle);
    loaded_abi = abi;
    return loaded != NULL;
}

void *load_mpi_drop_in(const void *mpi_function, struct obstacle *obstacle)
{
    void *module = open_for_mpi(mpi_function, MPI_DROP_IN_FILE, obstacle);
    return module != NULL ? dlsym(module, MPI_DROP_IN_FINDER) : NULL;
}

bool can_serve_through_mpi(const char *library)
{
    struct obstacle ignored;
    return is_mpi_drop_in_wanted() && load_mpi_drop_in(find_mpi_of(library), &ignored) != NULL;
}

bool load_drop_in(const char *library, enum armci_abi abi, struct symbol_source *drop_in,
                  struct obstacle *obstacle)
{
    if (loaded == NULL && !open_module(library, abi, obstacle)) return false;
    *drop_in = (struct symbol_source){dlsym, loaded};
    return abi == loaded_abi || blocked(obstacle, "build all of the program with one ARMCI",
                                        "the process holds both ComEx and ARMCI-MPI");
}

void stop_job(const char *library, const char *message)
{
    struct obstacle ignored;
    const bool launched = launcher_rank() >= 0;
    if (loaded != NULL || (launched && open_module(library, ABI_COMEX, &ignored))) {
        void (*stop)(const char *, bool) = dlsym(loaded, "ofishim_takeover_stop_job");
        if (stop != NULL) stop(message, launched);
    }
    refuse_without_mpi(message);
}
