// Writes the jumps into this process. No page is ever writable and executable at once.
#pragma once

#include "preload/entry_points.h"

// Where a call goes: to `target`, with `third` as its third argument unless that is NULL.
struct route {
    const void *target;
    const void *third;
};

// Whether this process may execute memory that it has written, both its own and that file's.
bool may_write_code(const char *path, struct obstacle *obstacle);

enum patching {
    PATCHED,
    UNTOUCHED, // It failed before any of the program had changed.
    BROKEN,    // Some of the program's code cannot execute, so the process must end.
};

// `base` is what the loader added to the file's addresses. There is one route for each entry.
enum patching write_jumps(uintptr_t base, const struct entry_points *entries,
                          const struct route *routes, struct obstacle *obstacle);
