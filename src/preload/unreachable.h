// Programs that the loader will not preload a library into.
#pragma once

#include "preload/obstacle.h"

// Whether running the file would give the process another identity or further capabilities.
bool gains_privilege(const char *path);

// False only if the program at `path` uses an ARMCI other than ours, and ignores LD_PRELOAD.
bool is_within_reach(const char *path, struct obstacle *obstacle);
