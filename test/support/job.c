// The test's side of a job: it forks the ranks, hands out bodies and reports what went wrong.
#include "board.h"
#include "network.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 100, MOST_OUTPUT_LINES = 150 };

struct job {
    int size;
    struct board *board;
    struct network network;
    int outputs[JOB_MAX_RANKS];
    char failure[160]; // Empty while all is well.
};

// CMocka catches these, and in a rank its handler would go on to run the remaining tests.
static const int crash_signals[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
static struct sigaction first_handlers[COUNT_OF(crash_signals)];

__attribute__((constructor)) static void remember_handlers(void)
{
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) {
        sigaction(crash_signals[i], NULL, &first_handlers[i]);
    }
}

int host_of(int rank, enum placement placement)
{
    if (placement == HOSTS) return rank;
    if (placement != MIXED) return 0;
    const char *hosts = getenv("TEST_HOSTS");
    return hosts != NULL ? hosts[(size_t)rank % strlen(hosts)] - '0' : rank / 2;
}

static _Noreturn void become_rank(struct job *job, int rank, enum placement placement)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) {
        sigaction(crash_signals[i], &first_handlers[i], NULL);
    }
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    if (getenv("TEST_VERBOSE") == NULL) dup2(job->outputs[rank], STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    for (int i = 0; i <= rank; i++) close(job->outputs[i]);

    if (placement == NO_SHARED) setenv("OFISHIM_SHARED_MEMORY", "off", 1);
    if (job->network.host_count > 0) {
        network_enter(&job->network, host_of(rank, placement));
    } else {
        setenv("OFISHIM_INTERFACE", "lo", 0);
    }
    network_close(&job->network);
    rank_serve(job->board, (struct rank){.rank = rank, .size = job->size, .placement = placement});
}

static void skip_because(const char *reason)
{
    print_message("# skipped: %s\n", reason);
    skip();
}

static int timeout_for_load(void)
{
    double load = 0;
    (void)getloadavg(&load, 1);
    const double per_core = load / (double)sysconf(_SC_NPROCESSORS_ONLN);
    return 2000 + 500 * (per_core < 12 ? (int)per_core : 12);
}

struct job *job_start(int ranks, enum placement placement)
{
    assert_in_range(ranks, 1, JOB_MAX_RANKS);
    struct network network;
    int host_count = 1;
    for (int rank = 0; rank < ranks; rank++) {
        if (host_of(rank, placement) >= host_count) host_count = host_of(rank, placement) + 1;
    }
    const char *obstacle = network_create(&network, host_count);
    if (obstacle != NULL && host_count > 1) skip_because(obstacle);

