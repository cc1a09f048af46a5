#include "preload/forward.h"

#include "preload/elf_image.h"
#include "preload/executable.h"
#include "preload/launch_line.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char preload_entry[] = "LD_PRELOAD=";

struct launch {
    char **arguments;
    const char *folder, *library;
    const char *path; // The launcher's own file.
};

// The text is never freed, since it goes into the launcher's arguments and environment.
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

// Ours, and those of MPI-PR's that we obey, which must be alike on every host.
static bool is_setting(const char *entry)
{
    return starts_with(entry, "OFISHIM_") || starts_with(entry, "GA_NUM_PROGRESS_RANKS_") ||
           starts_with(entry, "GA_PROGRESS_RANKS_");
}

static bool has_argument(const struct launch *launch, const char *part)
{
    for (char **word = launch->arguments + 1; *word != NULL; ++word)
        if (strstr(*word, part) != NULL) return true;
    return false;
}

static void warn(const struct launch *launch, const char *cause)
{
    for (char **word = launch->arguments + 1; *word != NULL; ++word) // It runs `ofishim run`.
        if (strstr(*word, "ofishim run") != NULL ||
            (strcmp(basename(*word), "ofishim") == 0 && word[1] != NULL &&
             strcmp(word[1], "run") == 0))
            return;
    (void)fprintf(
        stderr,
        "ofishim: warning: the ranks that %s starts may run without ofishim: %s\n"
        "Cure: put `ofishim run --` just before the program, after the launcher's options\n",
        program_invocation_short_name, cause);
}

static void cannot_pass(const struct launch *launch)
{
    warn(launch, "it passes no environment on");
}

// Whether the word is that option of the launcher's, and no argument of the program's.
static bool has_option(const struct launch *launch, char **word, const char *name)
{
    if (!is_option(*word, name)) return false;
    const enum owner owner = owner_of(launch->arguments, word);
    if (owner == OWNER_UNKNOWN) warn(launch, printed("%s may keep ofishim from them", *word));
    return owner == OWNER_LAUNCHER;
}

// The names by which a release of Open MPI knows the agent that it puts before every rank's
// program.
struct agent_parameter {
    const char *prefix, *name;
    const char *user_file, *site_file;
};

static char *parameter_in(const char *path, const char *name)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) return NULL;
    const char *pattern = printed(" %s = %%m[^\r\n]", name);
    char *value = NULL;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) >= 0;) (void)sscanf(line, pattern, &value);
    free(line);
    (void)fclose(file);
    return value;
}

// The user's own agent. Ours, in the environment, would hide one that a parameter file names.
static const char *their_agent(const struct launch *launch, const struct agent_parameter *agent)
{
    const char *home = getenv("HOME");
    const int bin_length = (int)(basename(launch->path) - launch->path);
    const char *const files[] = {
        printed("%s/%s", home != NULL ? home : "", agent->user_file),
        printed("%.*s../etc/%s", bin_length, launch->path, agent->site_file),
        starts_with(launch->path, "/usr/") ? printed("/etc/openmpi/%s", agent->site_file) : ""};
    const char *theirs = getenv(printed("%s%s", agent->prefix, agent->name));
    const char *named = getenv(printed("%smca_base_param_files", agent->prefix));
    for (char *rest = printed("%s", named != NULL ? named : ""); theirs == NULL && rest != NULL;)
        theirs = parameter_in(strsep(&rest, ",:"), agent->name);
    for (size_t i = 0; named == NULL && theirs == NULL && i < sizeof files / sizeof *files; ++i)
        theirs = parameter_in(files[i], agent->name);
    return theirs != NULL ? theirs : "";
}

// Open MPI's -x reaches only one program of the command line, and cannot be combined with
// mca_base_env_list. So `ofishim run` becomes the agent that starts each rank.
static void use_agent(const struct launch *launch, const struct agent_parameter *agent)
{
    char tool[PATH_MAX];
    // Open MPI splits the agent at spaces, and passes it through the remote shell.
    if (!find_tool(launch->folder, tool) || strpbrk(tool, " \t\n=\"$`\\") != NULL) {
        warn(launch,
             "bin/ofishim is missing, or its path has a character that Open MPI cannot pass");
        return;
    }
    if (has_argument(launch, "orte_fork_agent") || has_argument(launch, "exec_agent") ||
        has_argument(launch, "exec-agent") || has_argument(launch, "-xterm")) {
        warn(launch, "its command line names an agent to start them");
        return;
    }
    const char *theirs = their_agent(launch, agent);
    if (!starts_with(theirs, tool))
        setenv(printed("%s%s", agent->prefix, agent->name),
               printed("%s run --%s%s", tool, *theirs != '\0' ? " " : "", theirs), 1);
    const char *listed = getenv("OMPI_MCA_mca_base_env_list");
    for (size_t i = 0; environ[i] != NULL; ++i) { // putenv may move the list.
        const char *entry = environ[i];
        if (!is_setting(entry)) continue;
        const char *assignment = printed("%.*s=", name_length(entry), entry);
        if (!has_argument(launch, assignment) &&
            (listed == NULL || strstr(listed, assignment) == NULL))
            putenv(printed(FORWARDED_PREFIX "%s", entry));
    }
    // A profiler that needs the program's MPI must not be loaded into the agent.
    for (char **word = launch->arguments + 1; *word != NULL && word[1] != NULL; ++word) {
        if (starts_with(word[1], preload_entry) && has_option(launch, word, "x"))
            word[1] = printed(FORWARDED_PREFIX "%s", word[1]);
    }
}

