// Processes as clusters start them: huge stacks, closed streams, few descriptors, control groups.
#include "support/data.h"
#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *awaited_words;
static char awaited_message[512];
static atomic_bool message_came;

static void keep_awaited(void *user, ofishim_log_level level, const char *message)
{
    (void)user, (void)level;
    if (message_came || strstr(message, awaited_words) == NULL) return;
    (void)snprintf(awaited_message, sizeof awaited_message, "%s", message);
    message_came = true;
}

static void watch_log_for(const char *words)
{
    awaited_words = words;
    ofishim_set_log_hook(keep_awaited, NULL);
}

// Returns the earlier limit.
static rlim_t limit_descriptors(rlim_t count)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    const rlim_t earlier = limit.rlim_cur;
    limit.rlim_cur = count;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    return earlier;
}

// glibc takes this default from `ulimit -s` as the program starts.
static void threads_start_whatever_the_stack_limit(struct rank *self)
{
    pthread_attr_t huge;
    assert_int_equal(pthread_attr_init(&huge), 0);
    assert_int_equal(pthread_attr_setstacksize(&huge, (size_t)1 << 50), 0);
    assert_int_equal(pthread_setattr_default_np(&huge), 0);
    pthread_attr_destroy(&huge);
    rank_open(self);
    exercise(self);
    ofishim_window *window = new_window(self, 8);
    if (self->placement == ONE_HOST && info_of(self->context).shared_memory == OFISHIM_SWITCH_ON)
        assert_non_null(part_of(window, next_rank(self)).local);
    rank_close(self);
}

static void closed_standard_streams_stay_closed(struct rank *self)
{
    const int saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) close(fd);
    rank_open(self);
    exercise(self);
    new_window(self, 8);
    int usable = 0;
    for (int fd = 0; fd <= STDERR_FILENO; fd++) usable += write(fd, "", 0) == 0 || errno != EBADF;
    assert_int_equal(dup2(saved, STDERR_FILENO), STDERR_FILENO);
    assert_int_equal(usable, 0);
    exercise(self);
    rank_close(self);
    assert_true(fcntl(STDIN_FILENO, F_GETFD) == -1 && fcntl(STDOUT_FILENO, F_GETFD) == -1);
    assert_int_equal(fcntl(STDERR_FILENO, F_GETFD), 0);
}

static void a_stream_closed_later_does_not_become_the_heap(struct rank *self)
{
    rank_open(self);
    exercise(self);
    close(STDOUT_FILENO);
    const int64_t *word = ofishim_window_base(new_window(self, 128 * MIB));
    assert_int_equal(write(STDOUT_FILENO, "message", 8), -1);
    assert_int_equal(*word, 0);
    rank_close(self);
}

static bool skipped_for_a_sanitizer(void)
{
    if (is_sanitized()) rank_skip("a sanitizer needs descriptors of its own");
    return is_sanitized();
}

static void a_target_out_of_descriptors_says_how_many_it_needs(struct rank *self)
{
    if (skipped_for_a_sanitizer()) return;
    rank_open(self);
    if (strcmp(info_of(self->context).provider, "tcp") != 0 &&
        strcmp(info_of(self->context).provider, "net") != 0) {
        rank_skip("only TCP takes a descriptor for each peer and recovers from their lack");
        return;
    }
    ofishim_window *window = new_window(self, 8);
    if (self->rank == 0) {
        watch_log_for("out of file descriptors");
        limit_descriptors((rlim_t)count_descriptors() + 2);
    }
    rank_barrier(self);
    if (self->rank == 0) {
        for (int waited = 0; !message_came && waited < SLACK_MS; waited++) sleep_ms(1);
        const char *advice = strstr(awaited_message, "`ulimit -n` to ");
        assert_non_null(advice);
        limit_descriptors(strtoul(advice + strlen("`ulimit -n` to "), NULL, 10));
    }
    add_to_word(window, 0, 0, 1);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, 0), self->size);
    rank_close(self);
}

