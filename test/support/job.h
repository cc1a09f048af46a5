// A job of forked ranks for CMocka tests, without MPI. Most tests use it through suite.h.
//
// A rank may use CMocka's assertions on any thread. A failed one, a crash, a sanitizer's report or
// a hang fails the test with all that the ranks printed. TEST_VERBOSE=1 lets them print at once.
#pragma once

#include <ofishim/context.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/types.h>

OFISHIM_BEGIN_DECLS
#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { JOB_MAX_RANKS = 32, JOB_SHARED_BYTES = 1 << 18 };

// Where ranks run. Each host is a private network, even the only one: nothing leaves the test.
// TEST_HOSTS gives another host for each rank of "mixed", as a digit: 0101 scatters four over two.
enum placement {
    ONE_HOST = 1,  // "host" in TEST_PLACEMENTS.
    NO_SHARED = 2, // "noshm": one host, with OFISHIM_SHARED_MEMORY=off.
    HOSTS = 4,     // "hosts": a host for each rank.
    MIXED = 8,     // "mixed": ranks 0 and 1 share a host, then 2 and 3, and so on.
    EVERYWHERE = 15
};

int host_of(int rank, enum placement placement);

struct rank {
    int rank;
    int size;
    enum placement placement;
    ofishim_group group;      // All ranks. Its all-gather sleeps, and fails if a member has died.
    ofishim_context *context; // Kept from one body to the next; see suite.h.
    void *shared;             // JOB_SHARED_BYTES that all ranks see, zeroed before each body.
    const void *argument;     // As given to job_run(); it must be older than the job.
};
typedef void (*rank_body)(struct rank *self);

// --- In the test's own process. ---

struct job;
// Skips the test where `placement` needs namespaces that are not allowed.
struct job *job_start(int ranks, enum placement placement);
// Runs `body` on every living rank, for at most `seconds` (0: 100). If that fails the test,
// `*job` is freed and set to null first. A body that called rank_skip() skips it.
void job_run(struct job **job, rank_body body, const void *argument, int seconds);
// Has the ranks call exit(), and fails unless they end cleanly. Frees `*job` and sets it to null.
void job_finish(struct job **job);
// The three above in one.
void job_once(int ranks, enum placement placement, rank_body body, const void *argument);
bool job_lost_a_rank(const struct job *job);

// --- In a rank. ---

// The ranks `members`, in that order, the caller among them. Groups that differ in their members or
// in `lane` have independent all-gathers.
ofishim_group rank_subgroup(const struct rank *self, const int *members, int count, int lane);
// Waits for all living ranks, calling `meanwhile` (if not null) every so often.
void rank_meet(struct rank *self, void (*meanwhile)(struct rank *self));
// Ends `victim`, who may be the caller, by SIGKILL, without failing the test. Returns once it died.
void rank_kill(int victim);
void rank_await_death(int victim);
// Sends SIGSTOP to another rank, and returns once all of its threads have stopped.
void rank_stop(int victim);
pid_t rank_pid(int rank);
// Marks the test as skipped. Every rank should then return from its body.
void rank_skip(const char *reason);

// A timeout for the cases that must see one expire. It is the same on all ranks of a job, and is
// longer on a busy machine, where a healthy rank may wait long for a core. Other cases should keep
// the default timeout.
int short_timeout_ms(void);
// How late that timeout may be seen to expire: by as long again, which grows with the load too.
int timeout_slack_ms(void);
// How long a case waits for something that has no promised time. It bounds no timeout.
enum { SLACK_MS = 20000 };

double now_seconds(void);
void sleep_ms(int milliseconds);

OFISHIM_END_DECLS
