#include "preload/entry_points.h"

#include "preload/jump.h"

#include <stdlib.h>
#include <string.h>

enum { most_entries = 4096 }; // ComEx has about 350.

// The lists below end with NULL.
static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes != NULL && !starts_with(name, *prefixes)) ++prefixes;
    return *prefixes != NULL;
}

// Names that only ARMCI would use. An application may well call a function of its own armci_*.
static bool is_reserved(const char *name)
{
    static const char *const prefixes[] = {"ARMCI_", "PARMCI_", "ARMCIX_",    "ARMCII_", "parmci_",
                                           "comex_", "_comex_", "gmr_create", NULL};
    return starts_with_any(name, prefixes);
}

// These keep no state of ARMCI's. TCGMSG is a layer above it that merely shares its prefix.
static bool is_stateless(const char *name)
{
    static const char *const prefixes[] = {"armci_tcgmsg_", "armci_stride_info_",
                                           "armci_check_contiguous", "armci_checkt_contiguous",
                                           NULL};
    return starts_with_any(name, prefixes);
}

// ARMCI_Put and PARMCI_Put are one function.
static const char *stem(const char *name)
{
    return starts_with(name, "PARMCI_") || starts_with(name, "parmci_") ? name + 1 : name;
}

// The originals of these are empty or return 0, and the drop-in works the same without them.
static bool is_optional(const char *name)
{
    static const char *const prefixes[] = {"ARMCI_Cleanup",
                                           "ARMCI_Set_shm_limit",
                                           "ARMCI_Uses_shm",
                                           "ARMCI_Same_node",
                                           "ARMCI_Memdt",
                                           "ARMCI_INIT_HANDLE",
                                           "ARMCI_SET_AGGREGATE_HANDLE",
                                           "ARMCI_UNSET_AGGREGATE_HANDLE",
                                           NULL};
    return starts_with_any(stem(name), prefixes);
}

// A compiler's own symbols have suffixes, as in PARMCI_Put.cold, and are reached through the rest.
static bool is_function(struct symbol symbol)
{
    return symbol.defined && symbol.type == STT_FUNC && strchr(symbol.name, '.') == NULL;
}

static bool has_init(const struct symbol_table *table)
{
    static const char *const prefixes[] = {"ARMCI_Init", "comex_init", NULL};
    for (size_t index = 0; index < symbol_count(table); ++index) {
        const struct symbol symbol = symbol_at(table, index);
        if (is_function(symbol) && starts_with_any(stem(symbol.name), prefixes) &&
            strstr(symbol.name, "nitialized") == NULL)
            return true;
    }
    return false;
}

// Local symbols follow the name of their source file. Link-time optimisation leaves an invented
// name there, or none. The last nameless file holds instead what the linker itself has hidden.
static bool was_optimised_when_linked(const struct symbol_table *table)
{
    const char *file = "";
    bool in_nameless_file = false;
    bool any_file = false;
    for (size_t index = 0; index < symbol_count(table); ++index) {
        const struct symbol symbol = symbol_at(table, index);
        if (symbol.type == STT_FILE) {
            if (in_nameless_file) return true;
            file = symbol.name;
            any_file = true;
        } else if (any_file && symbol.binding == STB_LOCAL && is_reserved(symbol.name)) {
            const bool made_static = is_function(symbol) && starts_with(symbol.name, "PARMCI_") &&
                                     symbol.visibility == STV_DEFAULT;
            if (*file == '\0')
                in_nameless_file = true;
            else if (made_static || strcmp(file, "<artificial>") == 0 ||
                     strcmp(file, "ld-temp.o") == 0)
                return true;
        }
    }
    return false;
}

// Whether the linker has made ARMCI's public functions local.
static bool is_armci_local(const struct elf_image *image)
{
    const struct symbol anchor = symbol_named(&image->symbols, "PARMCI_Malloc");
    return anchor.defined && anchor.binding == STB_LOCAL;
}

// Without the names of the source files, local symbols are the only sign of link-time optimisation.
static bool may_be_optimised_when_linked(const struct elf_image *image)
{
    for (size_t index = 0; index < symbol_count(&image->symbols); ++index)
        if (symbol_at(&image->symbols, index).type == STT_FILE) return false;
    return is_armci_local(image);
}

