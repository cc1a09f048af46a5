// Stands in for MPI's one-sided functions under both of their names, since Fortran bindings and
// profilers call the PMPI_ ones. Each passes its arguments on untouched: to a tool that comes after
// us, if one defines that name, and else to the function's last stub. That one passes them to the
// MPI drop-in once it is loaded, and otherwise to the MPI.
#include "preload/mpi_stubs.h"

#include "preload/drop_in.h"
#include "preload/launcher.h"
#include "preload/loaded_file.h"
#include "preload/mpi_calls.h"
#include "preload/mpi_chain.h"
#include "preload/original.h"
#include "preload/switches.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

typedef _Atomic(void *) entry; // It holds a function.
typedef entry *(*finder)(const char *name, void *(*find_original)(const char *name));
static _Atomic(finder) find_served;

static struct obstacle obstacle;

// A program that only prepares for one may never make a window, and so gets no warning.
enum loading { NEVER, IF_WINDOWS_FOLLOW, WITH_WARNING };

static void load(void)
{
    if (is_mpi_drop_in_wanted())
        find_served = load_mpi_drop_in(find_in_mpi("PMPI_Win_free"), &obstacle);
}

static void warn_unless_loaded(void)
{
    if (is_mpi_drop_in_wanted() && find_served == NULL && launcher_rank() <= 0)
        (void)fprintf(stderr, "ofishim: warning: windows are left to MPI: %s\n", obstacle.cause);
}

// Memory that neighbours can map is slower to touch first, which only a created window repays.
static bool may_create_windows(void)
{
    struct loaded_file file;
    for (size_t index = 0; find_loaded_file(index, &file); ++index) {
        const char *name = basename(file.name);
        const bool is_caller = !starts_with(name, "libmpi") && !starts_with(name, "mca_") &&
                               segment_at(&file, PT_LOAD, (uintptr_t)&obstacle) == NULL;
        if (is_caller && (bytes_mention(file.dynamic_names, "Win_create") ||
                          bytes_mention(file.dynamic_names, "win_create")))
            return true;
    }
    return false;
}

// Where a stub goes.
struct route {
    _Atomic(entry *) entry; // `own`, or one of the drop-in's.
    entry own;              // At first, the function that finds the route.
    entry until_loaded;
};

static atomic_bool settled; // The drop-in has been loaded, or never will be.

static void *served_or_original(struct route *route, const char *name, enum loading loads)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_once_t warned = PTHREAD_ONCE_INIT;
    if (loads == WITH_WARNING || (loads == IF_WINDOWS_FOLLOW && may_create_windows())) {
        pthread_once(&once, load);
        settled = true;
    }
    if (loads == WITH_WARNING) pthread_once(&warned, warn_unless_loaded);
    const bool final = settled;
    const finder find = find_served;
    entry *served = find != NULL ? find(function_in(name), find_in_mpi) : NULL;
    if (served != NULL) {
        route->entry = served;
        return *served;
    }
    void *target = find_in_mpi(name);
    if (target == NULL) target = require_original(name);
    *(final ? &route->own : &route->until_loaded) = target;
    return target;
}

static void *tool_or_served(struct route *route, const char *name, enum loading loads)
{
    void *tool = find_in_tool(name);
    if (tool == NULL) return served_or_original(route, name, loads);
    route->own = tool;
    return tool;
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

// The search is a function of its own, so that the stub is one jump and saves no register.
#define STUB(linkage, symbol, name, count, resolve, loads)                                         \
    static struct route route_of_##symbol;                                                         \
    static uintptr_t find_and_call_##symbol(LIST_##count(PARAMETER))                               \
    {                                                                                              \
        void *target = settled ? NULL : route_of_##symbol.until_loaded;                            \
        if (target == NULL) target = resolve(&route_of_##symbol, name, loads);                     \
        return ((__typeof__(find_and_call_##symbol) *)target)(LIST_##count(ARGUMENT));             \
    }                                                                                              \
    static struct route route_of_##symbol = {.entry = &route_of_##symbol.own,                      \
                                             .own = (void *)find_and_call_##symbol};               \
    linkage uintptr_t symbol(LIST_##count(PARAMETER))                                              \
    {                                                                                              \
        void *target = *route_of_##symbol.entry;                                                   \
        return ((__typeof__(symbol) *)target)(LIST_##count(ARGUMENT));                             \
    }
#define STUBS(name, count, loads)                                                                  \
    STUB(EXPORT, MPI_##name, "MPI_" #name, count, tool_or_served, loads)                           \
    STUB(EXPORT, PMPI_##name, "PMPI_" #name, count, tool_or_served, loads)                         \
    STUB(static, last_##name, "PMPI_" #name, count, served_or_original, loads)
#define LOADER(name, count) STUBS(name, count, WITH_WARNING)
#define PRELUDE(name, count) STUBS(name, count, IF_WINDOWS_FOLLOW)
#define USER(name, count) STUBS(name, count, NEVER)
#define LOADERS(X)                                                                                 \
    MPI_WINDOW_MAKERS(X) MPI_LARGE_WINDOW_MAKERS(X) MPI_SPAWNERS(X) MPI_CALLBACK_MAKERS(X)
#define USERS(X)                                                                                   \
    MPI_WINDOW_USERS(X)                                                                            \
    MPI_REQUEST_OBSERVERS(X)                                                                       \
    MPI_LARGE_WINDOW_USERS(X)                                                                      \
    MPI_HANDLE_USERS(X) MPI_FORTRAN_CONVERTERS(X) MPI_INTEGER_CONVERTERS(X)

LOADERS(LOADER)
MPI_WINDOW_PRELUDES(PRELUDE)
USERS(USER)

// Sanitizers call dlsym before their own functions for strings work.
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix != '\0'; ++text, ++prefix)
        if (*text != *prefix) return NULL;
    return text;
}

const char *function_in(const char *name)
{
    return after(*name == 'P' ? name + 1 : name, "MPI_");
}

bool is_stubbed(const char *name)
{
#define NAME(symbol) #symbol,
    static const char *const getters[] = {MPI_FORTRAN_ATTRIBUTE_GETTERS(NAME)};
    const char *function = function_in(name);
    if (function != NULL) return last_stub(function) != NULL;
    for (size_t i = 0; i < sizeof getters / sizeof *getters; ++i) {
        const char *rest = after(name, getters[i]);
        if (rest != NULL && *rest == '\0') return true;
    }
    return false;
}

void *last_stub(const char *function)
{
#define ENTRY(name, count) {#name, (void *)last_##name},
    static const struct {
        const char *function;
        void *stub;
    } stubs[] = {LOADERS(ENTRY) MPI_WINDOW_PRELUDES(ENTRY) USERS(ENTRY)};
    for (size_t i = 0; i < sizeof stubs / sizeof *stubs; ++i)
        if (strcmp(stubs[i].function, function) == 0) return stubs[i].stub;
    return NULL;
}

#define GETTER(symbol)                                                                             \
    EXPORT void symbol(void *window, void *key, void *value, void *flag, void *error)              \
    {                                                                                              \
        __typeof__(symbol) *theirs = require_original(#symbol);                                    \
        const finder find = find_served;                                                           \
        if (find == NULL) {                                                                        \
            theirs(window, key, value, flag, error);                                               \
            return;                                                                                \
        }                                                                                          \
        void (*ours)(__typeof__(theirs), void *, void *, void *, void *, void *) =                 \
            *find("fortran_attribute", find_in_mpi);                                               \
        ours(theirs, window, key, value, flag, error);                                             \
    }

MPI_FORTRAN_ATTRIBUTE_GETTERS(GETTER)
