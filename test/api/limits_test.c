// Life under the limits of containers and batch systems, and giving back what was taken.
#include "support/data.h"
#include "support/process.h"

#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// Returns the earlier limit.
static rlim_t set_limit(unsigned resource, rlim_t value)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(resource, &limit), 0);
    const rlim_t earlier = limit.rlim_cur;
    limit.rlim_cur = value;
    assert_int_equal(setrlimit(resource, &limit), 0);
    return earlier;
}

static void assert_neighbours_are_mapped(struct rank *self)
{
    ofishim_window *window = new_window(self, 8);
    if (self->placement == ONE_HOST && info_of(self->context).shared_memory == OFISHIM_SWITCH_ON) {
        assert_non_null(part_of(window, next_rank(self)).local);
    }
    assert_ok(ofishim_window_free(window));
}

static const char *const scratch_folders[] = {"/dev/shm", "/tmp", "/run", "/var/tmp"};

// Gives the rank empty folders of its own. libfabric is loaded first, in case it lies in one.
static bool skip_without_small_folders(struct rank *self)
{
    rank_open(self);
    rank_close(self);
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
        rank_skip("mount namespaces are not allowed here");
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(scratch_folders); i++) {
        assert_int_equal(mount("tmpfs", scratch_folders[i], "tmpfs", 0, "size=64m"), 0);
    }
    assert_int_equal(chdir("/tmp"), 0);
    return false;
}

// What is never named cannot be left behind, whenever SIGKILL comes.
static void arrays_outgrow_dev_shm_and_name_no_file(struct rank *self)
{
    if (is_sanitized()) {
        rank_skip("the small folders may hide a sanitizer's own files");
        return;
    }
    if (skip_without_small_folders(self)) return;
    rank_open(self);
    const size_t length = 128 * MIB;
    ofishim_window *window = new_window(self, length);
    memset(ofishim_window_base(window), 1, length);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, next_rank(self), length - 8), 0x0101010101010101);
    assert_neighbours_are_mapped(self);
    exercise(self);
    for (size_t i = 0; i < COUNT_OF(scratch_folders); i++) {
        assert_int_equal(count_entries(scratch_folders[i]), 0);
    }
    rank_barrier(self);
    if (self->rank == 1) rank_kill(1);
}

static bool skip_if_sanitized(void)
{
    if (is_sanitized()) rank_skip("a sanitizer needs memory and address space of its own");
    return is_sanitized();
}

static void running_out_of_address_space_is_an_error(struct rank *self)
{
    if (skip_if_sanitized()) return;
    rank_open(self);
    const rlim_t earlier =
        set_limit(RLIMIT_AS, self->rank == 1 ? memory_figure("VmSize") + 100 * MIB : RLIM_INFINITY);
    ofishim_window *window = NULL;
    assert_error(ofishim_window_allocate(self->context, NULL, self->rank == 1 ? 128 * MIB : 8, NULL,
                                         &window),
                 OFISHIM_ERR_MEMORY, "134217728");
    exercise(self);

    // Too large for rank 1 to map, so it must take the network.
    window = new_window(self, self->rank == 0 ? 128 * MIB : 8);
    add_to_word(window, 0, 128 * MIB - 8, 1);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, 128 * MIB - 8), self->size);
    set_limit(RLIMIT_AS, earlier);
    rank_close(self);
}

static void a_small_window_leaves_the_program_its_address_space(struct rank *self)
{
    if (skip_if_sanitized()) return;
    const rlim_t earlier = set_limit(RLIMIT_AS, memory_figure("VmSize") + 4096 * MIB);
    rank_open(self);
    ofishim_window *window = new_window(self, 8);
    const size_t before = memory_figure("VmSize");
    ofishim_window *second = new_window(self, 2 * MIB);
    assert_neighbours_are_mapped(self);
    // It fits no chunk that was there, and takes none much larger than itself.
    assert_in_range(memory_figure("VmSize") - before, 2 * MIB, 32 * MIB);
    assert_ok(ofishim_window_free(second));
    assert_ok(ofishim_window_free(window));
    set_limit(RLIMIT_AS, earlier);
    rank_close(self);
}