bool is_replaceable(const struct elf_image *image, struct held_armci armci,
                    struct obstacle *obstacle)
{
    const struct symbol_table *table = &image->symbols;
    const bool has_malloc = names_armci_malloc(image);
    const bool has_trouble = armci.debug_trouble != NULL;
    if (is_armci_stripped(image))
        return blocked(obstacle, strip_cure,
                       "it was stripped of its symbols%s%s, so the ARMCI inside it cannot be found",
                       has_trouble ? " and " : "", has_trouble ? armci.debug_trouble : "");
    if (was_optimised_when_linked(table))
        return blocked(obstacle, relink_cure,
                       "its ARMCI was compiled with link-time optimisation, which may have copied "
                       "it into its callers");
    if (has_malloc && armci.abi == ABI_UNKNOWN)
        return blocked(
            obstacle,
            "build its Global Arrays again, from a current release, with MPI and "
            "on the default runtime",
            "its ARMCI is neither ComEx nor ARMCI-MPI, nor the older one built with MPI");
    if (may_be_optimised_when_linked(image))
        return blocked(obstacle, relink_cure,
                       "its ARMCI may have been compiled with link-time optimisation, and the "
                       "symbols that would tell were stripped");
    if (!has_malloc || !has_init(table))
        return blocked(obstacle, relink_cure,
                       "some of its ARMCI's symbols are missing: they were stripped, or link-time "
                       "optimisation removed them");
    return jump_sizes.jump != 0 ||
           blocked(obstacle, relink_cure, "a takeover works only on x86-64 and AArch64");
}

static bool has_armci_name(const char *name)
{
    return is_reserved(name) || starts_with(name, "armci_") || strcmp(name, "dassertp_fail") == 0;
}

// The symbols that a profiler forwards to, such as PARMCI_Put. A program has too many others to
// search them all for each entry point.
struct profiled {
    struct symbol *list;
    size_t count;
};

static struct profiled list_profiled(const struct symbol_table *table)
{
    struct profiled profiled = {calloc(most_entries, sizeof *profiled.list), 0};
    for (size_t index = 0; profiled.list != NULL && index < symbol_count(table); ++index) {
        const struct symbol symbol = symbol_at(table, index);
        if ((symbol.name[0] == 'P' || symbol.name[0] == 'p') && has_armci_name(symbol.name + 1) &&
            strchr(symbol.name, '.') == NULL && profiled.count < most_entries)
            profiled.list[profiled.count++] = symbol;
    }
    return profiled;
}

// ARMCI's own ARMCI_Put is weak. A strong one beside PARMCI_Put is a profiler's, which calls that.
static bool is_profiler(struct profiled profiled, struct symbol symbol)
{
    for (size_t index = 0; symbol.binding != STB_WEAK && index < profiled.count; ++index) {
        const struct symbol callee = profiled.list[index];
        if (callee.name[0] == (symbol.name[0] == 'A' ? 'P' : 'p') &&
            strcmp(callee.name + 1, symbol.name) == 0)
            return callee.address != symbol.address;
    }
    return false;
}

static bool is_candidate(struct profiled profiled, struct symbol symbol, void *counterpart,
                         bool all_are_local)
{
    // A static function can be reached only through its neighbours.
    if (counterpart == NULL)
        return !is_stateless(symbol.name) &&
               (symbol.binding != STB_LOCAL || (all_are_local && is_reserved(symbol.name)));
    return !is_profiler(profiled, symbol);
}

static int by_address(const void *left, const void *right)
{
    const struct entry_point *a = left;
    const struct entry_point *b = right;
    if (a->address != b->address) return a->address < b->address ? -1 : 1;
    return (a->counterpart == NULL) - (b->counterpart == NULL);
}

static bool collect(const struct elf_image *image, struct profiled profiled,
                    struct symbol_source drop_in, struct entry_points *entries,
                    struct obstacle *obstacle)
{
    const bool all_are_local = is_armci_local(image);
    entries->list = calloc(most_entries, sizeof *entries->list);
    if (entries->list == NULL || profiled.list == NULL)
        return blocked(obstacle, "free some memory", "out of memory");
    for (size_t index = 0; index < symbol_count(&image->symbols); ++index) {
        const struct symbol symbol = symbol_at(&image->symbols, index);
        if (!is_function(symbol) || !has_armci_name(symbol.name)) continue;
        void *counterpart = drop_in.find(drop_in.library, symbol.name);
        if (!is_candidate(profiled, symbol, counterpart, all_are_local)) continue;
        const struct bytes code = elf_code_at(image, symbol.address);
        if (code.length == 0 || symbol.size > code.length)
            return blocked(obstacle, "copy or build it again",
                           "it is damaged: %s lies outside its code", symbol.name);
        if (entries->count == most_entries)
            return blocked(obstacle, relink_cure, "it has over %d functions with ARMCI's names",
                           most_entries);
        const uint64_t end = symbol.address + symbol.size;
        const size_t padding = symbol.size == 0 ? 0 : padding_size(elf_code_at(image, end), end);
        entries->list[entries->count++] =
            (struct entry_point){.name = symbol.name,
                                 .counterpart = counterpart,
                                 .address = symbol.address,
                                 .has_landing_pad = landing_pad_size(code) > 0,
                                 .spare_start = symbol.address + landing_pad_size(code),
                                 .spare_end = end + padding,
                                 .may_stay = counterpart == NULL || is_optional(symbol.name)};
    }
    qsort(entries->list, entries->count, sizeof *entries->list, by_address);
    return true;
}

