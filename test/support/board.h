// The memory that a job's ranks share with the test's process. Private to test/support.
#pragma once

#include "job.h"

#include <stdatomic.h>

enum { BOARD_MAX_GROUPS = 64, BOARD_SLICE_BYTES = 2048 };

struct board_slice {
    size_t total; // Members that disagree on this have made different collective calls.
    unsigned char bytes[BOARD_SLICE_BYTES];
};

struct board_group {
    int size;
    int lane;
    int members[JOB_MAX_RANKS];
    atomic_uint counter;
    atomic_uint rounds[JOB_MAX_RANKS]; // By the job's rank.
    // A member can be one round ahead of another, never two.
    struct board_slice slices[2][JOB_MAX_RANKS];
};

struct board_rank {
    pid_t pid;
    atomic_uint finished;          // The last command that it completed.
    atomic_bool killed_on_purpose; // Its death is no failure.
    atomic_bool dead;
    atomic_uint stops; // How often it has been stopped.
};

struct board {
    atomic_uint command; // Counts bodies; a null body means exit.
    rank_body body;
    const void *argument;
    int short_timeout_ms;
    atomic_uint reports;
    atomic_bool skipped;
    char skip_reason[256];
    struct board_rank ranks[JOB_MAX_RANKS];
    atomic_flag groups_lock;
    int group_count;
    struct board_group groups[BOARD_MAX_GROUPS];
    _Alignas(64) unsigned char shared[JOB_SHARED_BYTES];
};

// Sleeps while `*counter` is `seen`, for at most `microseconds`, which must be under a second.
void counter_wait(atomic_uint *counter, unsigned seen, long microseconds);
void counter_increment(atomic_uint *counter);

// The life of a forked rank.
_Noreturn void rank_serve(struct board *shared_board, struct rank self);
