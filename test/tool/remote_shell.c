// Reaches a test host as ssh would: nothing of the caller's environment arrives. It calls the
// kernel itself, since the preloaded library would add itself to the environment again.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argc;
    // Open MPI 5's daemon crashes without a home. In a sanitized build, the MPIs leak.
    char *environment[] = {"HOME=/nonexistent", "PATH=/usr/bin:/bin:/usr/sbin:/sbin",
                           "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0", NULL};
    syscall(SYS_execve, getenv("HOSTS_SH"), argv, environment);
    return 127;
}
