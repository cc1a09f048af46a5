#include "preload/launch_line.h"

#include "preload/executable.h"

#include <stdio.h>
#include <string.h>

bool is_option(const char *word, const char *name)
{
    if (*word++ != '-') return false;
    if (*word == '-') ++word;
    return strncmp(word, name, strlen(name)) == 0 && strchr("=", word[strlen(name)]) != NULL;
}

// A colon stands between the programs of one job.
static bool ends_part(const char *word)
{
    return word == NULL || strcmp(word, ":") == 0;
}

static bool is_any_option(const char *word, const char *const *names)
{
    while (*names != NULL && !is_option(word, *names)) ++names;
    return *names != NULL;
}

static const char *const folder_options[] = {"wdir", "wd", "chdir", "D", NULL};

// Whether the word is the value of an option that takes free text, which may be a program's name.
static bool is_value(char *const *word)
{
    static const char *const names[] = {"J",       "job-name",   "p",      "partition", "A",
                                        "account", "o",          "output", "e",         "error",
                                        "C",       "constraint", "q",      "qos",       NULL};
    return strchr(word[-1], '=') == NULL &&
           (is_any_option(word[-1], names) || is_any_option(word[-1], folder_options));
}

// A launcher looks in the working folder too, which an option may have changed.
static bool is_program(char *const *arguments, char *const *word)
{
    char path[PATH_MAX];
    if (is_value(word)) return false;
    for (char *const *option = arguments + 1; option < word; ++option) {
        if (!is_any_option(*option, folder_options)) continue;
        const char *value = strchr(*option, '=');
        (void)snprintf(path, sizeof path, "%s/%s", value != NULL ? value + 1 : option[1], *word);
        if (is_executable(path)) return true;
    }
    return is_executable(*word) || find_on_path(*word, path);
}

enum owner owner_of(char *const *arguments, char *const *word)
{
    bool follows_program = false;
    for (char *const *other = word - 1; other > arguments && !ends_part(*other); --other)
        follows_program = follows_program || is_program(arguments, other);
    bool precedes_program = false;
    for (char *const *other = word + 1; !ends_part(*other); ++other)
        precedes_program = precedes_program || is_program(arguments, other);
    if (follows_program == precedes_program) return OWNER_UNKNOWN;
    return follows_program ? OWNER_PROGRAM : OWNER_LAUNCHER;
}
