// Follows a job into the programs that it starts. Otherwise a script that sets LD_PRELOAD, or a
// program that the loader preloads nothing into, would run on its own ARMCI without a word.
// These calls may come between vfork and exec, so they allocate nothing.
#include "preload/launcher.h"
#include "preload/self.h"
#include "preload/unreachable.h"

#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

static const char variable[] = "LD_PRELOAD=";

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} next;

__attribute__((constructor)) static void find_next(void)
{
    if (next.posix_spawnp != NULL) return;
    own_path();
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    next.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

// What one of the calls below was asked to do. With `process`, it is a spawn.
struct start {
    const char *file;
    bool searches_path;
    char *const *arguments;
    pid_t *process;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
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
    if (!start->searches_path || strchr(start->file, '/') != NULL) {
        check_file(start->file);
        return;
    }
    for (const char *folder = getenv("PATH"); folder != NULL;) {
        const char *end = strchrnul(folder, ':');
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%.*s%s%s", (int)(end - folder), folder,
                       end == folder ? "" : "/", start->file);
        if (access(path, X_OK) == 0) {
            check_file(path);
            return;
        }
        folder = *end == '\0' ? NULL : end + 1;
    }
}

static int call_next(const struct start *start, char *const *environment)
{
    if (start->process == NULL)
        return (start->searches_path ? next.execvpe : next.execve)(start->file, start->arguments,
                                                                   environment);
    return (start->searches_path ? next.posix_spawnp : next.posix_spawn)(
        start->process, start->file, start->actions, start->attributes, start->arguments,
        environment);
}

static int start_program(struct start start, char *const *environment)
{
    find_next(); // Another library's constructor may run before ours.
    check_program(&start);
    size_t count = 0;
    const char *theirs = "";
    for (; environment != NULL && environment[count] != NULL; ++count)
        if (strncmp(environment[count], variable, strlen(variable)) == 0)
            theirs = environment[count] + strlen(variable);
    // LD_PRELOAD cannot name a path that has a space; `ofishim run` then sets LD_LIBRARY_PATH.
    const char *ours = strchr(own_path(), ' ') == NULL ? own_path() : PRELOAD_NAME;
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
    return start_program((struct start){.file = file, .searches_path = true, .arguments = argv},
                         envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return start_program((struct start){.file = file, .searches_path = true, .arguments = argv},
                         environ);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    pid_t unwanted = 0;
    return start_program(
        (struct start){path, false, argv, pid != NULL ? pid : &unwanted, file_actions, attrp},
        envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file,
                        const posix_spawn_file_actions_t *file_actions,
                        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    pid_t unwanted = 0;
    return start_program(
        (struct start){file, true, argv, pid != NULL ? pid : &unwanted, file_actions, attrp}, envp);
}
