// The process is the application's: its signals, environment, children and exit.
#include "support/data.h"
#include "support/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int signals_taken;

static void take_signal(int signal)
{
    (void)signal;
    signals_taken++;
}

struct habits {
    void (*handlers[NSIG])(int);
    sigset_t blocked;
    cpu_set_t processors;
    char environment[1 << 16];
};

static void record_habits(struct habits *habits)
{
    memset(habits, 0, sizeof *habits);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0) habits->handlers[signal] = action.sa_handler;
    }
    pthread_sigmask(SIG_SETMASK, NULL, &habits->blocked);
    assert_int_equal(sched_getaffinity(0, sizeof habits->processors, &habits->processors), 0);
    char *end = habits->environment;
    for (char **variable = environ; *variable != NULL; variable++) {
        assert_true(end + strlen(*variable) + 2 < habits->environment + sizeof habits->environment);
        end += sprintf(end, "%s\n", *variable);
    }
}

static void assert_habits_kept(const struct habits *before)
{
    static struct habits now;
    record_habits(&now);
    for (int signal = 1; signal < NSIG; signal++) {
        if (now.handlers[signal] != before->handlers[signal]) fail_msg("signal %d changed", signal);
    }
    assert_memory_equal(&now.blocked, &before->blocked, sizeof now.blocked);
    assert_true(CPU_EQUAL(&now.processors, &before->processors));
    // Variables may have been added, at the end.
    now.environment[strlen(before->environment)] = '\0';
    assert_string_equal(now.environment, before->environment);
}

// This must be the first open of its process, since loading libfabric is what installs handlers.
static void handlers_and_environment_stay_the_applications(struct rank *self)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGBUS, SIGCHLD, SIGALRM};
    static const char *const names[] = {"IPATH_NO_BACKTRACE", "RDMAV_FORK_SAFE",
                                        "FI_MR_CACHE_MAX_COUNT", "FI_EFA_FORK_SAFE",
                                        "FI_OFI_RXM_USE_SRX"};
    for (size_t i = 0; self->rank == 0 && i < COUNT_OF(handled); i++) {
        (void)signal(handled[i], take_signal);
        setenv(names[i], "0", 1);
    }
    static struct habits before;
    record_habits(&before);
    rank_open(self);
    exercise(self);
    assert_habits_kept(&before);
    rank_close(self);
    assert_habits_kept(&before);
    for (size_t i = 0; self->rank == 0 && i < COUNT_OF(handled); i++)
        (void)signal(handled[i], SIG_DFL);
}

// With the signals blocked here, any other thread that took one would end the process.
static void our_threads_take_no_signals(struct rank *self)
{
    static const int sent[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGALRM, SIGPIPE};
    rank_open(self);
    exercise(self);
    for (size_t i = 0; i < COUNT_OF(sent); i++) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, sent[i]);
        pthread_sigmask(SIG_BLOCK, &one, NULL);
        kill(getpid(), sent[i]);
        sleep_ms(2);
        assert_int_equal(sigwaitinfo(&one, NULL), sent[i]);
        pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    }
    rank_close(self);
}

static void a_profilers_signals_interrupt_nothing(struct rank *self)
{
    const struct sigaction without_restart = {.sa_handler = take_signal};
    const struct itimerval often = {{0, 300}, {0, 300}};
    const struct itimerval never = {{0, 0}, {0, 0}};
    signals_taken = 0;
    sigaction(SIGALRM, &without_restart, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int cycle = 0; cycle < 5; cycle++) {
        rank_open(self);
        for (int round = 0; round < 5; round++) exercise(self);
        rank_close(self);
    }
    setitimer(ITIMER_REAL, &never, NULL);
    assert_true(signals_taken > 0);
}