static int gather_without_descriptors(void *user, const void *mine, void *all, size_t length)
{
    struct rank *self = user;
    if (self->rank == 0 && length > 1) limit_descriptors(0); // Once its part is made.
    return self->group.allgather(self->group.user, mine, all, length);
}

static void a_neighbour_out_of_descriptors_still_shares_its_memory(struct rank *self)
{
    if (skipped_for_a_sanitizer()) return;
    ofishim_options options = rank_options(self);
    options.shared_memory = OFISHIM_SWITCH_ON;
    assert_ok(ofishim_open(&options, &self->context));
    const rlim_t earlier = limit_descriptors(256);
    const ofishim_group group = {sizeof group, self->rank, self->size, gather_without_descriptors,
                                 self};
    ofishim_window *window = NULL;
    assert_ok(
        ofishim_window_allocate(self->context, &group, self->rank == 0 ? 8 : 0, NULL, &window));
    limit_descriptors(earlier);
    assert_non_null(part_of(window, 0).local);
    rank_close(self);
}

static void *resume_when_warned(void *unused)
{
    (void)unused;
    while (!message_came) sleep_ms(1);
    kill(rank_pid(1), SIGCONT);
    return NULL;
}

// Stops rank 1 once the members have exchanged their parts, and before rank 0 maps rank 1's.
static int gather_then_stop(void *user, const void *mine, void *all, size_t length)
{
    struct rank *self = user;
    const int result = self->group.allgather(self->group.user, mine, all, length);
    if (self->rank == 0 && length > 1) rank_stop(1);
    return result;
}

static void a_stopped_neighbour_is_awaited_for_the_timeout(struct rank *self)
{
    ofishim_options options = rank_options(self);
    options.shared_memory = OFISHIM_SWITCH_ON;
    options.timeout_ms = short_timeout_ms();
    assert_ok(ofishim_open(&options, &self->context));
    pthread_t resumer = pthread_self();
    if (self->rank == 0) {
        watch_log_for("is reached through the provider");
        assert_int_equal(pthread_create(&resumer, NULL, resume_when_warned, NULL), 0);
    }
    const ofishim_group group = {sizeof group, self->rank, self->size, gather_then_stop, self};
    ofishim_window *window = NULL;
    const double start = now_seconds();
    // It does not fit the heap's first chunk, which needs no asking for.
    assert_ok(ofishim_window_allocate(self->context, &group, 3 << 20, NULL, &window));
    if (self->rank == 0) {
        pthread_join(resumer, NULL);
        assert_non_null(strstr(awaited_message, "has not answered for"));
        assert_in_range((now_seconds() - start) * 1000, short_timeout_ms(), 19000);
        assert_int_equal(add_to_word(window, 1, 0, 1), 0);
    }
    rank_close(self);
}

// Each lists files under /sys/fs/cgroup with their text, and leaves 100 MiB. The first stands for
// /proc/self/cgroup.
static const char *const version_1[] = {"self",
                                        "5:cpu,cpuacct:/\n4:memory:/job/step\n0::/\n",
                                        "memory/memory.limit_in_bytes",
                                        "9223372036854771712\n",
                                        "memory/job/memory.limit_in_bytes",
                                        "209715200\n",
                                        "memory/job/memory.usage_in_bytes",
                                        "157286400\n",
                                        "memory/job/memory.stat",
                                        "inactive_file 0\ntotal_inactive_file 52428800\n",
                                        NULL};
static const char *const version_1_container[] = {
    "self", "4:hugetlb,memory:/docker/0123\n", "memory/memory.limit_in_bytes", "104857600\n", NULL};
static const char *const version_2[] = {
    "self",        "0::/job/step\n",  "job/memory.max",         "209715200\n", "job/memory.current",
    "157286400\n", "job/memory.stat", "active_file 52428800\n", NULL};

