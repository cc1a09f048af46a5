#include "preload/switches.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool is_switched_off(const char *variable)
{
    static const char padding[] = " \t\r\n\"'";
    static const char *const words[] = {"0",       "off",     "no",       "n",    "false", "f",
                                        ".false.", "disable", "disabled", "none", "never"};
    const char *text = getenv(variable);
    if (text == NULL) return false;
    text += strspn(text, padding);
    const size_t length = strcspn(text, padding);
    if (text[length + strspn(text + length, padding)] != '\0') return false;
    for (size_t i = 0; i < sizeof words / sizeof *words; ++i)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0) return true;
    return false;
}
