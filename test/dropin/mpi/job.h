// An MPI program that knows nothing of ofishim. Its argument names a scenario.
#pragma once

#include <mpi.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

extern int rank, size, next, previous;

// Zeroed memory in a window over all ranks.
struct window {
    MPI_Win handle;
    void *base;
    int flavor;
    MPI_Aint next_start; // The displacement of the next rank's first byte.
};
struct window open_window(int flavor, size_t bytes);
// A created or dynamic window over the caller's memory.
struct window expose(int flavor, void *base, size_t bytes);
void close_window(struct window *window);
MPI_Group group_of(int member);
void wait_for(MPI_Request *request);
bool is_open_mpi(void);

void check_windows(void);
void check_during_duplication(void);
void check_epochs(void);
void check_requests(void);
void request_unattached_bytes(void);
void check_datatypes(void);
void check_operators(void);
void check_misuse(void);
void check_query(void);
void check_slips(void);
void check_subsets(void);
void check_handles(void);
void check_without_stand_ins(void);
void check_read_only(void);
void write_to_read_only(void);
void check_threads(void);
void check_fallback(void);
void check_devices(void);
void check_memory(void);
void check_alloc_mem(void);
void check_progress(void);
void check_spawn(void);
void serve_as_worker(void);
void make_counted_calls(void);
void use_allocated_window(void);
void use_padded_window(void);
void use_dynamic_window(void);
void complete_outside_attachment(void);
void lose_a_rank(void);
void lose_a_voter(void);
void commit_fatal_misuse(void);
