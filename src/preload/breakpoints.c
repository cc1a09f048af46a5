// A debugger keeps the bytes that a breakpoint replaced, and would put them back over our jump. But
// it lifts its breakpoints while the child of a vfork shares the memory, and afterwards sets them
// anew on what it finds. So where there are breakpoints, such a child writes the jumps.
#include "preload/breakpoints.h"

#include "preload/jump.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

struct task {
    const struct elf_image *image;
    uintptr_t base;
    const struct entry_points *entries;
    const struct route *routes;
    struct obstacle *obstacle;
    const char *split; // A function in whose jump or hop a breakpoint lies, and not at its start.
    enum patching outcome;
};

static bool differs_from_file(const struct task *task, uint64_t address, size_t length)
{
    const struct bytes code = elf_code_at(task->image, address);
    return length > 0 && length <= code.length &&
           memcmp((const void *)(task->base + address), code.start, length) != 0;
}

// Whether a patch covers a breakpoint. `skipped` bytes of each instruction do not count.
static bool has_breakpoint(const struct task *task, const struct entry_point *entry, size_t skipped)
{
    const uint64_t start =
        entry->address + landing_pad_size(elf_code_at(task->image, entry->address));
    const uint64_t jump = entry->hop_to != 0 ? entry->hop_to : start;
    return (skipped == 0 && differs_from_file(task, entry->address, start - entry->address)) ||
           (entry->hop_to != 0 &&
            differs_from_file(task, start + skipped, jump_sizes.hop - skipped)) ||
           differs_from_file(task, jump + skipped, jump_sizes.jump - skipped);
}

static const char *find_breakpoint(const struct task *task, size_t skipped)
{
    for (size_t i = 0; i < task->entries->count; ++i)
        if (has_breakpoint(task, &task->entries->list[i], skipped))
            return task->entries->list[i].name;
    return NULL;
}

// The kernel's own probes are not lifted, and never restore what has been overwritten.
static int write_in_child(void *user)
{
    struct task *task = user;
    if (task->split != NULL && find_breakpoint(task, jump_sizes.breakpoint) == NULL) {
        blocked(task->obstacle,
                "delete that breakpoint, and set it by the function's name once main is reached",
                "a debugger's breakpoint in %s lies where the jump to ofishim must go",
                task->split);
        return 0;
    }
    task->outcome = BROKEN; // In case this process is killed.
    task->outcome = write_jumps(task->base, task->entries, task->routes, task->obstacle);
    return 0;
}

enum patching write_jumps_past_breakpoints(const struct elf_image *image, uintptr_t base,
                                           const struct entry_points *entries,
                                           const struct route *routes, struct obstacle *obstacle)
{
    enum { stack_size = 1 << 18 };
    struct task task = {image, base, entries, routes, obstacle, NULL, UNTOUCHED};
    if (find_breakpoint(&task, 0) == NULL) return write_jumps(base, entries, routes, obstacle);
    task.split = find_breakpoint(&task, jump_sizes.breakpoint);
    blocked(obstacle, "set the breakpoints on ARMCI once main is reached",
            "it has breakpoints, and the process that would step around them failed");
    char *stack = mmap(NULL, stack_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return UNTOUCHED;
    // The child's end sends the program no signal.
    const pid_t child = clone(write_in_child, stack + stack_size, CLONE_VM | CLONE_VFORK, &task);
    while (child > 0 && waitpid(child, NULL, __WALL) < 0 && errno == EINTR) {
    }
    munmap(stack, stack_size);
    return task.outcome;
}
