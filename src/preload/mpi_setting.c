#include "preload/mpi_setting.h"

#include "preload/switches.h"

bool is_mpi_drop_in_wanted(void)
{
    return !is_switched_off("OFISHIM_MPI");
}

bool uses_mpi_windows(const struct elf_image *image)
{
    static const char *const marks[] = {"MPI_Win_free", "mpi_win_free_"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; ++i)
        if (bytes_mention(image->dynamic.names, marks[i])) return true;
    return false;
}
