// Decides, from a file alone, where each of its ARMCI functions gets its jump.
#pragma once

#include "preload/obstacle.h"
#include "preload/recognise.h"
#include "preload/symbol_source.h"

struct entry_point {
    const char *name;
    void *counterpart; // NULL: the drop-in has none, so a call must stop the job.
    uint64_t address;  // As the file counts, like those below.
    bool has_landing_pad;
    uint64_t hop_to; // Where the jump is, if the function begins with a hop; otherwise 0.

    uint64_t spare_start, spare_end; // The bytes that no patch has claimed yet.
    const char *shared_with;         // A different function that has the same address.
    bool may_stay;                   // It is safe to leave as it is.
};

struct entry_points {
    struct entry_point *list; // In the order of their addresses. The caller frees it.
    size_t count;
};

// Whether the file's symbols show all of an ARMCI that we know.
bool is_replaceable(const struct elf_image *image, struct held_armci armci,
                    struct obstacle *obstacle);

bool find_entry_points(const struct elf_image *image, struct symbol_source drop_in,
                       struct entry_points *entries, struct obstacle *obstacle);