// Shows this rank made-up control groups, in a mount namespace of its own.
static bool imitate_control_groups(const char *const *files)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", "/sys/fs/cgroup", "tmpfs", 0, NULL) != 0) {
        rank_skip("mount namespaces are not allowed here");
        return false;
    }
    const int root = open("/sys/fs/cgroup", O_PATH | O_CLOEXEC);
    assert_int_equal(mkdirat(root, "job", 0700) | mkdirat(root, "memory", 0700), 0);
    assert_int_equal(mkdirat(root, "memory/job", 0700), 0);
    for (; *files != NULL; files += 2) {
        const int file = openat(root, files[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        assert_true(dprintf(file, "%s", files[1]) > 0);
        close(file);
    }
    close(root);
    assert_int_equal(mount("/sys/fs/cgroup/self", "/proc/self/cgroup", NULL, MS_BIND, NULL), 0);
    return true;
}

static void the_memory_limit_is_obeyed(struct rank *self)
{
    if (!imitate_control_groups(self->argument)) return;
    rank_open(self);
    ofishim_window *window = NULL;
    assert_error(ofishim_window_allocate(self->context, NULL, 64 * MIB, NULL, &window),
                 OFISHIM_ERR_MEMORY, "only 104857600 bytes");
    assert_ok(ofishim_window_free(new_window(self, 8 * MIB)));
    rank_close(self);
}

static void memory_is_checked_before_it_is_pinned(struct rank *self)
{
    if (!imitate_control_groups(version_2)) return;
    setenv("TEST_FAKE_PROVIDERS", "cxi", 1);
    // Pinning the part would fail with another message.
    setenv("TEST_FAKE_OPTIONS", "memlock", 1);
    struct rlimit lockable;
    assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &lockable), 0);
    if (lockable.rlim_max < 8 * MIB) {
        rank_skip("`ulimit -l` is below 8 MiB");
        return;
    }
    lockable.rlim_cur = 8 * MIB;
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &lockable), 0);
    ofishim_options options = rank_options(self);
    options.library = getenv("TEST_FAKE_LIBRARY");
    options.provider = "cxi";
    options.interface = "*";
    assert_ok(ofishim_open(&options, &self->context));
    ofishim_window *window = NULL;
    assert_error(ofishim_window_allocate(self->context, NULL, 64 * MIB, NULL, &window),
                 OFISHIM_ERR_MEMORY, "the ranks of this host need 134217728");

    window = new_window(self, self->rank == 0 ? 4 * MIB : 8);
    add_to_word(window, 0, 4 * MIB - 8, 1);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, 4 * MIB - 8), self->size);
    rank_close(self);
}

int main(void)
{
    static const struct rank_case anywhere[] = {
        CASE(threads_start_whatever_the_stack_limit),
        CASE(closed_standard_streams_stay_closed),
    };
    static const struct rank_case one_host[] = {
        CASE(a_stream_closed_later_does_not_become_the_heap),
        CASE(a_stopped_neighbour_is_awaited_for_the_timeout),
        {"a_version_1_limit_is_obeyed", the_memory_limit_is_obeyed, version_1},
        {"a_containers_version_1_limit_is_obeyed", the_memory_limit_is_obeyed, version_1_container},
        {"a_version_2_limit_is_obeyed", the_memory_limit_is_obeyed, version_2},
        CASE(memory_is_checked_before_it_is_pinned),
    };
    static const struct rank_case neighbours[] = {
        CASE(a_neighbour_out_of_descriptors_still_shares_its_memory)};
    static const struct rank_case crowds[] = {
        CASE(a_target_out_of_descriptors_says_how_many_it_needs)};
    const struct suite suites[] = {
        {2, ONE_HOST | HOSTS, CASES(anywhere), .no_context = true, .fresh = true},
        {2, ONE_HOST, CASES(one_host), .no_context = true, .fresh = true},
        {3, ONE_HOST, CASES(neighbours), .no_context = true, .fresh = true},
        {16, NO_SHARED, CASES(crowds), .no_context = true, .fresh = true},
    };
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