    struct job *job = calloc(1, sizeof *job);
    assert_non_null(job);
    job->size = ranks;
    job->network = network;
    job->board =
        mmap(NULL, sizeof *job->board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(job->board != MAP_FAILED);
    job->board->short_timeout_ms = timeout_for_load();
    (void)fflush(NULL);
    for (int rank = 0; rank < ranks; rank++) {
        job->outputs[rank] = memfd_create("output", MFD_CLOEXEC);
        const pid_t pid = fork();
        assert_true(pid >= 0);
        if (pid == 0) become_rank(job, rank, placement);
        job->board->ranks[rank].pid = pid;
    }
    return job;
}

static void note_death(struct job *job, int rank, int status)
{
    struct board_rank *entry = &job->board->ranks[rank];
    const bool on_purpose = WIFSIGNALED(status)
                                ? entry->killed_on_purpose && WTERMSIG(status) == SIGKILL
                                : job->board->body == NULL && status == 0;
    if (!on_purpose && job->failure[0] == '\0') {
        if (WIFSIGNALED(status)) {
            (void)snprintf(job->failure, sizeof job->failure, "rank %d ended: %s", rank,
                           strsignal(WTERMSIG(status)));
        } else {
            (void)snprintf(job->failure, sizeof job->failure, "rank %d exited with status %d", rank,
                           WEXITSTATUS(status));
        }
    }
    entry->dead = true;
}

// Returns the lowest rank that is still at work, or -1.
static int poll_ranks(struct job *job)
{
    int working = -1;
    for (int rank = job->size - 1; rank >= 0; rank--) {
        struct board_rank *entry = &job->board->ranks[rank];
        int status = 0;
        if (entry->dead) continue;
        const bool changed = waitpid(entry->pid, &status, WNOHANG | WUNTRACED) == entry->pid;
        if (changed && WIFSTOPPED(status)) entry->stops++;
        if (changed && !WIFSTOPPED(status)) {
            note_death(job, rank, status);
        } else if (entry->finished != job->board->command || entry->killed_on_purpose) {
            working = rank;
        }
    }
    return working;
}

static void command(struct job *job, rank_body body, const void *argument, int seconds)
{
    struct board *board = job->board;
    board->body = body;
    board->argument = argument;
    board->skipped = false;
    memset(board->shared, 0, sizeof board->shared);
    counter_increment(&board->command);

    if (seconds == 0) seconds = DEFAULT_SECONDS;
    const double deadline = now_seconds() + seconds;
    while (job->failure[0] == '\0') {
        const unsigned seen = board->reports;
        const int working = poll_ranks(job);
        if (working < 0) return;
        if (now_seconds() > deadline) {
            (void)snprintf(job->failure, sizeof job->failure, "rank %d still runs after %d s",
                           working, seconds);
        }
        counter_wait(&board->reports, seen, 5000);
    }
}

static void print_output(const struct job *job, int rank)
{
    FILE *output = fdopen(dup(job->outputs[rank]), "r");
    if (output == NULL) return;
    rewind(output);
    char line[900];
    for (int count = 0; count < MOST_OUTPUT_LINES && fgets(line, sizeof line, output); count++) {
        line[strcspn(line, "\n")] = '\0';
        print_error("# [rank %d] %s\n", rank, line);
    }
    (void)fclose(output);
}

// Frees the job, then fails the test if a rank did.
static void destroy_job(struct job **handle)
{
    struct job *job = *handle;
    *handle = NULL;
    char failure[sizeof job->failure];
    memcpy(failure, job->failure, sizeof failure);
    for (int rank = 0; rank < job->size; rank++) {
        if (!job->board->ranks[rank].dead) kill(job->board->ranks[rank].pid, SIGKILL);
    }
    for (int rank = 0; rank < job->size; rank++) {
        if (!job->board->ranks[rank].dead) waitpid(job->board->ranks[rank].pid, NULL, 0);
        if (failure[0] != '\0') print_output(job, rank);
        close(job->outputs[rank]);
    }
    network_close(&job->network);
    munmap(job->board, sizeof *job->board);
    free(job);
    if (failure[0] == '\0') return;
    print_error("# %s\n", failure);
    fail();
}

void job_run(struct job **job, rank_body body, const void *argument, int seconds)
{
    command(*job, body, argument, seconds);
    if ((*job)->failure[0] != '\0') {
        destroy_job(job);
    } else if ((*job)->board->skipped) {
        skip_because((*job)->board->skip_reason);
    }
}

void job_finish(struct job **job)
{
    command(*job, NULL, NULL, 0);
    destroy_job(job);
}

void job_once(int ranks, enum placement placement, rank_body body, const void *argument)
{
    struct job *job = job_start(ranks, placement);
    command(job, body, argument, 0);
    char skip_reason[sizeof job->board->skip_reason];
    memcpy(skip_reason, job->board->skip_reason, sizeof skip_reason);
    job_finish(&job);
    if (skip_reason[0] != '\0') skip_because(skip_reason);
}

bool job_lost_a_rank(const struct job *job)
{
    for (int rank = 0; rank < job->size; rank++) {
        if (job->board->ranks[rank].dead) return true;
    }
    return false;
}
