#include "preload/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

void word_refusal(char message[REFUSAL_SIZE], const char *path, const struct obstacle *obstacle)
{
    (void)snprintf(message, REFUSAL_SIZE, "cannot serve %s: %s\nCure: %s", path, obstacle->cause,
                   obstacle->cure);
}

// MPICH's launcher lets the other ranks wait for ever for one that exits before MPI_Init.
static void abort_through_pmi(void)
{
    static const char request[] = "cmd=abort exitcode=125\n";
    const long descriptor = launcher_number("PMI_FD");
    if (descriptor < 0) return;
    let_launcher_read(STDERR_FILENO);
    send((int)descriptor, request, sizeof request - 1, MSG_NOSIGNAL);
}

void refuse_without_mpi(const char *message)
{
    enum { seconds_to_end_a_job = 4 };
    const long rank = launcher_rank();
    if (rank > 0) sleep(seconds_to_end_a_job);
    for (long rest = rank; rest > 1; rest /= 2) sleep(1); // Lower ranks speak first.
    const struct iovec line[] = {
        {"ofishim: ", strlen("ofishim: ")}, {(void *)message, strlen(message)}, {"\n", 1}};
    (void)!writev(STDERR_FILENO, line, 3);
    abort_through_pmi();
    _exit(REFUSED_STATUS);
}
