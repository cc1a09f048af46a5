#include "process.h"

#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    assert_non_null(listing);
    int count = -2; // The folder and its parent.
    while (readdir(listing) != NULL) count++;
    closedir(listing);
    return count;
}

int count_descriptors(void)
{
    return count_entries("/proc/self/fd") - 1;
}

int count_threads(void)
{
    return count_entries("/proc/self/task");
}

static int count_mappings_of(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    int count = 0;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) count += strstr(line, name) != NULL;
    free(line);
    (void)fclose(maps);
    return count;
}

int count_mappings(void)
{
    return count_mappings_of("");
}

int count_shared_mappings(void)
{
    return count_mappings_of("/memfd:ofishim");
}

size_t memory_figure(const char *name)
{
    FILE *status = fopen("/proc/self/status", "re");
    assert_non_null(status);
    char line[256];
    const size_t length = strlen(name);
    bool found = false;
    while (!found && fgets(line, sizeof line, status) != NULL) {
        found = strncmp(line, name, length) == 0 && line[length] == ':';
    }
    (void)fclose(status);
    assert_true(found);
    return strtoul(line + length + 1, NULL, 10) * 1024;
}

size_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

bool is_sanitized(void)
{
    return dlsym(RTLD_DEFAULT, "__asan_init") != NULL || dlsym(RTLD_DEFAULT, "__tsan_init") != NULL;
}
