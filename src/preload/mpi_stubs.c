// Stands in for MPI's one-sided functions under both of their names, since Fortran bindings and
// profilers call the PMPI_ ones. Each passes its arguments on untouched: to the MPI drop-in once a
// window has been made, and otherwise to the MPI.
#include "preload/drop_in.h"
#include "preload/launcher.h"
#include "preload/mpi_calls.h"
#include "preload/mpi_setting.h"
#include "preload/original.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default")))

typedef void *(*finder)(const char *name, void *(*find_original)(const char *name));
static _Atomic(finder) find_served;

static void load(void)
{
    struct obstacle obstacle;
    if (!is_mpi_drop_in_wanted()) return;
    find_served = load_mpi_drop_in(find_original("PMPI_Win_free"), &obstacle);
    if (find_served == NULL && launcher_rank() <= 0)
        (void)fprintf(stderr, "ofishim: warning: windows are left to MPI: %s\n", obstacle.cause);
}

// `name` is "PMPI_" and the function's. The answer is kept once it cannot change.
static void *served_or_original(_Atomic(void *) *kept, const char *name, bool makes_window)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_bool settled;
    if (makes_window) {
        pthread_once(&once, load);
        settled = true;
    }
    const bool final = settled;
    const finder find = find_served;
    void *target = find != NULL ? find(name + sizeof "PMPI", find_original) : NULL;
    if (target == NULL) target = require_original(name);
    if (final) *kept = target;
    return target;
}

// A profiler's own MPI_ function comes first, and reaches us again through PMPI_.
static void *profiled_or_served(_Atomic(void *) *kept, const char *name, bool makes_window)
{
    void *plain = require_original(name + 1);
    if (is_same_file(plain, find_original(name)))
        return served_or_original(kept, name, makes_window);
    *kept = plain;
    return plain;
}

#define LIST_0(X)
#define LIST_1(X) X(1)
#define LIST_2(X) LIST_1(X), X(2)
#define LIST_3(X) LIST_2(X), X(3)
#define LIST_4(X) LIST_3(X), X(4)
#define LIST_5(X) LIST_4(X), X(5)
#define LIST_6(X) LIST_5(X), X(6)
#define LIST_7(X) LIST_6(X), X(7)
#define LIST_8(X) LIST_7(X), X(8)
#define LIST_9(X) LIST_8(X), X(9)
#define LIST_10(X) LIST_9(X), X(10)
#define LIST_11(X) LIST_10(X), X(11)
#define LIST_12(X) LIST_11(X), X(12)
#define LIST_13(X) LIST_12(X), X(13)
#define PARAMETER(n) uintptr_t word_##n
#define ARGUMENT(n) word_##n

#define STUB(symbol, name, count, resolve, makes_window)                                           \
    EXPORT int symbol(LIST_##count(PARAMETER))                                                     \
    {                                                                                              \
        static _Atomic(void *) kept;                                                               \
        void *target = atomic_load_explicit(&kept, memory_order_acquire);                          \
        if (__builtin_expect(target == NULL, 0)) target = resolve(&kept, name, makes_window);      \
        return ((__typeof__(symbol) *)target)(LIST_##count(ARGUMENT));                             \
    }
#define STUBS(name, count, makes_window)                                                           \
    STUB(PMPI_##name, "PMPI_" #name, count, served_or_original, makes_window)                      \
    STUB(MPI_##name, "PMPI_" #name, count, profiled_or_served, makes_window)
#define MAKER(name, count) STUBS(name, count, true)
#define USER(name, count) STUBS(name, count, false)

MPI_WINDOW_MAKERS(MAKER)
MPI_LARGE_WINDOW_MAKERS(MAKER)
MPI_WINDOW_USERS(USER)
MPI_LARGE_WINDOW_USERS(USER)

// The MPI answers for the window's handle, and the drop-in then corrects what it knows better.
#define GETTER(symbol)                                                                             \
    EXPORT void symbol(void *window, void *key, void *value, void *flag, void *error)              \
    {                                                                                              \
        ((__typeof__(symbol) *)require_original(#symbol))(window, key, value, flag, error);        \
        const finder find = find_served;                                                           \
        if (find == NULL) return;                                                                  \
        ((void (*)(void *, void *, void *))find("fortran_attribute", find_original))(window, key,  \
                                                                                     value);       \
    }

MPI_FORTRAN_ATTRIBUTE_GETTERS(GETTER)
