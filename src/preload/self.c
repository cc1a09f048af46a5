#include "preload/self.h"

#include <dlfcn.h>
#include <stddef.h>

// The constructor has asked once, so later callers need not take the loader's lock.
const char *own_path(void)
{
    static const char *path;
    Dl_info place;
    if (path == NULL) path = dladdr(&path, &place) != 0 ? place.dli_fname : PRELOAD_NAME;
    return path;
}
