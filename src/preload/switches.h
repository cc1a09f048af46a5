// The settings that are on unless the user turns them off, for code that lacks the library's
// reader.
#pragma once

#include <stdbool.h>

bool is_switched_off(const char *variable);
