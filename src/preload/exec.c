// Follows a job into the programs that it starts. Otherwise a script that sets LD_PRELOAD, or a
// program that the loader preloads nothing into, would run on its own ARMCI without a word.
// Linux has no hook for an exec, so these are ordinary wrappers of public functions, which go on to
// the next definition. glibc's functions call each other directly, so each one is wrapped. Those
// that may come between vfork and exec allocate nothing. OFISHIM_FOLLOW_EXEC=off makes them all
// pass their arguments on unchanged.
#include "preload/executable.h"
#include "preload/forward.h"
#include "preload/launcher.h"
#include "preload/self.h"
#include "preload/switches.h"
#include "preload/unreachable.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

static const char variable[] = "LD_PRELOAD=";

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    int (*execveat)(int, const char *, char *const *, char *const *, int);
    __typeof__(system) *system;
    __typeof__(popen) *popen;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} next;

static bool follows;

// Another library's constructor may call us before ours has run.
static void find_next(void)
{
    if (next.posix_spawnp != NULL) return;
    own_path();
    follows = !is_switched_off("OFISHIM_FOLLOW_EXEC");
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.fexecve = dlsym(RTLD_NEXT, "fexecve");
#if __GLIBC_PREREQ(2, 34)
    next.execveat = dlsym(RTLD_NEXT, "execveat");
#endif
    next.system = dlsym(RTLD_NEXT, "system");
    next.popen = dlsym(RTLD_NEXT, "popen");
    next.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    next.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

// LD_PRELOAD cannot name a path that has a space; `ofishim run` then sets LD_LIBRARY_PATH.
static const char *own_entry(void)
{
    return strchr(own_path(), ' ') == NULL ? own_path() : PRELOAD_NAME;
}

// AddressSanitizer stops a program unless its own library is the first. ASAN_OPTIONS says so too,
// for a program that defines this itself, but is lost with the rest of an environment.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming)
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

// glibc gives a constructor the arguments of main.
__attribute__((constructor)) static void on_load(int count, char **arguments)
{
    (void)count;
    find_next();
    forward_to_ranks(arguments, own_folder(), own_entry());
}

// What one of the calls below was asked to do. With `process`, it is a spawn.
struct start {
    const char *file;
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_FOLDER } kind;
    char *const *arguments;
    pid_t *process;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    int descriptor, flags;
};

// Not inlined, so that the message takes stack only when there is one.
__attribute__((noinline)) static void refuse(const char *path, const struct obstacle *obstacle)
{
    char message[REFUSAL_SIZE];
    word_refusal(message, path, obstacle);
    refuse_without_mpi(message);
}

static void check_file(const char *path)
{
    struct obstacle obstacle;
    if (!is_within_reach(path, &obstacle)) refuse(path, &obstacle);
}

static void check_program(const struct start *start)
{
    char path[PATH_MAX];
    if (start->kind == BY_SEARCH && strchr(start->file, '/') == NULL) {
        if (find_on_path(start->file, path)) check_file(path);
    } else if (start->kind >= BY_DESCRIPTOR && start->descriptor != AT_FDCWD &&
               *start->file != '/') {
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d%s%s", start->descriptor,
                       *start->file != '\0' ? "/" : "", start->file);
        check_file(path);
    } else {
        check_file(start->file);
    }
}

static int call_next(const struct start *start, char *const *environment)
{
    const bool searches = start->kind == BY_SEARCH;
    if (start->process != NULL)
        return (searches ? next.posix_spawnp : next.posix_spawn)(start->process, start->file,
                                                                 start->actions, start->attributes,
                                                                 start->arguments, environment);
    if (start->kind == BY_DESCRIPTOR)
        return next.fexecve(start->descriptor, start->arguments, environment);
    if (start->kind == BY_FOLDER)
        return next.execveat(start->descriptor, start->file, start->arguments, environment,
                             start->flags);
    return (searches ? next.execvpe : next.execve)(start->file, start->arguments, environment);
}