// Leaves one entry for each address, and drops the application's own armci_* functions: a linker
// keeps a library's code together, so those lie outside the span of the others.
static void merge(struct entry_points *entries)
{
    size_t first = 0;
    size_t end = entries->count;
    const struct entry_point *list = entries->list;
    while (first < end && list[first].counterpart == NULL) ++first;
    while (first < end && list[end - 1].counterpart == NULL) --end;
    size_t kept = 0;
    for (size_t index = 0; index < entries->count; ++index) {
        const struct entry_point entry = list[index];
        if ((index < first || index >= end) && !is_reserved(entry.name)) continue;
        if (kept == 0 || list[kept - 1].address != entry.address)
            entries->list[kept++] = entry;
        else if (!entry.may_stay && list[kept - 1].may_stay)
            entries->list[kept - 1] = entry;
    }
    entries->count = kept;
}

// No patch may reach into another function, or change one that a linker folded into the same code.
static void avoid_other_functions(const struct symbol_table *table, struct entry_points *entries)
{
    for (size_t index = 0; index < symbol_count(table); ++index) {
        const struct symbol symbol = symbol_at(table, index);
        if (!symbol.defined || symbol.type != STT_FUNC) continue;
        size_t after = 0; // The first entry that does not start below the symbol.
        for (size_t end = entries->count; after < end;) {
            const size_t middle = after + (end - after) / 2;
            if (entries->list[middle].address < symbol.address)
                after = middle + 1;
            else
                end = middle;
        }
        if (after > 0 && entries->list[after - 1].spare_end > symbol.address)
            entries->list[after - 1].spare_end = symbol.address;
        if (after < entries->count && entries->list[after].address == symbol.address &&
            is_function(symbol) && strcmp(stem(symbol.name), stem(entries->list[after].name)) != 0)
            entries->list[after].shared_with = symbol.name;
    }
}

static bool has_spare(const struct entry_point *entry, size_t bytes)
{
    return entry->shared_with == NULL && entry->spare_start + bytes <= entry->spare_end;
}

// Finds room for the jump in the body of a neighbour, which its own jump has made dead code.
static bool arrange_hop(struct entry_points *entries, struct entry_point *entry)
{
    if (jump_sizes.hop == 0 || !has_spare(entry, jump_sizes.hop)) return false;
    for (struct entry_point *host = entries->list; host < entries->list + entries->count; ++host) {
        // A host's own jump comes first.
        if (!has_spare(host, 2 * jump_sizes.jump)) continue;
        const bool lies_before = host < entry;
        const uint64_t place =
            lies_before ? host->spare_end - jump_sizes.jump : host->spare_start + jump_sizes.jump;
        if (llabs((long long)(place - entry->spare_start)) > jump_sizes.hop_reach) continue;
        if (lies_before)
            host->spare_end -= jump_sizes.jump;
        else
            host->spare_start += jump_sizes.jump;
        entry->hop_to = place;
        return true;
    }
    return false;
}

// A debugger puts a function's breakpoint after its prologue, which may be within a jump's length
// of the start. So a function with room to spare begins with a hop, and has its jump further on.
static void keep_clear_of_prologue(struct entry_point *entry)
{
    if (jump_sizes.hop == 0 || entry->hop_to != 0 || !has_spare(entry, 2 * jump_sizes.jump)) return;
    const uint64_t last = entry->spare_end - jump_sizes.jump;
    const uint64_t farthest = entry->address + (uint64_t)jump_sizes.hop_reach;
    const uint64_t place = last < farthest ? last : farthest;
    if (place >= entry->spare_start + jump_sizes.jump) entry->hop_to = place;
}

bool find_entry_points(const struct elf_image *image, struct symbol_source drop_in,
                       struct entry_points *entries, struct obstacle *obstacle)
{
    *entries = (struct entry_points){0};
    const struct profiled profiled = list_profiled(&image->symbols);
    const bool collected = collect(image, profiled, drop_in, entries, obstacle);
    free(profiled.list);
    if (!collected) return false;
    merge(entries);
    avoid_other_functions(&image->symbols, entries);
    for (struct entry_point *entry = entries->list; entry < entries->list + entries->count;
         ++entry) {
        if (has_spare(entry, jump_sizes.jump) || arrange_hop(entries, entry)) continue;
        if (entry->may_stay)
            entry->name = NULL;
        else if (entry->shared_with != NULL)
            return blocked(obstacle, relink_cure, "the linker gave %s and %s the same code",
                           entry->name, entry->shared_with);
        else
            return blocked(obstacle, relink_cure, "its %s is too short to hold a jump",
                           entry->name);
    }
    size_t kept = 0;
    for (size_t index = 0; index < entries->count; ++index)
        if (entries->list[index].name != NULL) entries->list[kept++] = entries->list[index];
    entries->count = kept;
    for (size_t index = 0; index < kept; ++index) keep_clear_of_prologue(&entries->list[index]);
    return true;
}
