// Stands in for SELinux without the right execmod: a file's page cannot be made executable. With
// ONLY_LOADED, only a loaded file's cannot, so that the trouble shows half way through a takeover.
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_guarded(const void *page)
{
    Dl_info place;
    if (getenv("ONLY_LOADED") != NULL) return dladdr(page, &place) != 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    bool is_of_file = false;
    for (char line[4096]; maps != NULL && fgets(line, sizeof line, maps) != NULL;) {
        char *rest = NULL;
        if (strtoul(line, &rest, 16) <= (size_t)page && (size_t)page < strtoul(rest + 1, NULL, 16))
            is_of_file = strchr(line, '/') != NULL;
    }
    if (maps != NULL) (void)fclose(maps);
    return is_of_file;
}

int mprotect(void *addr, size_t len, int prot)
{
    if ((prot & PROT_EXEC) == 0 || !is_guarded(addr))
        return (int)syscall(SYS_mprotect, addr, len, prot);
    errno = EACCES;
    return -1;
}
