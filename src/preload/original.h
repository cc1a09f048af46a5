// Finds the definitions that this library's own exports hide.
#pragma once

#include <stdbool.h>

// Null if there is none. It also looks in libraries that an interpreter loaded privately.
void *find_original(const char *name);
// Ends the job if there is none.
void *require_original(const char *name);

// The first definition in a file that was loaded after the one that holds `address`, or null.
void *find_after(const void *address, const char *name);

bool is_same_file(const void *one, const void *other);
