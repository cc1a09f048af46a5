#include "preload/self.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

// The constructor has asked once, so later callers need not take the loader's lock.
const char *own_path(void)
{
    static const char *path;
    Dl_info place;
    if (path == NULL) path = dladdr(&path, &place) != 0 ? place.dli_fname : PRELOAD_NAME;
    return path;
}

const char *own_folder(void)
{
    static char folder[PATH_MAX];
    const char *path = own_path();
    const char *slash = strrchr(path, '/');
    if (*folder == '\0' && slash != NULL)
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
    return folder;
}