// The heap is a file, and growing a file past this limit raises SIGXFSZ.
static void a_limit_on_file_size_kills_nobody(struct rank *self)
{
    const rlim_t earlier = set_limit(RLIMIT_FSIZE, MIB);
    rank_open(self);
    exercise(self);
    ofishim_window *window = NULL;
    assert_error(ofishim_window_allocate(self->context, NULL, 2 * MIB, NULL, &window),
                 OFISHIM_ERR_MEMORY, "ulimit -f");
    rank_close(self);
    set_limit(RLIMIT_FSIZE, earlier);
}

static size_t resident_bytes(const void *start, size_t length)
{
    const size_t page = (size_t)getpagesize();
    size_t total = 0;
    for (size_t at = 0; at < length; at += page) {
        unsigned char state = 0;
        void *place = (void *)(((uintptr_t)start + at) / page * page);
        if (mincore(place, page, &state) == 0 && (state & 1) != 0) total += page;
    }
    return total;
}

static void freed_arrays_return_their_memory(struct rank *self)
{
    static const size_t lengths[] = {4 * MIB, 12 * MIB, 33 * MIB};
    rank_open(self);
    const size_t before = memory_figure("RssShmem");
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        ofishim_window *window = new_window(self, lengths[i]);
        new_window(self, 64); // It outlives the other, beside it.
        void *base = memset(ofishim_window_base(window), 1, lengths[i]);
        assert_ok(ofishim_window_barrier(window));
        assert_ok(ofishim_get(window, next_rank(self), 0, base, lengths[i], NULL));
        assert_ok(ofishim_window_free(window));
        rank_barrier(self);
        assert_in_range(resident_bytes(base, lengths[i]), 0, MIB);
        assert_in_range(memory_figure("RssShmem"), 0, before + 2 * MIB);
    }
    rank_close(self);
}

static void uninitialized_arrays_are_reused_and_then_returned(struct rank *self)
{
    const ofishim_memory_options options = {.struct_size = sizeof options,
                                            .flags = OFISHIM_MEMORY_UNINITIALIZED};
    rank_open(self);
    new_window(self, 64);
    void *base = NULL;
    for (unsigned char round = 0; round < 2; round++) {
        ofishim_window *window = NULL;
        assert_ok(ofishim_window_allocate(self->context, NULL, 8 * MIB, &options, &window));
        base = ofishim_window_base(window);
        // The spare is gone if the ranks took over a second to get here.
        assert_true(is_filled_with(base, 8 * MIB, round) || is_filled_with(base, 8 * MIB, 0));
        memset(base, 1, 8 * MIB);
        assert_ok(ofishim_window_free(window));
    }
    ofishim_window *zeroed = new_window(self, 3 * MIB);
    assert_true(is_filled_with(ofishim_window_base(zeroed), 3 * MIB, 0));
    assert_ok(ofishim_window_free(zeroed));
    for (int waited = 0; resident_bytes(base, 8 * MIB) > MIB; waited += 10, sleep_ms(10))
        assert_in_range(waited, 0, SLACK_MS);
    rank_close(self);
}

static void thousands_of_arrays_need_few_descriptors(struct rank *self)
{
    enum { ARRAYS = 2000 };
    const rlim_t earlier = set_limit(RLIMIT_NOFILE, 256);
    rank_open(self);
    exercise(self);
    const int descriptors = count_descriptors();
    const int mappings = count_mappings();
    static ofishim_window *windows[ARRAYS];
    ofishim_window *space = ofishim_address_space(self->context);
    const int rank = next_rank(self);
    for (size_t i = 0; i < ARRAYS; i++) {
        windows[i] = new_window(self, 8 + i * 8);
        put_word(windows[i], rank, i * 8, (int64_t)i);
    }
    assert_in_range(count_descriptors(), 0, descriptors + 10);
    if (!is_sanitized()) assert_in_range(count_mappings(), 0, mappings + 40);
    for (size_t i = 0; i < ARRAYS; i++) {
        assert_int_equal(get_word(space, rank, part_of(windows[i], rank).address + i * 8), i);
    }
    for (size_t i = 0; i < ARRAYS; i += 3) assert_ok(ofishim_window_free(windows[i]));
    rank_close(self);
    set_limit(RLIMIT_NOFILE, earlier);
}

