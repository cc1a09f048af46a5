// Why a program cannot be served, and what its user can do about it.
#pragma once

#include <stdbool.h>

struct obstacle {
    char cause[1024];
    const char *cure;
};

// The cure for most obstacles. `ofishim doctor` puts the linker's flags in its place.
extern const char relink_cure[];
extern const char strip_cure[]; // It begins with relink_cure.
extern const char rebuild_with_mpi_cure[];
extern const char reinstall_cure[];

// Fills `obstacle` and returns false, for the caller to return in turn.
__attribute__((format(printf, 3, 4))) bool blocked(struct obstacle *obstacle, const char *cure,
                                                   const char *cause, ...);