static void assert_child_succeeds(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void fork_and_system_are_safe_with_transfers_in_flight(struct rank *self)
{
    enum { PIECES = 16, BYTES = 1 << 18 };
    rank_open(self);
    ofishim_window *window = new_window(self, (size_t)PIECES * BYTES);
    unsigned char(*pieces)[BYTES] = malloc(PIECES * sizeof *pieces);
    ofishim_ticket ticket = 0;
    for (size_t i = 0; i < PIECES; i++) {
        fill_pattern(pieces[i], BYTES, i);
        assert_ok(ofishim_put(window, next_rank(self), i * BYTES, pieces[i], BYTES, &ticket));
        if (i % 4 == 1) assert_int_equal(system("exit 0"), 0);
        if (i % 4 != 3) continue;
        const pid_t child = fork();
        // exit() runs the destructors of every library, on the parent's sockets.
        if (child == 0) is_sanitized() ? _exit(0) : exit(0);
        assert_child_succeeds(child);
    }
    assert_ok(ofishim_window_barrier(window));
    const unsigned char *base = ofishim_window_base(window);
    for (size_t i = 0; i < PIECES; i++) assert_true(has_pattern(base + i * BYTES, BYTES, i));
    free(pieces);
    exercise(self);
    rank_close(self);
}

static void list_inherited_descriptors(char *text, size_t capacity)
{
    FILE *listing = popen(
        "ls -l /proc/self/fd | grep -v -e ' -> pipe:' -e ' -> /proc/' | grep -o '[0-9]* -> .*'",
        "re");
    assert_non_null(listing);
    text[fread(text, 1, capacity - 1, listing)] = '\0';
    assert_int_equal(pclose(listing), 0);
}

// The application's own descriptor, opened meanwhile, must stay inheritable.
static void children_inherit_none_of_our_descriptors(struct rank *self)
{
    char before[4096];
    char after[sizeof before];
    list_inherited_descriptors(before, sizeof before);
    assert_non_null(strstr(before, "2 -> "));
    rank_open(self);
    const int own = open("/dev/null", O_RDONLY);
    exercise(self);
    new_window(self, 8);
    assert_int_equal(fcntl(own, F_GETFD), 0);
    close(own);
    list_inherited_descriptors(after, sizeof after);
    assert_string_equal(after, before);
    rank_close(self);
}

static void two_jobs_on_a_host_do_not_meet(struct rank *self)
{
    // Each process is in two jobs, and has the same rank and the same addresses in mind for both.
    struct rank jobs[2] = {*self, *self};
    const int members[] = {0, 1};
    ofishim_window *windows[2];
    for (int job = 0; job < 2; job++) {
        jobs[job].group = rank_subgroup(self, members, 2, job);
        rank_open(&jobs[job]);
        windows[job] = new_window(&jobs[job], 8);
    }
    for (int i = 0; i < 200; i++) add_to_word(windows[i % 2], 0, 0, i % 2 ? 1000 : 1);
    for (int job = 0; job < 2; job++) {
        assert_ok(ofishim_window_barrier(windows[job]));
        assert_int_equal(get_word(windows[job], 0, 0), job ? 200000 : 200);
        rank_close(&jobs[job]);
    }
}

// The ranks call exit() next, rank 1 with its peer's traffic still arriving. It must be the last
// case.
static void exit_without_closing_is_clean(struct rank *self)
{
    static struct rank unclosed;
    unclosed = *self;
    rank_open(&unclosed);
    exercise(&unclosed);
    ofishim_window *window = new_window(&unclosed, 8 * MIB);
    static unsigned char source[8 * MIB];
    ofishim_ticket ticket = 0;
    assert_ok(ofishim_put(window, next_rank(self), 0, source, sizeof source, &ticket));
    put_word(window, next_rank(self), 0, 1);
}

// A transfer that used the dynamic linker would also wait for other threads' constructors.
static void a_transfer_leaves_the_dynamic_linker_alone(struct rank *self)
{
    rank_open(self);
    ofishim_window *window = new_window(self, 8);
    put_word(window, next_rank(self), 0, 1);
    void *library = dlopen("libBrokenLocale.so.1", RTLD_NOW);
    assert_non_null(library);
    assert_null(dlsym(library, "no_such_symbol"));
    put_word(window, next_rank(self), 0, 2);
    assert_non_null(dlerror());
    assert_ok(ofishim_window_free(window));
    rank_close(self);
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(handlers_and_environment_stay_the_applications),
        CASE(our_threads_take_no_signals),
        CASE(a_profilers_signals_interrupt_nothing),
        CASE(fork_and_system_are_safe_with_transfers_in_flight),
        CASE(children_inherit_none_of_our_descriptors),
        CASE(a_transfer_leaves_the_dynamic_linker_alone),
        CASE(two_jobs_on_a_host_do_not_meet),
        CASE(exit_without_closing_is_clean),
    };
    const struct suite suite = {
        .ranks = 2, .placements = ONE_HOST | NO_SHARED | HOSTS, CASES(cases), .no_context = true};
    return run_suites(&suite, 1);
}
