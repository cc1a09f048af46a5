#include "preload/takeover.h"

#include "preload/breakpoints.h"
#include "preload/comex_runtime.h"
#include "preload/drop_in.h"
#include "preload/launcher.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

// What a trampoline passes to start_armci. It lives as long as the process.
struct start {
    int (*init)(void *, void *);
    void (*copy_world)(void *place, size_t size);
    void *world; // The file's own variable for the world's communicator or group.
    size_t world_size;
};

// Stands for each ARMCI_Init*, none of which has more than two arguments. Callers may read the
// world from a variable afterwards, and no jump can redirect that.
static int start_armci(void *first, void *second, const struct start *start)
{
    const int result = start->init(first, second);
    start->copy_world(start->world, start->world_size);
    return result;
}

static void stop_for_missing_function(void *first, void *second, const char *name)
{
    (void)first, (void)second;
    struct obstacle obstacle;
    char message[REFUSAL_SIZE];
    blocked(&obstacle, "run the program without ofishim, and report that name to its developers",
            "it called %s, which ofishim's ARMCI does not have", name);
    word_refusal(message, program_invocation_name, &obstacle);
    stop_job("", message);
}

// The route's target is NULL if there is no memory.
static struct route route_of(const struct entry_point *entry, struct start start)
{
    if (entry->counterpart == NULL) {
        const char *name = strdup(entry->name);
        return (struct route){name != NULL ? (void *)stop_for_missing_function : NULL, name};
    }
    if (start.world == NULL || strstr(entry->name, "ARMCI_Init") == NULL ||
        strstr(entry->name, "Initialized") != NULL)
        return (struct route){entry->counterpart, NULL};
    start.init = entry->counterpart;
    struct start *kept = malloc(sizeof start);
    if (kept != NULL) *kept = start;
    return (struct route){kept != NULL ? (void *)start_armci : NULL, kept};
}

static bool is_writable(const struct loaded_file *file, struct symbol variable)
{
    const Elf64_Phdr *segment = segment_at(file, PT_LOAD, file->base + variable.address);
    return variable.defined && segment != NULL && (segment->p_flags & PF_W) != 0 &&
           variable.size <= segment->p_memsz - (variable.address - segment->p_vaddr);
}

static enum patching redirect_all(const struct loaded_file *file, struct decision *decision,
                                  struct start start)
{
    const struct entry_points *entries = &decision->entries;
    struct obstacle *obstacle = &decision->obstacle;
    struct route *routes = calloc(entries->count + 1, sizeof *routes);
    bool done = routes != NULL;
    for (size_t i = 0; done && i < entries->count; ++i) {
        routes[i] = route_of(&entries->list[i], start);
        done = routes[i].target != NULL;
    }
    if (!done) blocked(obstacle, "free some memory", "out of memory");
    const enum patching outcome =
        done ? write_jumps_past_breakpoints(&decision->image, file->base, entries, routes, obstacle)
             : UNTOUCHED;
    free(routes);
    return outcome;
}

// A library's constructor may have run before ours.
static bool is_unstarted(const struct loaded_file *file, const struct entry_points *entries,
                         struct obstacle *obstacle)
{
    for (size_t i = 0; i < entries->count; ++i) {
        const struct entry_point *entry = &entries->list[i];
        int (*is_started)(void) = (int (*)(void))(file->base + entry->address);
        if (strstr(entry->name, "ARMCI_Initialized") != NULL && is_started() != 0)
            return blocked(obstacle, relink_cure, "its ARMCI was started before main");
    }
    return true;
}

