// Writes the jumps into this process. No page is ever writable and executable at once.
#pragma once

#include "preload/entry_points.h"

// Where a call goes: to `target`, with `third` as its third argument unless that is NULL.
struct route {
    const void *target;
    const void *third;
};

// Whether this process may execute memory that it has written.
bool may_write_code(struct obstacle *obstacle);

// `base` is what the loader added to the file's addresses. There is one route for each entry.
// After a failure the code is unusable, and the process must end.
bool write_jumps(uintptr_t base, const struct entry_points *entries, const struct route *routes,
                 struct obstacle *obstacle);
