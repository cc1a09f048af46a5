// Looks at each file that the loader brings into the process, at start-up and later.
#include "preload/recognise.h"
#include "preload/takeover.h"

#include <errno.h>
#include <link.h>
#include <string.h>

// The loader runs initialisers one at a time, so this needs no lock of its own.
static bool watching;

static struct bytes dynamic_names(const struct dl_phdr_info *info)
{
    uintptr_t start = 0;
    size_t length = 0;
    for (size_t i = 0; i < info->dlpi_phnum; ++i) {
        if (info->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag == DT_STRTAB) start = entry->d_un.d_ptr;
            if (entry->d_tag == DT_STRSZ) length = entry->d_un.d_val;
        }
    }
    // The loader relocates the entry only where it may write to it.
    if (start < info->dlpi_addr) start += info->dlpi_addr;
    return (struct bytes){(const char *)start, length};
}

static bool contains(const struct dl_phdr_info *info, uintptr_t address)
{
    for (size_t i = 0; i < info->dlpi_phnum; ++i) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

struct search {
    uintptr_t address; // Only the library that holds this address; or 0, for any file.
    size_t first;      // Earlier files have been dealt with.
    size_t index;
    struct loaded_file found;
};

static int find_suspect(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)size;
    struct search *search = user;
    const bool is_program = search->index == 0;
    if (search->index++ < search->first) return 0;
    if (search->address != 0 && (is_program || !contains(info, search->address))) return 0;
    if (contains(info, (uintptr_t)&watching)) return 0;
    search->found = (struct loaded_file){is_program ? "" : info->dlpi_name, info->dlpi_addr,
                                         info->dlpi_phdr, info->dlpi_phnum, dynamic_names(info)};
    return !starts_with(basename(search->found.name), "libmpi") &&
           may_hold_armci(search->found.dynamic_names, is_program);
}

// A takeover loads libraries, so it cannot happen inside dl_iterate_phdr.
static void take_over_files(uintptr_t address)
{
    const int saved_errno = errno;
    watching = false;
    struct search search = {.address = address};
    while (dl_iterate_phdr(find_suspect, &search) != 0) {
        take_over(&search.found);
        search = (struct search){.address = address, .first = search.index};
    }
    watching = true;
    errno = saved_errno;
}

__attribute__((constructor)) static void on_start(void)
{
    take_over_files(0);
}

// The C run-time start of every library calls this profiling hook, if there is one, after the
// library is relocated and before its constructors. Wrapping dlopen instead would change whose
// RUNPATH it searches.
__attribute__((visibility("default"))) void __gmon_start__(void)
{
    if (watching) take_over_files((uintptr_t)__builtin_return_address(0));
}
