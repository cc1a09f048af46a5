// A preloaded library that gives each rank a host name of its own. With NO_TURNS, ofishim also
// cannot turn the MPI's engine, and so sees what it would of an MPI that has no hook.
#include <stdio.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc has reserved names
int gethostname(char *name, size_t length)
{
    return snprintf(name, length, "host%d", getpid()) < 0 ? -1 : 0;
}

#ifdef NO_TURNS
int PMPI_Grequest_start(void);

int PMPI_Grequest_start(void)
{
    return 1;
}
#endif
