// A tool that comes after us may find the function that it wraps with dlsym, and would then hand
// our windows straight to the MPI. So a lookup that would give the MPI's own definition of a served
// function gives that function's last stub. Every other lookup is the C library's alone.
#include "preload/mpi_lookup.h"

#include "preload/mpi_chain.h"
#include "preload/mpi_setting.h"
#include "preload/mpi_stubs.h"
#include "preload/original.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

// dlsym tells its caller by the return address, so ours must end in a jump. Only these processors
// can jump to another library.
#if defined __x86_64__
#define DLSYM_VERSION "GLIBC_2.2.5"
#elif defined __aarch64__
#define DLSYM_VERSION "GLIBC_2.17"
#endif

typedef void *(*lookup)(void *handle, const char *name);

static lookup next_dlsym(void)
{
#ifdef DLSYM_VERSION
    static _Atomic(lookup) next;
    if (next == NULL) {
        // Another library may wrap it too.
        const lookup of_libc = (lookup)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
        next = (lookup)of_libc(RTLD_NEXT, "dlsym");
    }
    return next;
#else
    return dlsym;
#endif
}

// The variable keeps the call from becoming a jump.
void *plain_dlsym(void *handle, const char *name)
{
    void *volatile found = next_dlsym()(handle, name);
    return found;
}

#ifdef DLSYM_VERSION
// What follows MPI_ or PMPI_, or null. Sanitizers call dlsym before their strncmp works.
static const char *function_in(const char *name)
{
    if (*name == 'P') ++name;
    return name[0] == 'M' && name[1] == 'P' && name[2] == 'I' && name[3] == '_' ? name + 4 : NULL;
}

static bool leads_to_mpi(void *handle, const char *name, const void *caller)
{
    if (handle != RTLD_NEXT) return is_in_mpi(plain_dlsym(handle, name));
    // The MPI may have been loaded before a tool that needs it.
    const void *next = find_after(caller, name);
    return is_in_mpi(next != NULL ? next : find_in_mpi(name));
}

// Not inlined, so that no variable of its own keeps the caller from jumping.
__attribute__((noinline)) static void *redirect(void *handle, const char *name, const void *caller)
{
    const char *function = handle != RTLD_DEFAULT ? function_in(name) : NULL;
    void *stub = function != NULL ? last_stub(function) : NULL;
    if (stub == NULL || !is_mpi_drop_in_wanted() || !leads_to_mpi(handle, name, caller))
        return NULL;
    (void)dlerror(); // A lookup that succeeds leaves no error.
    return stub;
}

#ifdef __clang__
#define ALLOWS_JUMP
#define JUMP __attribute__((musttail))
#else
#define ALLOWS_JUMP                                                                                \
    __attribute__((optimize("O2", "optimize-sibling-calls"), no_instrument_function,               \
                   no_profile_instrument_function))
#define JUMP
#endif

// The parameters have the names that glibc declares.
ALLOWS_JUMP __attribute__((visibility("default"))) void *dlsym(void *handle, const char *name)
{
    void *stub = redirect(handle, name, __builtin_return_address(0));
    if (stub != NULL) return stub;
    JUMP return next_dlsym()(handle, name);
}
#endif