static enum patching replace(const struct loaded_file *file, struct decision *decision)
{
    const struct elf_image *image = &decision->image;
    if (!is_unstarted(file, &decision->entries, &decision->obstacle)) return UNTOUCHED;
    const struct symbol_source drop_in = decision->drop_in.symbols;
    const bool is_comex = decision->armci.abi == ABI_COMEX;
    const struct symbol world =
        symbol_named(&image->symbols, is_comex ? "ARMCI_COMM_WORLD" : "ARMCI_GROUP_WORLD");
    const struct start start = {
        .copy_world = drop_in.find(drop_in.library, "ofishim_takeover_copy_world"),
        .world = is_writable(file, world) ? (void *)(file->base + world.address) : NULL,
        .world_size = world.size};
    const enum patching outcome = redirect_all(file, decision, start);
    void (*note_runtime)(enum comex_runtime) =
        drop_in.find(drop_in.library, "ofishim_takeover_note_runtime");
    if (outcome == PATCHED && note_runtime != NULL) note_runtime(recognise_comex_runtime(image));
    return outcome;
}

// Returns null, or why the file at `path` cannot be used.
static const char *open_image(const struct loaded_file *file, const char *path,
                              struct elf_image *image)
{
    const char *trouble = elf_open(path, image);
    const size_t length = file->segment_count * sizeof *file->segments;
    if (trouble == NULL && (image->program_headers.length != length ||
                            memcmp(image->program_headers.start, file->segments, length) != 0))
        return "it is not the file that was loaded";
    return trouble;
}

// For a file that cannot be read: its text is in memory all the same.
static bool holds_armci_in_memory(const struct loaded_file *file)
{
    for (size_t i = 0; i < file->segment_count; ++i) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R) continue;
        const struct elf_image image = {
            .constants = {(const char *)(file->base + segment->p_vaddr), segment->p_filesz},
            .dynamic.names = file->dynamic_names};
        if (recognise_armci(&image).present) return true;
    }
    return false;
}

static void refuse(const struct loaded_file *file, const struct obstacle *obstacle,
                   enum patching state)
{
    char message[REFUSAL_SIZE];
    char path[PATH_MAX];
    const bool has_link =
        *file->name == '\0' && getauxval(AT_BASE) != 0 && realpath("/proc/self/exe", path) != NULL;
    word_refusal(message,
                 has_link              ? path
                 : *file->name != '\0' ? file->name
                                       : program_invocation_name,
                 obstacle);
    if (state == BROKEN) refuse_without_mpi(message); // MPI may call the program's code.
    stop_job(file->name, message);
}

static void serve(const struct loaded_file *file, const char *path, const struct elf_image *image)
{
    static enum armci_abi abi_taken_over;
    struct process process = this_process(file->name);
    process.abi = abi_taken_over;
    struct decision decision;
    decide(path, image, &process, &decision);
    if (decision.way == WAY_TAKEOVER) {
        const enum patching outcome = replace(file, &decision);
        if (outcome == PATCHED) abi_taken_over = process.abi;
        if (outcome == UNTOUCHED) decide_without_takeover(image, &process, &decision);
        if (outcome == BROKEN) refuse(file, &decision.obstacle, BROKEN);
    }
    free_decision(&decision);
    if (decision.way == WAY_REFUSED) refuse(file, &decision.obstacle, UNTOUCHED);
    if (decision.way == WAY_LIBFABRIC && launcher_rank() <= 0)
        (void)fprintf(stderr,
                      "ofishim: warning: %s keeps its own ARMCI, and only its libfabric is "
                      "replaced; `ofishim doctor` says how to replace ARMCI too\n",
                      *file->name == '\0' ? program_invocation_name : file->name);
}

void take_over(const struct loaded_file *file)
{
    const bool is_program = *file->name == '\0';
    const char *path = is_program ? "/proc/self/exe" : file->name;
    struct elf_image image;
    const char *trouble = open_image(file, path, &image);
    if (trouble != NULL && is_program) { // There is no /proc, or ld.so was run by hand.
        elf_close(&image);
        path = program_invocation_name;
        trouble = open_image(file, path, &image);
    }
    if (trouble == NULL) {
        serve(file, path, &image);
    } else if (holds_armci_in_memory(file)) {
        struct obstacle obstacle;
        blocked(&obstacle, "use a sound copy that you may read",
                "it holds ARMCI, but its symbols are out of reach: %s", trouble);
        refuse(file, &obstacle, UNTOUCHED);
    }
    elf_close(&image);
}
