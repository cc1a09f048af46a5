#include "preload/mpi_binding.h"

#include "preload/loaded_file.h"
#include "preload/mpi_chain.h"
#include "preload/mpi_lookup.h"
#include "preload/mpi_stubs.h"
#include "preload/original.h"
#include "preload/switches.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

// These files have only the global scope, and are never unloaded.
static size_t files_at_start;

bool is_own_export(const void *function)
{
    return is_same_file(function, &files_at_start);
}

// Where a file's symbols are looked for after the global scope, or null. The caller closes it.
static void *open_private_scope(size_t index)
{
    struct loaded_file root;
    if (index < files_at_start || !find_loaded_file(opened_with(index), &root)) return NULL;
    return dlopen(root.name, RTLD_LAZY | RTLD_NOLOAD);
}

static void *binding_in(void *scope, const char *name, void *found)
{
    const bool ours = is_own_export(found);
    void *global = ours ? plain_dlsym(RTLD_NEXT, name) : found;
    if (global != NULL && !is_in_promoted_mpi(global))
        return ours && !is_mpi_drop_in_wanted() ? global : found;
    void *theirs = scope != NULL ? plain_dlsym(scope, name) : NULL;
    if (theirs == NULL) return global != NULL ? found : NULL;
    if (!ours || !is_mpi_drop_in_wanted()) return theirs;
    // The stub by that name would go on to whichever private library was loaded first.
    const char *function = function_in(name);
    if (function == NULL) return found;
    return is_mpi_of(scope, theirs) ? last_stub(function) : theirs;
}

void *binding_for(const char *name, void *found, const void *caller)
{
    struct loaded_file file;
    size_t index = 0;
    void *scope = find_holder((uintptr_t)caller, &file, &index) ? open_private_scope(index) : NULL;
    void *binding = binding_in(scope, name, found);
    if (scope != NULL) dlclose(scope);
    return binding;
}

// Whether a slot that is bound lazily must be filled now. Any other is left to the loader, which
// alone knows whether the file was opened with RTLD_DEEPBIND.
static bool would_bind_wrongly(void *scope, const char *name)
{
    if (scope == NULL) return false;
    void *global = plain_dlsym(RTLD_NEXT, name);
    if (global != NULL && !is_in_promoted_mpi(global)) return false;
    void *theirs = plain_dlsym(scope, name);
    return theirs != NULL &&
           !(is_mpi_of(scope, theirs) && theirs == find_after(&files_at_start, name));
}

static void rebind_table(const struct loaded_file *file, void *scope, int64_t table)
{
    const struct relocations all = relocations_in(file, table);
    for (size_t i = 0; i < all.count; ++i) {
        const Elf64_Sym *symbol = &all.symbols[ELF64_R_SYM(all.entries[i].r_info)];
        const char *name = file->dynamic_names.start + symbol->st_name;
        const bool finds_dlsym = strcmp(name, "dlvsym") == 0 && is_mpi_drop_in_wanted();
        if (!finds_dlsym && !is_stubbed(name) && (scope == NULL || function_in(name) == NULL))
            continue;
        void **slot = (void **)(file->base + all.entries[i].r_offset);
        const Elf64_Phdr *segment = segment_at(file, PT_LOAD, (uintptr_t)slot);
        if (segment == NULL || (segment->p_flags & PF_W) == 0) continue;
        if (finds_dlsym) {
            write_slot(file, slot, dlvsym_stand_in());
            continue;
        }
        void *found = plain_dlsym(RTLD_DEFAULT, name);
        void *binding = binding_in(scope, name, found);
        if (binding == found || (binding == NULL && ELF64_ST_BIND(symbol->st_info) != STB_WEAK))
            continue;
        // Until its first call, a slot that is bound lazily leads into its own file.
        const bool is_lazy = table == DT_JMPREL && segment_at(file, PT_LOAD, (uintptr_t)*slot);
        if (is_lazy ? would_bind_wrongly(scope, name) : found != NULL && *slot == found)
            write_slot(file, slot, binding);
    }
}

static void rebind_file(const struct loaded_file *file, size_t index)
{
    if (!bytes_mention(file->dynamic_names, "MPI_") &&
        !bytes_mention(file->dynamic_names, "_win_get_attr"))
        return;
    const int saved_errno = errno;
    void *scope = open_private_scope(index);
    rebind_table(file, scope, DT_RELA);
    rebind_table(file, scope, DT_JMPREL);
    if (scope != NULL) dlclose(scope);
    (void)dlerror(); // The program must not find our failed lookups there.
    errno = saved_errno;
}

// The loader runs initialisers one at a time, so this needs no lock of its own.
void rebind_mpi_names(const void *address)
{
    struct loaded_file file;
    size_t index = 0;
    if (files_at_start != 0) {
        if (find_holder((uintptr_t)address, &file, &index) && index >= files_at_start)
            rebind_file(&file, index);
        return;
    }
    while (find_loaded_file(files_at_start, &file)) ++files_at_start;
    for (; find_loaded_file(index, &file); ++index)
        if (segment_at(&file, PT_LOAD, (uintptr_t)&files_at_start) == NULL)
            rebind_file(&file, index);
}