static int start_program(struct start start, char *const *environment)
{
    find_next();
    if (!follows) return call_next(&start, environment);
    check_program(&start);
    size_t count = 0;
    const char *theirs = "";
    for (; environment != NULL && environment[count] != NULL; ++count)
        if (strncmp(environment[count], variable, strlen(variable)) == 0)
            theirs = environment[count] + strlen(variable);
    const char *ours = own_entry();
    if (strstr(theirs, PRELOAD_NAME) != NULL) return call_next(&start, environment);

    char setting[sizeof variable + strlen(theirs) + 1 + strlen(ours)];
    (void)snprintf(setting, sizeof setting, "%s%s%s%s", variable, theirs,
                   *theirs == '\0' ? "" : ":", ours);
    char *copy[count + 2];
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i)
        if (strncmp(environment[i], variable, strlen(variable)) != 0) copy[kept++] = environment[i];
    copy[kept++] = setting;
    copy[kept] = NULL;
    return call_next(&start, copy);
}

// The arguments are `first` and then `rest`, up to a null pointer. The environment may follow that.
static int start_listed(struct start start, const char *first, va_list rest, bool has_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word != NULL; word = va_arg(counted, const char *)) ++count;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; ++i) arguments[i] = va_arg(rest, char *);
    start.arguments = arguments;
    return start_program(start, has_environment ? va_arg(rest, char *const *) : environ);
}

static void put_quoted(const char *text, FILE *stream)
{
    (void)fputc('\'', stream);
    for (; *text != '\0'; ++text)
        (void)(*text == '\'' ? fputs("'\\''", stream) : fputc(*text, stream));
    (void)fputc('\'', stream);
}

// The command in a shell that has this library, for the caller to free. Null if the command is to
// run as it is.
static char *in_preloaded_shell(const char *command)
{
    find_next();
    const char *theirs = getenv("LD_PRELOAD");
    if (!follows || command == NULL || (theirs != NULL && strstr(theirs, PRELOAD_NAME) != NULL))
        return NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream == NULL) return NULL;
    (void)fputs("export LD_PRELOAD=\"${LD_PRELOAD:+$LD_PRELOAD:}\"", stream);
    put_quoted(own_entry(), stream);
    (void)fputs("; exec /bin/sh -c ", stream);
    put_quoted(command, stream);
    (void)fputs(" sh", stream);
    (void)fclose(stream);
    return text;
}

// The parameters have the names that glibc declares.
EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return start_program((struct start){.file = path, .arguments = argv}, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return start_program((struct start){.file = path, .arguments = argv}, environ);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return start_program((struct start){.file = file, .kind = BY_SEARCH, .arguments = argv}, envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return start_program((struct start){.file = file, .kind = BY_SEARCH, .arguments = argv},
                         environ);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    pid_t unwanted = 0;
    return start_program((struct start){path, BY_PATH, argv, pid != NULL ? pid : &unwanted,
                                        file_actions, attrp, 0, 0},
                         envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file,
                        const posix_spawn_file_actions_t *file_actions,
                        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    pid_t unwanted = 0;
    return start_program((struct start){file, BY_SEARCH, argv, pid != NULL ? pid : &unwanted,
                                        file_actions, attrp, 0, 0},
                         envp);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LISTED(function, file_parameter, how, has_environment)                                     \
    EXPORT int function(const char *file_parameter, const char *arg, ...)                          \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        const struct start start = {.file = (file_parameter), .kind = (how)};                      \
        const int result = start_listed(start, arg, rest, has_environment);                        \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

LISTED(execl, path, BY_PATH, false)
LISTED(execle, path, BY_PATH, true)
LISTED(execlp, file, BY_SEARCH, false)

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    return start_program(
        (struct start){.file = "", .kind = BY_DESCRIPTOR, .arguments = argv, .descriptor = fd},
        envp);
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    return start_program(
        (struct start){
            .file = path, .kind = BY_FOLDER, .arguments = argv, .descriptor = fd, .flags = flags},
        envp);
}
#endif

EXPORT int system(const char *command)
{
    char *ours = in_preloaded_shell(command);
    const int status = next.system(ours != NULL ? ours : command);
    free(ours);
    return status;
}

EXPORT FILE *popen(const char *command, const char *modes)
{
    char *ours = in_preloaded_shell(command);
    FILE *stream = next.popen(ours != NULL ? ours : command, modes);
    free(ours);
    return stream;
}
