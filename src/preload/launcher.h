// What a rank can learn from its launcher, and do through it, without MPI.
#pragma once

#include "base/launchers.h"
#include "preload/obstacle.h"

#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REFUSED_STATUS = 125, REFUSAL_SIZE = 6144 };

void word_refusal(char message[REFUSAL_SIZE], const char *path, const struct obstacle *obstacle);

// Ends the job. Rank 0 prints `message` at once; another rank prints it only if the launcher has
// not ended that rank a few seconds later.
__attribute__((noreturn)) void refuse_without_mpi(const char *message);

// Waits up to 2 s, since MPICH's launcher drops output that it has not read when it is told to
// abort.
static inline void let_launcher_read(int descriptor)
{
    struct stat file;
    if (fstat(descriptor, &file) != 0 || !S_ISFIFO(file.st_mode)) return;
    for (int tries = 0, unread = 0; tries < 200; ++tries) {
        if (ioctl(descriptor, FIONREAD, &unread) != 0 || unread == 0) return;
        usleep(10000);
    }
}
