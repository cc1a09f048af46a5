// Finds a command as a shell does. Nothing is allocated, so this also works between vfork and exec.
#pragma once

#include <limits.h>
#include <stdbool.h>

// Whether it is a regular file that this process may run.
bool is_executable(const char *path);

// False if no folder of PATH has such a file, or if the command has a slash.
bool find_on_path(const char *command, char path[PATH_MAX]);

// The real path of bin/ofishim, given that of lib/ofishim. Not for use after vfork.
bool find_tool(const char *folder, char path[PATH_MAX]);
