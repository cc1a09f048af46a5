#include "preload/code_pages.h"

#include "preload/jump.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool protect(void *start, size_t length, int protection, struct obstacle *obstacle)
{
    return mprotect(start, length, protection) == 0 ||
           blocked(obstacle, relink_cure,
                   "this system forbids a process to change its own code (mprotect: %s)",
                   strerror(errno));
}

static void *map(uintptr_t hint, size_t length)
{
    return mmap((void *)hint, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool may_run_changed(char *page, struct obstacle *obstacle)
{
    if (page == MAP_FAILED) return blocked(obstacle, "free some memory", "out of memory");
    *(volatile char *)page = 0;
    const bool allowed = protect(page, 1, PROT_READ | PROT_EXEC, obstacle);
    munmap(page, 1);
    return allowed;
}

// SELinux has a right for each: execmem, and execmod, which depends on the file.
bool may_write_code(const char *path, struct obstacle *obstacle)
{
    if (!may_run_changed(map(0, 1), obstacle)) return false;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return blocked(obstacle, "check its permissions", "it cannot be opened");
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    close(file);
    return may_run_changed(page, obstacle);
}

static bool reaches(uintptr_t from, uintptr_t to)
{
    return llabs((long long)(to - from)) <= jump_sizes.jump_reach;
}

// Memory that a jump reaches from anywhere in [low, high]. Below is tried first, because a
// program's heap grows above it.
static unsigned char *map_near(uintptr_t low, uintptr_t high, size_t length)
{
    enum { tries = 2048 };
    const uintptr_t step = (uintptr_t)jump_sizes.jump_reach / tries + 1;
    for (uintptr_t turn = 1; turn < 2 * (uintptr_t)tries; ++turn) {
        if (turn < tries && turn * step >= low) continue;
        const uintptr_t hint = turn < tries ? low - turn * step : high + (turn - tries) * step;
        unsigned char *start = map(hint, length);
        if (start == MAP_FAILED) continue;
        if (reaches(high, (uintptr_t)start) && reaches(low, (uintptr_t)start + length))
            return start;
        munmap(start, length);
    }
    return NULL;
}

static void apply(const struct patch *patch)
{
    memcpy((void *)patch->address, patch->code, patch->length);
}

static void redirect(uintptr_t base, const struct entry_point *entry, uintptr_t trampoline)
{
    struct patch start = {.address = base + entry->address};
    if (entry->has_landing_pad) add_landing_pad(&start);
    if (entry->hop_to != 0) {
        struct patch jump = {.address = base + entry->hop_to};
        add_jump(&jump, trampoline);
        apply(&jump);
        add_hop(&start, jump.address);
    } else {
        add_jump(&start, trampoline);
    }
    apply(&start);
}

static bool seal(void *start, size_t length, struct obstacle *obstacle)
{
    __builtin___clear_cache((char *)start, (char *)start + length);
    return protect(start, length, PROT_READ | PROT_EXEC, obstacle);
}

enum patching write_jumps(uintptr_t base, const struct entry_points *entries,
                          const struct route *routes, struct obstacle *obstacle)
{
    if (entries->count == 0) return PATCHED;
    const uintptr_t low = base + entries->list[0].address;
    const uintptr_t high = base + entries->list[entries->count - 1].spare_end;
    const size_t length = entries->count * TRAMPOLINE_SIZE;
    unsigned char *trampolines = map_near(low, high, length);
    if (trampolines == NULL) {
        blocked(obstacle, relink_cure, "there is no free memory within a jump of its ARMCI");
        return UNTOUCHED;
    }
    for (size_t i = 0; i < entries->count; ++i)
        write_trampoline(trampolines + i * TRAMPOLINE_SIZE, routes[i].target, routes[i].third);
    if (!seal(trampolines, length, obstacle)) return UNTOUCHED;

    const uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < entries->count;) {
        // One run of pages at a time, so that nothing that lies between them is touched.
        const uintptr_t start = (base + entries->list[i].address) / page * page;
        uintptr_t end = start;
        const size_t first = i;
        for (; i < entries->count && base + entries->list[i].address < end + 2 * page; ++i)
            end = base + entries->list[i].spare_end;
        if (!protect((void *)start, end - start, PROT_READ | PROT_WRITE, obstacle)) return BROKEN;
        for (size_t k = first; k < i; ++k)
            redirect(base, &entries->list[k], (uintptr_t)(trampolines + k * TRAMPOLINE_SIZE));
        if (!seal((void *)start, end - start, obstacle)) return BROKEN;
    }
    return PATCHED;
}
