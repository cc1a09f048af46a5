#include "preload/recognise.h"

#include "preload/comex_runtime.h"

static const char our_symbol[] = "ofishim_armci_state";

bool may_hold_armci(struct bytes dynamic_names, bool is_program)
{
    return bytes_mention(dynamic_names, "MPI_") ||
           (is_program &&
            (dynamic_names.length == 0 || bytes_mention(dynamic_names, "gethostname")));
}

static bool imports(const struct elf_image *image, const char *name)
{
    const struct symbol symbol = symbol_named(&image->dynamic, name);
    return symbol.name != NULL && !symbol.defined;
}

static bool defines_armci(const struct elf_image *image)
{
    if (elf_defines(image, "comex_malloc")) return true;
    if (!bytes_mention(image->symbols.names, "ARMCI_Malloc")) return false;
    // A profiler defines ARMCI_Malloc too, and forwards it to another file.
    return elf_defines(image, "PARMCI_Malloc") ||
           (elf_defines(image, "ARMCI_Malloc") && !imports(image, "PARMCI_Malloc") &&
            !imports(image, "dlsym"));
}

static enum armci_abi abi_by_symbols(const struct elf_image *image)
{
    if (elf_defines(image, "ARMCIX_Group_dup") || elf_defines(image, "gmr_create"))
        return ABI_ARMCI_MPI;
    if (elf_defines(image, "comex_malloc") || imports(image, "comex_malloc")) return ABI_COMEX;
    // The older ARMCI has this only with MPI. Before it did, its groups had another type.
    return is_older_armci(image) && elf_defines(image, "armci_group_comm") ? ABI_COMEX
                                                                           : ABI_UNKNOWN;
}

// By text that each implementation keeps when it is stripped.
static struct held_armci recognise_by_text(const struct elf_image *image)
{
    static const struct {
        const char *text;
        enum armci_abi abi;
    } marks[] = {{"gmr_create", ABI_ARMCI_MPI},
                 {"COMEX_SUCCESS == ", ABI_COMEX},
                 {"an Error in Communication", ABI_COMEX},
                 {"ARMCI DASSERT fail", ABI_COMEX}};
    const struct bytes text = image->constants;
    const bool has_mpi =
        bytes_mention(image->dynamic.names, "MPI_") || bytes_mention(text, "MPI_Comm_rank");
    // bin/ofishim contains this very file, and so all the marks.
    if (!has_mpi || bytes_mention(text, our_symbol)) return (struct held_armci){0};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; ++i)
        if (bytes_mention(text, marks[i].text))
            return (struct held_armci){.present = true, .abi = marks[i].abi};
    // Global Arrays that takes ARMCI from no other file has one inside.
    return (struct held_armci){.present = bytes_mention(text, "ga_init:malloc ga failed") &&
                                          !bytes_mention(text, "OFISHIM_SHARED_MEMORY") &&
                                          !imports(image, "ARMCI_Malloc")};
}

struct held_armci recognise_armci(const struct elf_image *image)
{
    if (!defines_armci(image)) return recognise_by_text(image);
    return (struct held_armci){.present = true,
                               .ours = symbol_named(&image->symbols, our_symbol).name != NULL,
                               .abi = abi_by_symbols(image)};
}

bool names_armci_malloc(const struct elf_image *image)
{
    return elf_defines(image, "PARMCI_Malloc") || elf_defines(image, "ARMCI_Malloc") ||
           elf_defines(image, "comex_malloc");
}

bool is_armci_stripped(const struct elf_image *image)
{
    if (image->symbols.entries.start != image->dynamic.entries.start) return false;
    // A library exports all of its ARMCI, but a program only what its libraries call.
    return !names_armci_malloc(image) ||
           (image->interpreter.length > 0 && abi_by_symbols(image) == ABI_UNKNOWN);
}

bool opens_libfabric(const struct elf_image *image)
{
    return bytes_mention(image->constants, "libfabric.so");
}

bool uses_mpi_windows(const struct elf_image *image)
{
    return bytes_mention(image->dynamic.names, "MPI_Win_free") ||
           bytes_mention(image->dynamic.names, "mpi_win_free_");
}

const char *takeover_module(enum armci_abi abi)
{
    return abi == ABI_COMEX ? "takeover-comex.so" : "takeover-armci-mpi.so";
}
