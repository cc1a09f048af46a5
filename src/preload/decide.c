#include "preload/decide.h"

#include "preload/code_pages.h"
#include "preload/debug_symbols.h"
#include "preload/mpi_calls.h"
#include "preload/switches.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool find_drop_in(const struct process *process, const char *file, struct drop_in *drop_in,
                  struct obstacle *obstacle)
{
    const struct mpi_library mpi = process->find_mpi(process->user);
    if (mpi.path == NULL) return blocked(obstacle, relink_cure, "its MPI is not a shared library");
    const struct mpi_family *family = recognise_mpi(mpi.path, mpi.symbols);
    if (family == NULL)
        return blocked(obstacle, "build the program with Open MPI or an MPI of the MPICH family",
                       "no drop-in can be built for that MPI: %s", mpi.path);
    char *path = drop_in->path;
    const int length = snprintf(path, PATH_MAX, "%s/%s", process->folder, family->folder);
    if (length >= PATH_MAX || access(path, F_OK) != 0)
        return blocked(obstacle, rebuild_with_mpi_cure,
                       "the program is built for another MPI: this ofishim has no drop-in for %s",
                       family->folder);
    (void)snprintf(path + length, (size_t)(PATH_MAX - length), "/%s", file);
    return access(path, R_OK) == 0 || blocked(obstacle, reinstall_cure, "%s is missing", path);
}

bool load_drop_in(const struct process *process, const char *file, struct drop_in *drop_in,
                  struct obstacle *obstacle)
{
    if (!find_drop_in(process, file, drop_in, obstacle)) return false;
    const char *failure = process->load(process->user, drop_in->path, &drop_in->symbols);
    return failure == NULL ||
           blocked(obstacle,
                   strstr(failure, "MPI") != NULL || strstr(failure, "ompi_") != NULL
                       ? rebuild_with_mpi_cure
                       : "take any older copy of that library off LD_LIBRARY_PATH, or build "
                         "ofishim in the environment that the job has",
                   "the drop-in does not load: %s", failure);
}

bool load_windows_drop_in(const struct process *process, struct drop_in *drop_in,
                          struct obstacle *obstacle)
{
    if (!is_mpi_drop_in_wanted())
        return blocked(obstacle, "unset it", "OFISHIM_MPI is off, so its windows are left to MPI");
    return load_drop_in(process, MPI_DROP_IN_FILE, drop_in, obstacle);
}

// If it is, the user or `ofishim run` chose to leave ComEx's own port to libfabric in place.
static bool is_on_libfabric_drop_in(const struct process *process)
{
    return process->library_path != NULL &&
           strstr(process->library_path, "/ofishim/libfabric") != NULL;
}

static bool can_take_over(const char *path, const struct process *process,
                          struct decision *decision)
{
    const struct elf_image *image = &decision->image;
    struct obstacle *obstacle = &decision->obstacle;
    const enum armci_abi abi = decision->armci.abi;
    if (!is_replaceable(image, decision->armci, obstacle)) return false;
    if (process->abi != ABI_UNKNOWN && process->abi != abi)
        return blocked(obstacle, "build all of the program with one ARMCI",
                       "the process holds both ComEx and ARMCI-MPI");
    return may_write_code(path, obstacle) &&
           load_drop_in(process, takeover_module(abi), &decision->drop_in, obstacle) &&
           find_entry_points(image, decision->drop_in.symbols, &decision->entries, obstacle);
}

void decide(const char *path, const struct elf_image *image, struct process *process,
            struct decision *decision)
{
    decision->image = *image;
    decision->armci = identify_armci(path, &decision->image);
    decision->entries = (struct entry_points){0};
    if (!decision->armci.present || decision->armci.ours) {
        decision->way = WAY_NONE;
    } else if (is_on_libfabric_drop_in(process) && opens_libfabric(image)) {
        decision->way = WAY_LIBFABRIC;
    } else if (can_take_over(path, process, decision)) {
        decision->way = WAY_TAKEOVER;
        process->abi = decision->armci.abi;
    } else {
        decide_without_takeover(image, process, decision);
    }
}

void free_decision(struct decision *decision)
{
    free(decision->entries.list);
    free_debug_symbols(&decision->image);
}

void decide_without_takeover(const struct elf_image *image, const struct process *process,
                             struct decision *decision)
{
    struct obstacle ignored;
    const bool served =
        uses_mpi_windows(image) && load_windows_drop_in(process, &decision->drop_in, &ignored);
    decision->way = served ? WAY_MPI : WAY_REFUSED;
}
