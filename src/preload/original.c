#include "preload/original.h"

#include "preload/launcher.h"
#include "preload/mpi_lookup.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

bool is_same_file(const void *one, const void *other)
{
    Dl_info first;
    Dl_info second;
    return dladdr(one, &first) != 0 && dladdr(other, &second) != 0 &&
           first.dli_fbase == second.dli_fbase;
}

struct nth_file {
    size_t skip;
    const char *name;
};

static int name_file(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)size;
    struct nth_file *file = user;
    file->name = info->dlpi_name;
    return file->skip-- == 0;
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
    Dl_info place;
    struct link_map *holder = NULL;
    if (dladdr1(address, &place, (void **)&holder, RTLD_DL_LINKMAP) == 0) return NULL;
    void *found = NULL;
    bool passed = false;
    // dlopen cannot be called inside dl_iterate_phdr.
    for (size_t index = 0; found == NULL; ++index) {
        struct nth_file file = {index, NULL};
        if (dl_iterate_phdr(name_file, &file) == 0) break;
        if (passed) found = defined_by(file.name, name);
        passed = passed || strcmp(file.name, holder->l_name) == 0;
    }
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
