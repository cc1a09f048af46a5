/* An MPI job that tests a drop-in. It is compiled for each MPI and ABI, and run by armci.t. */
#pragma once

#include <armci.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_RANKS = 8 };

struct step {
    const char *name;
    void (*run)(void);
};
/* clang-format off */
#define STEP(function) {#function, function}
/* clang-format on */

/* Each list ends with a null name. These run in turn, on every rank, while ARMCI is running. */
extern const struct step transfer_steps[], group_steps[], message_steps[], abi_steps[];
/* A job runs one of these alone: a lifetime starts MPI itself, and the others must end the job. */
extern const struct step lifetimes[], mistakes[], losses[];
/* So it does with these, which end well. Those of `waits` start MPI themselves. */
extern const struct step orders[], waits[];
void use_device_buffers(void);

extern int me, ranks, next, previous;
void learn_ranks(void);

/* A zeroed collective allocation. */
struct shared {
    void *at[MOST_RANKS];
};
struct shared share(size_t bytes);
void unshare_all(struct shared *memory);

MPI_Comm comm_of(ARMCI_Group *group);
/* Sleeps, without calling ARMCI or MPI, until `*word` is `value`. */
void await_word(const int *word, int value);
