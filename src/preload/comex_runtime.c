#include "preload/comex_runtime.h"

bool is_older_armci(const struct elf_image *image)
{
    return elf_defines(image, "armci_init_clusinfo");
}

enum comex_runtime recognise_comex_runtime(const struct elf_image *image)
{
    if (is_older_armci(image)) return RUNTIME_ONE_SIDED;
    if (!elf_defines(image, "comex_malloc") ||
        symbol_named(&image->symbols, "ofishim_armci_state").name != NULL)
        return RUNTIME_UNKNOWN;
    // Only MPI-TS has this function, and a shared library exports it.
    if (elf_defines(image, "comex_make_progress")) return RUNTIME_TWO_SIDED;
    // MPI-PR's own functions are static, but the variables that it reads always show.
    return bytes_mention(image->constants, "GA_PROGRESS_RANKS_DISTRIBUTION_PACKED")
               ? RUNTIME_PROGRESS_RANKS
               : RUNTIME_ONE_SIDED;
}
