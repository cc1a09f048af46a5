#include "preload/original.h"

#include "preload/launcher.h"
#include "preload/loaded_file.h"
#include "preload/mpi_lookup.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

bool is_same_file(const void *one, const void *other)
{
    Dl_info first;
    Dl_info second;
    return dladdr(one, &first) != 0 && dladdr(other, &second) != 0 &&
           first.dli_fbase == second.dli_fbase;
}

// dlsym also looks in the libraries that this one needs.
static void *defined_by(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL) return NULL;
    void *found = plain_dlsym(library, name);
    Dl_info place;
    if (found != NULL && dladdr(found, &place) != 0 && strcmp(place.dli_fname, path) == 0)
        return found;
    dlclose(library);
    return NULL;
}

void *find_after(const void *address, const char *name)
{
    struct loaded_file file;
    size_t index = 0;
    void *found = NULL;
    if (!find_holder((uintptr_t)address, &file, &index)) return NULL;
    while (found == NULL && find_loaded_file(++index, &file)) found = defined_by(file.name, name);
    return found;
}

void *find_original(const char *name)
{
    void *found = plain_dlsym(RTLD_NEXT, name);
    return found != NULL ? found : find_after((const void *)find_after, name);
}

void *require_original(const char *name)
{
    void *found = find_original(name);
    if (found != NULL) return found;
    char message[128];
    (void)snprintf(message, sizeof message, "the program called %s, which its MPI lacks", name);
    refuse_without_mpi(message);
}
