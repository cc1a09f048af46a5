#include "preload/comex_runtime.h"

enum comex_runtime recognise_comex_runtime(const struct elf_image *image)
{
    const struct symbol_table *symbols = &image->symbols;
    if (!symbol_named(symbols, "comex_malloc").defined ||
        symbol_named(symbols, "ofishim_armci_state").name != NULL)
        return RUNTIME_UNKNOWN;
    // Only MPI-TS has this function, and a shared library exports it.
    return symbol_named(symbols, "comex_make_progress").defined ? RUNTIME_TWO_SIDED
                                                                : RUNTIME_ONE_SIDED;
}
