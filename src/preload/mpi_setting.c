#include "preload/mpi_setting.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool is_mpi_drop_in_wanted(void)
{
    static const char padding[] = " \t\r\n\"'";
    static const char *const words[] = {"0",       "off",     "no",       "n",    "false", "f",
                                        ".false.", "disable", "disabled", "none", "never"};
    const char *text = getenv("OFISHIM_MPI");
    if (text == NULL) return true;
    text += strspn(text, padding);
    const size_t length = strcspn(text, padding);
    if (text[length + strspn(text + length, padding)] != '\0') return true;
    for (size_t i = 0; i < sizeof words / sizeof *words; ++i)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0) return false;
    return true;
}

bool uses_mpi_windows(const struct elf_image *image)
{
    static const char *const marks[] = {"MPI_Win_free", "mpi_win_free_"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; ++i)
        if (bytes_mention(image->dynamic.names, marks[i])) return true;
    return false;
}
