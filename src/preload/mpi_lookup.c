// A tool that comes after us may find the function that it wraps with dlsym, and would then hand
// our windows straight to the MPI. So a lookup that would give the MPI's own definition of a served
// function gives that function's last stub. One that would give our own export gives what its
// caller is to be bound to, which may be nothing. Every other lookup is the C library's alone.
#include "preload/mpi_lookup.h"

#include "preload/mpi_binding.h"
#include "preload/mpi_chain.h"
#include "preload/mpi_stubs.h"
#include "preload/original.h"
#include "preload/switches.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

// dlsym tells its caller by the return address, so ours must end in a jump. Only these processors
// can jump to another library.
#if defined __x86_64__
#define DLSYM_VERSION "GLIBC_2.2.5"
#elif defined __aarch64__
#define DLSYM_VERSION "GLIBC_2.17"
#endif

typedef void *(*lookup)(void *handle, const char *name);

static lookup libc_dlsym(void)
{
#ifdef DLSYM_VERSION
    static _Atomic(lookup) of_libc;
    if (of_libc == NULL) of_libc = (lookup)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    return of_libc;
#else
    return dlsym;
#endif
}

// The variable keeps the call from becoming a jump.
void *plain_dlsym(void *handle, const char *name)
{
    void *volatile found = libc_dlsym()(handle, name);
    return found;
}

#ifdef DLSYM_VERSION
// Another library may wrap dlsym too.
static lookup next_dlsym(void)
{
    static _Atomic(lookup) next;
    if (next == NULL) next = (lookup)plain_dlsym(RTLD_NEXT, "dlsym");
    return next;
}

static void *look_up(void *handle, const char *name, const void *caller)
{
    if (handle != RTLD_NEXT) return plain_dlsym(handle, name);
    // The MPI may have been loaded before a tool that needs it.
    void *next = find_after(caller, name);
    return next != NULL ? next : find_in_mpi(name);
}

// A lookup that fails leaves an error, and one that succeeds leaves none.
static void *answer(void *found, const char *name)
{
    (void)dlerror();
    return found != NULL ? found : plain_dlsym(RTLD_NEXT, name);
}

struct redirection {
    bool applies;
    void *result;
};

// Not inlined, so that no variable of its own keeps the caller from jumping.
__attribute__((noinline)) static struct redirection redirect(void *handle, const char *name,
                                                             const void *caller)
{
    if (!is_stubbed(name)) return (struct redirection){false, NULL};
    void *found = look_up(handle, name, caller);
    if (is_own_export(found)) {
        found = binding_for(name, found, handle == RTLD_DEFAULT ? caller : NULL);
        return (struct redirection){true, answer(found, name)};
    }
    const char *function = function_in(name);
    if (handle == RTLD_DEFAULT || function == NULL || !is_mpi_drop_in_wanted() || !is_in_mpi(found))
        return (struct redirection){false, NULL};
    return (struct redirection){true, answer(last_stub(function), name)};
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
    const struct redirection ours = redirect(handle, name, __builtin_return_address(0));
    if (ours.applies) return ours.result;
    JUMP return next_dlsym()(handle, name);
}

// Its caller may be the next wrapper, so it goes straight on to the C library.
ALLOWS_JUMP static void *last_dlsym(void *handle, const char *name)
{
    const struct redirection ours = redirect(handle, name, __builtin_return_address(0));
    if (ours.applies) return ours.result;
    JUMP return libc_dlsym()(handle, name);
}

ALLOWS_JUMP static void *dlvsym_for_tools(void *handle, const char *name, const char *version)
{
    if (strcmp(name, "dlsym") == 0) return (void *)last_dlsym;
    JUMP return dlvsym(handle, name, version);
}

void *dlvsym_stand_in(void)
{
    return (void *)dlvsym_for_tools;
}
#else
void *dlvsym_stand_in(void)
{
    return (void *)dlvsym;
}
#endif