static void descriptors_run_out_at_each_step_of_open(struct rank *self)
{
    const ofishim_options options = rank_options_without_fallback(self);
    int descriptors = count_descriptors();
    const int threads = count_threads();
    int failures = 0;
    for (ofishim_status status = OFISHIM_AGAIN; status != OFISHIM_OK; failures++) {
        const rlim_t earlier =
            set_limit(RLIMIT_NOFILE, self->rank == 1 ? (rlim_t)(descriptors + failures) : 256);
        status = ofishim_open(&options, &self->context);
        set_limit(RLIMIT_NOFILE, earlier);
        if (status == OFISHIM_OK) {
            exercise(self);
            rank_close(self);
        } else {
            assert_error(status, status, "open files");
            // net loses a socket that it has accepted, if it closes before the request is read.
            const bool was_contacted = strstr(ofishim_last_error(), "a test message") != NULL;
            if (was_contacted && count_descriptors() == descriptors + 1) descriptors++;
        }
        assert_int_equal(count_descriptors(), descriptors);
        assert_int_equal(count_threads(), threads);
    }
    assert_true(failures > 1);
}

static void fifty_contexts_leave_nothing_behind(struct rank *self)
{
    enum { WARM_UP = 5, CYCLES = 50 };
    int descriptors = 0;
    int threads = 0;
    int mappings = 0;
    size_t memory = 0;
    for (int cycle = -WARM_UP; cycle < CYCLES; cycle++) {
        if (cycle == 0) {
            descriptors = count_descriptors();
            threads = count_threads();
            mappings = count_mappings();
            memory = heap_in_use();
        }
        rank_open(self);
        exercise(self);
        new_window(self, 1000);
        rank_close(self);
    }
    assert_int_equal(count_descriptors(), descriptors);
    assert_int_equal(count_threads(), threads);
    if (is_sanitized()) return; // Its own leak check runs at exit.
    assert_in_range(count_mappings(), 0, mappings + 8);
    assert_in_range(heap_in_use(), 0, memory + 256 * KIB);
}

static void forbid_cross_process_calls(void)
{
#define FORBID(call)                                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FORBID(SYS_ptrace),
        FORBID(SYS_process_vm_readv),
        FORBID(SYS_process_vm_writev),
        FORBID(SYS_pidfd_getfd),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog program = {COUNT_OF(rules), rules};
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    assert_true(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) == -1 && errno == EPERM);
}

static void an_ordinary_user_without_ptrace_has_everything(struct rank *self)
{
    enum { NOBODY = 65534 };
    rank_open(self); // libfabric may lie where that user cannot read.
    rank_close(self);
    if (geteuid() == 0) {
        assert_true(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    assert_int_equal(prctl(PR_SET_DUMPABLE, 0), 0);
    forbid_cross_process_calls();
    rank_open(self);
    assert_neighbours_are_mapped(self);
    exercise(self);
    rank_close(self);
    rank_barrier(self);
    rank_kill(self->rank); // A leak check at exit would need ptrace.
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(running_out_of_address_space_is_an_error),
        CASE(a_small_window_leaves_the_program_its_address_space),
        CASE(a_limit_on_file_size_kills_nobody),
        CASE(freed_arrays_return_their_memory),
        CASE(uninitialized_arrays_are_reused_and_then_returned),
        CASE(thousands_of_arrays_need_few_descriptors),
        CASE(descriptors_run_out_at_each_step_of_open),
        CASE(fifty_contexts_leave_nothing_behind),
        CASE(an_ordinary_user_without_ptrace_has_everything),
        CASE(arrays_outgrow_dev_shm_and_name_no_file),
    };
    const struct suite suite = {
        .ranks = 2, .placements = ONE_HOST | HOSTS, CASES(cases), .no_context = true};
    preload_libfabric();
    return run_suites(&suite, 1);
}
