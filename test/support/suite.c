#include "suite.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const placement_names[] = {"host", "noshm", "hosts", "mixed"};

struct run {
    char name[160];
    const struct suite *suite;
    const struct rank_case *rank_case;
    enum placement placement;
    bool last; // Of its job.
};

static struct job *job;
static const struct run *job_opener;

void check_status(ofishim_status status, ofishim_status expected, const char *words,
                  const char *call, const char *file, int line)
{
    if (status == expected && (*words == '\0' || strstr(ofishim_last_error(), words))) return;
    print_error("# %s\n#   gave: %s (%s)\n#   expected: %s (%s)\n", call, ofishim_strerror(status),
                status > OFISHIM_AGAIN ? ofishim_last_error() : "", ofishim_strerror(expected),
                words);
    _assert_true(0, "the status above", file, line);
}

unsigned mixed_if_railed(void)
{
    return getenv("OFISHIM_RAILS") != NULL ? MIXED : 0;
}

ofishim_options rank_options(const struct rank *self)
{
    return (ofishim_options){.struct_size = sizeof(ofishim_options), .group = &self->group};
}

static void serve_peers(struct rank *self)
{
    assert_ok(ofishim_progress(self->context));
}

// This takes the progress lock, and so shows ThreadSanitizer that a barrier orders the progress
// thread's accesses to windows too. It would otherwise spend minutes on suppressing each one.
static void pass_progress_lock(struct rank *self)
{
    ofishim_peer_info info = {.struct_size = sizeof info};
    if (self->context != NULL) assert_ok(ofishim_peer_get_info(self->context, 0, &info));
}

void rank_barrier(struct rank *self)
{
    ofishim_job_info info = {.struct_size = sizeof info};
    if (self->context != NULL) assert_ok(ofishim_get_job_info(self->context, &info));
    pass_progress_lock(self);
    rank_meet(self, info.progress == OFISHIM_PROGRESS_MANUAL ? serve_peers : NULL);
    pass_progress_lock(self);
}

static void open_context(struct rank *self, const struct suite *suite)
{
    ofishim_options options = rank_options(self);
    if (suite->configure != NULL) suite->configure(self, &options);
    assert_ok(ofishim_open(&options, &self->context));
}

static void run_case(struct rank *self)
{
    const struct run *run = self->argument;
    if (self->context == NULL && !run->suite->no_context) open_context(self, run->suite);
    self->argument = run->rank_case->argument;
    run->rank_case->body(self);
    rank_barrier(self);
}

void rank_open(struct rank *self)
{
    const struct suite plain = {0};
    open_context(self, &plain);
}

ofishim_options rank_options_without_fallback(struct rank *self)
{
    ofishim_options options = rank_options(self);
    ofishim_info info = {.struct_size = sizeof info};
    rank_open(self);
    assert_ok(ofishim_get_info(self->context, &info));
    const bool native_tcp = strcmp(info.provider, "tcp") == 0 || strcmp(info.provider, "net") == 0;
    if (native_tcp) options.provider = "^ofi_rxm,ofi_rxd,sockets";
    rank_close(self);
    return options;
}

void rank_close(struct rank *self)
{
    assert_ok(ofishim_close(self->context));
    self->context = NULL;
}

static void abandon_context(struct rank *self)
{
    ofishim_abandon(self->context);
}

static void end_job(void)
{
    job_run(&job, job_lost_a_rank(job) ? abandon_context : rank_close, NULL, 0);
    job_finish(&job);
}

static void run_on_job(void **state)
{
    const struct run *run = *state;
    // A skipped case leaves its job running.
    if (job != NULL &&
        (job_opener->suite != run->suite || job_opener->placement != run->placement ||
         run->suite->fresh || job_lost_a_rank(job))) {
        end_job();
    }
    if (job == NULL) {
        job = job_start(run->suite->ranks, run->placement);
        job_opener = run;
    }
    const double start = now_seconds();
    job_run(&job, run_case, run, run->suite->seconds);
    if (getenv("TEST_TIMES") != NULL) print_message("# %.2f s\n", now_seconds() - start);
    if (run->last || run->suite->fresh || job_lost_a_rank(job)) end_job();
}

static int end_last_job(void **state)
{
    (void)state;
    if (job != NULL) end_job();
    return 0;
}

static bool is_wanted(const char *placement)
{
    const char *list = getenv("TEST_PLACEMENTS");
    if (list == NULL || *list == '\0') return true;
    for (; *list != '\0'; list += strspn(list, ", ")) {
        const size_t length = strcspn(list, ", ");
        if (length == strlen(placement) && strncmp(list, placement, length) == 0) return true;
        list += length;
    }
    return false;
}

static size_t list_runs(const struct suite *suite, size_t place, struct run *runs)
{
    const enum placement placement = (enum placement)(1U << place);
    if ((suite->placements & placement) == 0 || !is_wanted(placement_names[place])) return 0;
    const char *filter = getenv("TEST_FILTER");
    size_t count = 0;
    for (size_t i = 0; i < suite->case_count; i++) {
        struct run *run = &runs[count];
        *run = (struct run){.suite = suite, .rank_case = &suite->cases[i], .placement = placement};
        (void)snprintf(run->name, sizeof run->name, "%s/%s", placement_names[place],
                       run->rank_case->name);
        if (filter == NULL || fnmatch(filter, run->name, 0) == 0) count++;
    }
    if (count > 0) runs[count - 1].last = true;
    return count;
}

int run_suites(const struct suite *suites, size_t count)
{
    enum { MOST_RUNS = 1024 };
    static struct run runs[MOST_RUNS];
    static struct CMUnitTest tests[MOST_RUNS];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t place = 0; place < COUNT_OF(placement_names); place++) {
            assert_true(total + suites[i].case_count <= MOST_RUNS);
            total += list_runs(&suites[i], place, &runs[total]);
        }
    }
    if (total == 0) {
        print_message("1..0 # SKIP TEST_PLACEMENTS and TEST_FILTER leave no test\n");
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < total; i++) {
        tests[i] = (struct CMUnitTest){runs[i].name, run_on_job, NULL, NULL, &runs[i]};
    }
    return _cmocka_run_group_tests("ranks", tests, total, NULL, end_last_job) == 0 ? EXIT_SUCCESS
                                                                                   : EXIT_FAILURE;
}

void shorten_timeout(struct rank *self, ofishim_options *options)
{
    (void)self;
    options->timeout_ms = short_timeout_ms();
}
