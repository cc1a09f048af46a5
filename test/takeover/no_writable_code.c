// Runs a command as systemd's MemoryDenyWriteExecute would. Exits with 77 before Linux 6.3.
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    enum { set_mdwe = 65, refuse_exec_gain = 1 };
    if (argc < 2 || prctl(set_mdwe, (long)refuse_exec_gain, 0L, 0L, 0L) != 0) return 77;
    execvp(argv[1], argv + 1);
    return 127;
}
