// Decides what happens to the ARMCI that a file holds. The preloaded library asks about each file
// of a real process, and then acts. `ofishim doctor` asks about each file that the process would
// load.
#pragma once

#include "preload/entry_points.h"
#include "preload/families.h"

#include <limits.h>

struct mpi_library {
    const char *path; // Null unless the process has an MPI in a shared library.
    struct symbol_source symbols;
};

// What a decision needs to know of the process around the file.
struct process {
    const char *folder;       // lib/ofishim.
    const char *library_path; // Its LD_LIBRARY_PATH, or null.
    enum armci_abi abi;       // Of the ARMCI that has been taken over, if any has.
    void *user;
    struct mpi_library (*find_mpi)(void *user);
    // Returns null, or why the drop-in does not load into the process.
    const char *(*load)(void *user, const char *path, struct symbol_source *symbols);
};

struct drop_in {
    char path[PATH_MAX];
    struct symbol_source symbols;
};

enum way {
    WAY_NONE,      // The file holds no ARMCI, or holds ours.
    WAY_TAKEOVER,  // Its entry points jump to the drop-in.
    WAY_MPI,       // It keeps its ARMCI, whose one-sided MPI calls are served.
    WAY_LIBFABRIC, // It keeps ComEx's own port to libfabric, on the libfabric drop-in.
    WAY_REFUSED,
};

struct decision {
    enum way way;
    struct held_armci armci;
    struct elf_image image;      // The file, with any symbols from its debug file.
    struct obstacle obstacle;    // To a takeover, for WAY_MPI and WAY_REFUSED.
    struct drop_in drop_in;      // For WAY_TAKEOVER and WAY_MPI.
    struct entry_points entries; // For WAY_TAKEOVER.
};

// `image` is the file at `path`. Call free_decision afterwards.
void decide(const char *path, const struct elf_image *image, struct process *process,
            struct decision *decision);

void free_decision(struct decision *decision);

// The next best way, for a takeover that has met an obstacle before it changed anything.
void decide_without_takeover(const struct elf_image *image, const struct process *process,
                             struct decision *decision);

// Gives the path of that file in the folder for the process's MPI.
bool find_drop_in(const struct process *process, const char *file, struct drop_in *drop_in,
                  struct obstacle *obstacle);
// As find_drop_in, and loads the file.
bool load_drop_in(const struct process *process, const char *file, struct drop_in *drop_in,
                  struct obstacle *obstacle);
bool load_windows_drop_in(const struct process *process, struct drop_in *drop_in,
                          struct obstacle *obstacle);
