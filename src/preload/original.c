#include "preload/original.h"

#include "preload/launcher.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>

bool is_same_file(const void *one, const void *other)
{
    Dl_info first;
    Dl_info second;
    return dladdr(one, &first) != 0 && dladdr(other, &second) != 0 &&
           first.dli_fbase == second.dli_fbase;
}

// A library's scope is itself and what it needs.
static void *find_in(void *library, const char *name)
{
    void *found = library != NULL ? dlsym(library, name) : NULL;
    return found != NULL && !is_same_file(found, (const void *)find_in) ? found : NULL;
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

void *find_original(const char *name)
{
    static _Atomic(void *) last_holder;
    void *found = dlsym(RTLD_NEXT, name);
    if (found == NULL) found = find_in(last_holder, name);
    // dlopen cannot be called inside dl_iterate_phdr.
    for (size_t index = 1; found == NULL; ++index) {
        struct nth_file file = {index, NULL};
        if (dl_iterate_phdr(name_file, &file) == 0) break;
        void *library = dlopen(file.name, RTLD_LAZY | RTLD_NOLOAD);
        found = find_in(library, name);
        if (found != NULL) last_holder = library;
        if (found == NULL && library != NULL) dlclose(library);
    }
    return found;
}

void *require_original(const char *name)
{
    void *found = find_original(name);
    if (found != NULL) return found;
    char message[128];
    (void)snprintf(message, sizeof message, "the program called %s, which its MPI lacks", name);
    refuse_without_mpi(message);
}
