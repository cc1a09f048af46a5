#include "preload/executable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef OFISHIM_LIB_TO_BIN
#define OFISHIM_LIB_TO_BIN "../bin"
#endif

bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool find_on_path(const char *command, char path[PATH_MAX])
{
    if (strchr(command, '/') != NULL) return false;
    const char *folders = getenv("PATH");
    for (const char *folder = folders != NULL ? folders : "/bin:/usr/bin"; folder != NULL;) {
        const char *end = strchrnul(folder, ':');
        (void)snprintf(path, PATH_MAX, "%.*s%s/%s", (int)(end - folder), folder,
                       end == folder ? "." : "", command);
        if (is_executable(path)) return true;
        folder = *end == '\0' ? NULL : end + 1;
    }
    return false;
}

// A build tree has bin beside lib, whatever is configured.
bool find_tool(const char *folder, char path[PATH_MAX])
{
    static const char *const places[] = {"../" OFISHIM_LIB_TO_BIN, "../../bin"};
    for (size_t i = 0; i < sizeof places / sizeof *places; ++i) {
        char candidate[PATH_MAX];
        (void)snprintf(candidate, sizeof candidate, "%s/%s/ofishim", folder, places[i]);
        if (is_executable(candidate) && realpath(candidate, path) != NULL) return true;
    }
    return false;
}