static void pass_orte(const struct launch *launch)
{
    use_agent(launch,
              &(struct agent_parameter){"OMPI_MCA_", "orte_fork_agent", ".openmpi/mca-params.conf",
                                        "openmpi-mca-params.conf"});
}

static void pass_prrte(const struct launch *launch)
{
    use_agent(launch, &(struct agent_parameter){"PRTE_MCA_", "odls_base_exec_agent",
                                                ".prte/mca-params.conf", "prte-mca-params.conf"});
}

void accept_forwarded_settings(void)
{
    for (size_t i = 0; environ[i] != NULL;) {
        char *entry = environ[i++];
        if (!starts_with(entry, FORWARDED_PREFIX) || strchr(entry, '=') == NULL) continue;
        const char *forwarded = entry + strlen(FORWARDED_PREFIX);
        if (!is_setting(forwarded) && !starts_with(forwarded, preload_entry)) continue;
        char name[name_length(entry) + 1];
        (void)snprintf(name, sizeof name, "%s", entry);
        putenv(entry + strlen(FORWARDED_PREFIX));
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
static char *widened(const struct launch *launch, const char *list)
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
            is_setting(*entry) || starts_with(*entry, preload_entry) ||
            starts_with(*entry, "ASAN_OPTIONS=") ||
            (starts_with(*entry, "LD_LIBRARY_PATH=") && strstr(*entry, launch->folder) != NULL);
        if (is_ours && item_in(wider, *entry, name_length(*entry)) == NULL)
            wider =
                printed("%s%s%.*s", wider, *wider != '\0' ? "," : "", name_length(*entry), *entry);
    }
    return wider;
}

static void widen_option(const struct launch *launch, char **word)
{
    const char *value = strchr(*word, '=');
    if (value != NULL)
        *word = printed("%.*s=%s", name_length(*word), *word, widened(launch, value + 1));
    else
        word[1] = widened(launch, word[1]);
}

// Hydra and Slurm pass the whole environment on, unless they are told otherwise.
static void pass_hydra(const struct launch *launch)
{
    // When Hydra looks up a listed variable, it misses the last one of its environment.
    static const char padding[] = "last_variable_for_hydra";
    unsetenv(padding);
    setenv(padding, "", 1);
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
            struct elf_image text; // elf_open maps any file, even one that is not ELF.
            elf_open(word[1], &text);
            if (bytes_mention(text.file, "envnone") || bytes_mention(text.file, "envlist") ||
                bytes_mention(text.file, "LD_PRELOAD"))
                warn(launch, printed("%s chooses their environment", word[1]));
            elf_close(&text);
        }
    }
}

static void pass_slurm(const struct launch *launch)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; ++i) {
        const char *list = getenv(variables[i]);
        if (list != NULL) setenv(variables[i], widened(launch, list), 1);
    }
    // srun takes any unambiguous start of an option's name.
    for (char **word = launch->arguments + 1; *word != NULL; ++word) {
        if (has_option(launch, word, "export") || has_option(launch, word, "expor") ||
            has_option(launch, word, "expo") || has_option(launch, word, "exp"))
            widen_option(launch, word);
    }
}

// sbatch's --export also decides whether the job gets a login's environment, so it is not changed.
static void pass_sbatch(const struct launch *launch)
{
    if (has_argument(launch, "--export") && !has_argument(launch, "ALL"))
        warn(launch, "--export chooses the environment of the job's script");
}

// mpirun is usually a link to a launcher's own file. A copy has to be recognised by its contents.
static void pass_copy(const struct launch *launch)
{
    struct elf_image image;
    elf_open(launch->path, &image);
    if (bytes_mention(image.file, "libopen-rte")) pass_orte(launch);
    if (bytes_mention(image.file, "HYDRA_ENV")) pass_hydra(launch);
    elf_close(&image);
}

void forward_to_ranks(char **arguments, const char *folder, const char *library)
{
    // By the files that mpirun and mpiexec lead to. The others that we know pass everything on.
    static const struct {
        const char *file;
        void (*pass)(const struct launch *);
    } programs[] = {
        {"orterun", pass_orte},        {"prte", pass_prrte},  {"prterun", pass_prrte},
        {"mpiexec.hydra", pass_hydra}, {"srun", pass_slurm},  {"mpirun_rsh", cannot_pass},
        {"sbatch", pass_sbatch},       {"mpirun", pass_copy}, {"mpiexec", pass_copy}};
    const int saved_errno = errno;
    char path[PATH_MAX];
    const ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    for (size_t i = 0; i < sizeof programs / sizeof *programs; ++i) {
        if (strcmp(basename(path), programs[i].file) == 0 && environ != NULL && *arguments != NULL)
            programs[i].pass(&(struct launch){arguments, folder, library, path});
    }
    errno = saved_errno;
}
