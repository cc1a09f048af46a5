#include "preload/launch_line.h"

#include "preload/executable.h"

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

// A launcher looks in the working folder too.
static bool is_program(const char *word)
{
    char path[PATH_MAX];
    return is_executable(word) || find_on_path(word, path);
}

enum owner owner_of(char *const *arguments, char *const *word)
{
    bool follows_program = false;
    for (char *const *other = word - 1; other > arguments && !ends_part(*other); --other)
        follows_program = follows_program || is_program(*other);
    bool precedes_program = false;
    for (char *const *other = word + 1; !ends_part(*other); ++other)
        precedes_program = precedes_program || is_program(*other);
    if (follows_program == precedes_program) return OWNER_UNKNOWN;
    return follows_program ? OWNER_PROGRAM : OWNER_LAUNCHER;
}
