#include "preload/handover.h"

#include "preload/elf_image.h"
#include "preload/launch_line.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char setting_prefix[] = "OFISHIM_";
static const char preload_entry[] = "LD_PRELOAD=";

struct handover {
    char **arguments;
    const char *folder, *library;
};

// The text lives as long as the launcher, which cannot do without memory either.
__attribute__((format(printf, 1, 2))) static char *printed(const char *pattern, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    const int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0) abort();
    return text;
}

static int name_length(const char *entry)
{
    return (int)strcspn(entry, "=");
}

static bool has_argument(const struct handover *launch, const char *part)
{
    for (char **word = launch->arguments + 1; *word != NULL; ++word)
        if (strstr(*word, part) != NULL) return true;
    return false;
}

static void warn(const struct handover *launch, const char *cause)
{
    for (char **word = launch->arguments + 1; *word != NULL; ++word) // The cure has been taken.
        if (strcmp(basename(*word), "ofishim") == 0 || strstr(*word, "ofishim run") != NULL) return;
    (void)fprintf(
        stderr,
        "ofishim: warning: the ranks that %s starts may run without ofishim: %s\n"
        "Cure: put `ofishim run --` just before the program, after the launcher's options\n",
        program_invocation_short_name, cause);
}

static void cannot_pass(const struct handover *launch)
{
    warn(launch, "it passes no environment on");
}

// A build tree has bin beside lib, whatever is configured.
static bool find_tool(const char *folder, char path[PATH_MAX])
{
#ifdef OFISHIM_LIB_TO_BIN
    if (realpath(printed("%s/../" OFISHIM_LIB_TO_BIN "/ofishim", folder), path) != NULL)
        return true;
#endif
    return realpath(printed("%s/../../bin/ofishim", folder), path) != NULL;
}

// Its -x serves only one program of the command line, and excludes mca_base_env_list. The agent
// that it puts before every rank's program has neither fault.
static void use_agent(const struct handover *launch, const char *variable)
{
    char tool[PATH_MAX];
    // It splits the agent at spaces, and passes it through the remote shell.
    if (!find_tool(launch->folder, tool) || strpbrk(tool, " \t\n=\"$`\\") != NULL) {
        warn(launch,
             "bin/ofishim is missing, or its path has a character that Open MPI cannot pass");
        return;
    }
    if (has_argument(launch, "orte_fork_agent") || has_argument(launch, "exec_agent") ||
        has_argument(launch, "exec-agent") || has_argument(launch, "-xterm"))
        warn(launch, "its command line names an agent to start them");
    const char *theirs = getenv(variable) != NULL ? getenv(variable) : "";
    if (!starts_with(theirs, tool))
        setenv(variable, printed("%s run --%s%s", tool, *theirs != '\0' ? " " : "", theirs), 1);
    for (size_t i = 0; environ[i] != NULL; ++i) { // putenv may move the list.
        const char *entry = environ[i];
        if (starts_with(entry, setting_prefix) &&
            !has_argument(launch, printed("%.*s=", name_length(entry), entry)))
            putenv(printed(HANDED_PREFIX "%s", entry));
    }
}

static void pass_orte(const struct handover *launch)
{
    use_agent(launch, "OMPI_MCA_orte_fork_agent");
}

static void pass_prrte(const struct handover *launch)
{
    use_agent(launch, "PRTE_MCA_odls_base_exec_agent");
}

void take_handed_settings(void)
{
    for (size_t i = 0; environ[i] != NULL;) {
        char *entry = environ[i++];
        if (!starts_with(entry, HANDED_PREFIX) ||
            !starts_with(entry + strlen(HANDED_PREFIX), setting_prefix) ||
            strchr(entry, '=') == NULL)
            continue;
        char name[name_length(entry) + 1];
        (void)snprintf(name, sizeof name, "%s", entry);
        putenv(entry + strlen(HANDED_PREFIX));
        unsetenv(name);
        i = 0;
    }
}

// The item of a list with commas that is that name, with or without a value; or null.
static const char *item_in(const char *list, const char *name, int length)
{
    for (const char *item = list; *item != '\0'; item += strspn(item, ",")) {
        if (strncasecmp(item, name, (size_t)length) == 0 && strchr(",=", item[length]) != NULL)
            return item;
        item = strchrnul(item, ',');
    }
    return NULL;
}

