// What a rank can learn from its launcher, and do through it, without MPI.
#pragma once

#include "base/launchers.h"
#include "preload/obstacle.h"

#include <stddef.h>

enum { REFUSED_STATUS = 125, REFUSAL_SIZE = 6144 };

void word_refusal(char message[REFUSAL_SIZE], const char *path, const struct obstacle *obstacle);

// Ends the job. Rank 0 prints `message` at once; another rank prints it only if the launcher has
// not ended that rank a few seconds later.
__attribute__((noreturn)) void refuse_without_mpi(const char *message);
