// Reads a launcher's command line, knowing only a few of the options that take values.
#pragma once

#include <stdbool.h>

// With one dash or two, and with or without "=VALUE".
bool is_option(const char *word, const char *name);

enum owner { OWNER_LAUNCHER, OWNER_PROGRAM, OWNER_UNKNOWN };

// Whose option that word of `arguments` is. A program follows one that is the launcher's.
enum owner owner_of(char *const *arguments, char *const *word);