// A list of the variables to pass on, with ours added.
static char *widened(const struct handover *launch, const char *list)
{
    char *wider = printed("%s", strcasecmp(list, "NONE") == 0 ? "" : list);
    const char *preload = item_in(wider, preload_entry, name_length(preload_entry));
    if (preload != NULL && starts_with(preload, preload_entry)) {
        const char *end = strchrnul(preload, ',');
        wider = printed("%.*s:%s%s", (int)(end - wider), wider, launch->library, end);
    }
    if (item_in(wider, "ALL", 3) != NULL) return wider;
    for (char **entry = environ; *entry != NULL; ++entry) {
        const bool is_ours =
            starts_with(*entry, setting_prefix) || starts_with(*entry, preload_entry) ||
            starts_with(*entry, "ASAN_OPTIONS=") ||
            (starts_with(*entry, "LD_LIBRARY_PATH=") && strstr(*entry, launch->folder) != NULL);
        if (is_ours && item_in(wider, *entry, name_length(*entry)) == NULL)
            wider =
                printed("%s%s%.*s", wider, *wider != '\0' ? "," : "", name_length(*entry), *entry);
    }
    return wider;
}

// Whether the word is that option of the launcher's, and no argument of the program's.
static bool has_option(const struct handover *launch, char **word, const char *name)
{
    if (!is_option(*word, name)) return false;
    const enum owner owner = owner_of(launch->arguments, word);
    if (owner == OWNER_UNKNOWN) warn(launch, printed("%s may keep ofishim from them", *word));
    return owner == OWNER_LAUNCHER;
}

static void widen_option(const struct handover *launch, char **word)
{
    const char *value = strchr(*word, '=');
    if (value != NULL)
        *word = printed("%.*s=%s", name_length(*word), *word, widened(launch, value + 1));
    else
        word[1] = widened(launch, word[1]);
}

// Hydra and Slurm pass the whole environment on, unless they are told otherwise.
static void pass_hydra(const struct handover *launch)
{
    const char *choice = getenv("HYDRA_ENV");
    if (choice != NULL && strcasecmp(choice, "all") != 0) warn(launch, "HYDRA_ENV is set");
    for (char **word = launch->arguments + 1; *word != NULL; ++word) {
        const bool sets_preload = word[1] != NULL && item_in(word[1], preload_entry,
                                                             name_length(preload_entry)) == word[1];
        if (has_option(launch, word, "genvnone") || has_option(launch, word, "envnone")) {
            *word = printed("-%senvlist=%s", strchr(*word, 'g') != NULL ? "g" : "",
                            widened(launch, ""));
        } else if (has_option(launch, word, "genvlist") || has_option(launch, word, "envlist")) {
            widen_option(launch, word);
        } else if (sets_preload &&
                   (has_option(launch, word, "genv") || has_option(launch, word, "env"))) {
            char **value = strchr(word[1], '=') != NULL ? word + 1 : word + 2;
            if (*value != NULL) *value = printed("%s:%s", *value, launch->library);
        } else if (is_option(*word, "configfile") && word[1] != NULL) {
            struct elf_image text; // Any file is mapped, whatever is said of it.
            elf_open(word[1], &text);
            if (bytes_mention(text.file, "envnone") || bytes_mention(text.file, "envlist") ||
                bytes_mention(text.file, "LD_PRELOAD"))
                warn(launch, printed("%s chooses their environment", word[1]));
            elf_close(&text);
        }
    }
}

static void pass_slurm(const struct handover *launch)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; ++i) {
        const char *list = getenv(variables[i]);
        if (list != NULL) setenv(variables[i], widened(launch, list), 1);
    }
    for (char **word = launch->arguments + 1; *word != NULL; ++word)
        if (has_option(launch, word, "export")) widen_option(launch, word);
}

void hand_over(char **arguments, const char *folder, const char *library)
{
    // By the files that mpirun and mpiexec lead to. The others that we know pass everything on.
    static const struct {
        const char *file;
        void (*pass)(const struct handover *);
    } programs[] = {{"orterun", pass_orte},  {"prte", pass_prrte},
                    {"prterun", pass_prrte}, {"mpiexec.hydra", pass_hydra},
                    {"srun", pass_slurm},    {"mpirun_rsh", cannot_pass}};
    const int saved_errno = errno;
    char path[PATH_MAX];
    const ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    for (size_t i = 0; i < sizeof programs / sizeof *programs; ++i) {
        if (strcmp(basename(path), programs[i].file) == 0 && environ != NULL && *arguments != NULL)
            programs[i].pass(&(struct handover){arguments, folder, library});
    }
    errno = saved_errno;
}
